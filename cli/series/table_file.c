#include "table_file.h"

#include "../interrupt.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const cli_decimal_names[] = {"auto", "point", "comma", NULL};
const char *const cli_dates_names[] = {"auto", "dmy", "mdy", "ignore", NULL};

static mgpt_status no_memory(void) { return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for the names of the columns"); }

static mgpt_status read_bytes(void *reader, const char **bytes, size_t *size) {
    MGPT_TRY(cli_read(reader, bytes, size));
    return cli_interrupted() ? MGPT_FAIL(MGPT_ERROR_IO, "interrupted") : MGPT_OK;
}

static bool has_input(void *reader, double seconds) { return cli_has_input(reader, seconds); }

static mgpt_status split_names(const char *list, json_t *names) {
    for (const char *name = list;; name++) {
        name += strspn(name, " ");
        size_t size = strcspn(name, ",");
        const char *end = name + size;
        while (size > 0 && name[size - 1] == ' ') size--;
        MGPT_REQUIRE(size > 0, "--columns '%s' has an empty name", list);
        if (json_array_append_new(names, json_stringn_nocheck(name, size)) != 0) return no_memory();
        name = end;
        if (!*name) return MGPT_OK;
    }
}

/* Appends an array's strings to `list`. A note that another program wrote may have none. */
static cli_names list_names(const json_t *array, const char **list) {
    size_t count = 0;
    for (; json_is_string(json_array_get(array, count)); count++) {
        list[count] = json_string_value(json_array_get(array, count));
    }
    return (cli_names){list, count};
}

static mgpt_status gather_names(mgpt_context *context, const char *columns, const char *note, cli_table_file *file,
                                cli_table_options *options) {
    file->names = note ? json_loads(note, 0, NULL) : NULL;
    if (!json_is_object(file->names)) {
        json_decref(file->names);
        file->names = json_object();
    }
    if (columns) {
        if (json_object_set_new(file->names, "columns", json_array()) != 0) return no_memory();
        MGPT_TRY(split_names(columns, json_object_get(file->names, "columns")));
    }
    const json_t *wanted = json_object_get(file->names, "columns");
    const json_t *header = json_object_get(file->names, "header");
    file->name_list = mgpt_allocate(context, json_array_size(wanted) + json_array_size(header) + 1, sizeof(char *));
    if (!file->name_list) return MGPT_ERROR_MEMORY;
    options->wanted = list_names(wanted, file->name_list);
    options->header = list_names(header, file->name_list + options->wanted.count);
    return MGPT_OK;
}

mgpt_status cli_table_file_open(const cli_call *call, const char *path, const cli_table_flags *flags, bool is_stream,
                                cli_saved_model saved, cli_table_file *file) {
    struct stat input;
    cli_table_options options = {.decimal = flags->decimal, .dates = flags->dates, .oldest_first = is_stream};
    options.live = is_stream && (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode));
    MGPT_TRY(gather_names(call->context, flags->columns, saved.note, file, &options));
    MGPT_TRY(cli_reader_open(call->context, path, call->encoding, &file->reader));
    const cli_source source = {cli_input_name(path), read_bytes, file->reader, has_input};
    const mgpt_status status = cli_table_open(call->context, source, &options, &file->table);
    if (status == MGPT_ERROR_ARGUMENT && !flags->columns) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s was made for other columns: %s", saved.path, mgpt_last_error());
    }
    MGPT_TRY(status);
    if (saved.channels && saved.channels != file->table.layout.channel_count) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s was made for %zu columns, not %zu; choose them with --columns",
                         saved.path, saved.channels, file->table.layout.channel_count);
    }
    return MGPT_OK;
}

void cli_table_file_close(cli_table_file *file) {
    cli_table_close(&file->table);
    cli_reader_close(file->reader);
    mgpt_free(file->name_list);
    json_decref(file->names);
}

json_t *cli_channel_names(const cli_table *table) {
    json_t *names = json_array();
    for (size_t i = 0; i < table->layout.channel_count; i++) {
        json_array_append_new(names, json_string(cli_channel_name(table, i)));
    }
    return names;
}

mgpt_status cli_write_note(const cli_table *table, char **note) {
    json_t *header = json_array();
    for (size_t i = 0; table->sample->header && i < table->layout.width; i++) {
        json_array_append_new(header, json_string(cli_cell(*table->sample->header, i)));
    }
    json_t *names = json_pack("{so so}", "columns", cli_channel_names(table), "header", header);
    *note = json_dumps(names, JSON_COMPACT);
    json_decref(names);
    return *note ? MGPT_OK : no_memory();
}
