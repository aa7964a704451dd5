/* Splits text into records of cells, with libcsv. The start of the text can be read again with another separator. */
#ifndef CLI_SERIES_RECORDS_H
#define CLI_SERIES_RECORDS_H

#include <minigpt/context.h>

enum { CLI_MAX_RECORD_BYTES = 1 << 20, CLI_MAX_COLUMNS = 16384, CLI_NO_SEPARATOR = '\x1f' };

/** Where the text comes from. `read` works as cli_read does, and `has_input`, unless NULL, as cli_has_input. */
typedef struct cli_source {
    const char *name;
    mgpt_status (*read)(void *user, const char **bytes, size_t *size);
    void *user;
    bool (*has_input)(void *user, double seconds);
} cli_source;

/** Cells without their quotes and the spaces around them. They last until the next record is read. */
typedef struct cli_record {
    const char *const *cells;
    size_t count; /**< 0 at the end. */
    size_t line;  /**< On which it starts, from 1. */
} cli_record;

static inline const char *cli_cell(cli_record record, size_t column) {
    return column < record.count ? record.cells[column] : "";
}

typedef struct cli_records cli_records;

mgpt_status cli_records_open(mgpt_context *context, cli_source source, cli_records **records);
void cli_records_close(cli_records *records);

/** Goes back to the start. The records then end after `lines` lines or a megabyte. With SIZE_MAX they go on to the end
 *  of the text, which is no longer kept. */
void cli_records_rewind(cli_records *records, char separator, size_t lines);

/** Lines read since the start. */
size_t cli_lines_read(const cli_records *records);

/** Counts the whole lines, up to `most`, that have come or come in the next moment. Call it while sampling. */
mgpt_status cli_count_backlog(cli_records *records, size_t most, size_t *lines);

/** Gives the next record that has anything in it. */
mgpt_status cli_next_record(cli_records *records, cli_record *record);

#endif
