#include "table_file.h"

#include "../sources.h"
#include "../system.h"

#include <string.h>

enum { NAMES_LISTED = 20 };

const char *const cli_decimal_names[] = {"auto", "point", "comma", NULL};
const char *const cli_dates_names[] = {"auto", "dmy", "mdy", "ignore", NULL};

static mgpt_status no_memory(void) { return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for the names of the columns"); }

static mgpt_status read_bytes(void *reader, const char **bytes, size_t *size) {
    MGPT_TRY(cli_read(reader, bytes, size));
    return cli_interrupted() ? MGPT_FAIL(MGPT_ERROR_IO, "interrupted") : MGPT_OK;
}

static bool has_input(void *reader, double seconds) { return cli_has_input(reader, seconds); }

static mgpt_status split_names(mgpt_context *context, const char *list, json_t *array) {
    mgpt_names names = {0};
    mgpt_status status = cli_split_columns(context, list, &names);
    for (size_t i = 0; status == MGPT_OK && i < names.count; i++) {
        if (json_array_append_new(array, json_string_nocheck(names.items[i])) != 0) status = no_memory();
    }
    mgpt_free((void *)names.items);
    return status;
}

/* Appends an array's strings to `list`. A note that another program wrote may have none. */
static mgpt_names list_names(const json_t *array, const char **list) {
    size_t count = 0;
    for (; json_is_string(json_array_get(array, count)); count++) {
        list[count] = json_string_value(json_array_get(array, count));
    }
    return (mgpt_names){list, count};
}

static mgpt_status gather_names(mgpt_context *context, const char *columns, const char *note, cli_table_file *file,
                                mgpt_table_options *options) {
    file->names = note ? json_loads(note, 0, NULL) : NULL;
    if (!json_is_object(file->names)) {
        json_decref(file->names);
        file->names = json_object();
    }
    if (columns) {
        if (json_object_set_new(file->names, "columns", json_array()) != 0) return no_memory();
        MGPT_TRY(split_names(context, columns, json_object_get(file->names, "columns")));
    }
    const json_t *wanted = json_object_get(file->names, "columns");
    const json_t *header = json_object_get(file->names, "header");
    file->name_list = mgpt_allocate(context, json_array_size(wanted) + json_array_size(header) + 1, sizeof(char *));
    if (!file->name_list) return MGPT_ERROR_MEMORY;
    options->columns = list_names(wanted, file->name_list);
    options->header = list_names(header, file->name_list + options->columns.count);
    return MGPT_OK;
}

mgpt_status cli_table_file_open(const cli_call *call, const char *path, const cli_table_flags *flags, bool is_stream,
                                cli_saved_model saved, cli_table_file *file) {
    mgpt_table_options options = {.form = is_stream ? MGPT_TABLE_STREAM : MGPT_TABLE_SERIES,
                                  .by = flags->by,
                                  .decimal = (mgpt_decimal_mark)flags->decimal,
                                  .dates = (mgpt_date_order)flags->dates,
                                  .live = is_stream && !cli_standard_input_is_file()};
    MGPT_TRY(gather_names(call->context, flags->columns, saved.note, file, &options));
    MGPT_TRY(cli_reader_open(call->context, path, call->encoding, &file->reader));
    const mgpt_table_source source = {cli_input_name(path), .read = read_bytes, has_input, file->reader};
    const mgpt_status status = mgpt_table_open(call->context, source, &options, &file->table);
    if (status == MGPT_ERROR_ARGUMENT && !flags->columns && options.columns.count > 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s was made for other columns: %s", saved.path, mgpt_last_error());
    }
    MGPT_TRY(status);
    file->info = mgpt_table_get_info(file->table);
    if (saved.channels && saved.channels != file->info.channel_count) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s was made for %zu columns, not %zu; choose them with --columns",
                         saved.path, saved.channels, file->info.channel_count);
    }
    return MGPT_OK;
}

void cli_table_file_close(cli_table_file *file) {
    mgpt_table_destroy(file->table);
    cli_reader_close(file->reader);
    mgpt_free(file->name_list);
    json_decref(file->names);
}

/* Lists the columns that have `role`, among the `count` whose indices are `chosen` or, with NULL, among all. */
static void list_columns(const mgpt_table_info *table, const size_t *chosen, size_t count, mgpt_column_role role,
                         const char *heading) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        const mgpt_column *column = &table->columns[chosen ? chosen[i] : i];
        if (column->role != role || listed++ >= NAMES_LISTED) continue;
        fprintf(stderr, "%s%s", listed == 1 ? heading : ", ", column->name);
    }
    if (listed > NAMES_LISTED) fprintf(stderr, " and %zu more", listed - NAMES_LISTED);
    if (listed > 0) fputc('\n', stderr);
}

void cli_describe_table(const mgpt_table_info *table, const size_t *used, size_t count) {
    list_columns(table, used, count, MGPT_COLUMN_CHANNEL, "columns used: ");
    list_columns(table, NULL, table->column_count, MGPT_COLUMN_LABEL, "rows labelled by: ");
    list_columns(table, NULL, table->column_count, MGPT_COLUMN_COUNTER, "not used, as counters: ");
    list_columns(table, NULL, table->column_count, MGPT_COLUMN_TEXT, "not used, as text: ");
    if (table->skipped_rows > 0) {
        fprintf(stderr, "the data start on line %zu", table->first_line);
        if (table->header_line) fprintf(stderr, ", and the header is line %zu", table->header_line);
        fputc('\n', stderr);
    }
    if (!table->is_timed) fputs("no dates or counter to order the rows: the first is taken as the oldest\n", stderr);
}

json_t *cli_channel_names(const mgpt_table_info *table, const size_t *used, size_t count) {
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++) json_array_append_new(names, json_string(table->columns[used[i]].name));
    return names;
}

mgpt_status cli_table_note(const mgpt_table_info *table, const size_t *used, size_t count, char **note) {
    json_t *header = json_array();
    for (size_t i = 0; table->header.count > 0 && i < table->column_count; i++) {
        json_array_append_new(header, json_string(i < table->header.count ? table->header.items[i] : ""));
    }
    json_t *names = json_pack("{so so}", "columns", cli_channel_names(table, used, count), "header", header);
    *note = json_dumps(names, JSON_COMPACT);
    json_decref(names);
    return *note ? MGPT_OK : no_memory();
}
