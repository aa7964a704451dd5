/* What forecast and watch share: the flags that describe a table, and opening one for a new or a saved model. */
#ifndef CLI_SERIES_TABLE_FILE_H
#define CLI_SERIES_TABLE_FILE_H

#include "../command.h"
#include "../input.h"

#include <minigpt/table.h>

#include <jansson.h>

typedef struct cli_table_flags {
    const char *columns, *by;
    int decimal, dates;
} cli_table_flags;

extern const char *const cli_decimal_names[];
extern const char *const cli_dates_names[];

/** Rows for the flag table of an options struct that has a cli_table_flags named `table`. */
// clang-format off
#define CLI_TABLE_FLAGS(type)                                                                                          \
    {"columns", "A,B", "the columns to forecast, by name or number (default: all measurements)",                       \
     CLI_FIELD(type, table.columns)},                                                                                  \
    {"decimal", "MARK", "the decimal mark, for a table where 1,234 could mean either",                                 \
     CLI_FIELD(type, table.decimal), .choices = cli_decimal_names},                                                    \
    {"dates", "ORDER", "how to read 01/02/2024; ignore takes the rows in the order of the file",                       \
     CLI_FIELD(type, table.dates), .choices = cli_dates_names}
// clang-format on

typedef struct cli_table_file {
    mgpt_table *table;
    mgpt_table_info info; /**< As it was when the table was opened. */
    cli_reader *reader;
    json_t *names; /**< Owns the names that the table's options point to. */
    const char **name_list;
} cli_table_file;

/** A saved model that the table is for. */
typedef struct cli_saved_model {
    const char *path, *note;
    size_t channels; /**< 0 if there is none. */
} cli_saved_model;

/** `is_stream` is for a table whose rows are used as they come. The file starts as zeros, and is closed even after a
 *  failure. Ctrl-C makes reading fail, so that half a line is never taken for a row. */
mgpt_status cli_table_file_open(const cli_call *call, const char *path, const cli_table_flags *flags, bool is_stream,
                                cli_saved_model saved, cli_table_file *file);
void cli_table_file_close(cli_table_file *file);

/** Says on standard error which columns are used, and which columns and lines are not. `used` are the indices of the
 *  channels' columns, here and below. */
void cli_describe_table(const mgpt_table_info *table, const size_t *used, size_t count);

/** The names of the channels, as a new array. */
json_t *cli_channel_names(const mgpt_table_info *table, const size_t *used, size_t count);

/** The note that lets a saved model find its columns again, as JSON text that the caller frees with free(). */
mgpt_status cli_table_note(const mgpt_table_info *table, const size_t *used, size_t count, char **note);

#endif
