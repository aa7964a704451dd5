/* The first rows of a table, and where in them the header and the data are. */
#ifndef CLI_SERIES_SAMPLE_H
#define CLI_SERIES_SAMPLE_H

#include "records.h"

enum { CLI_SAMPLE_LINES = 1000 };

typedef enum cli_cell_kind { CLI_MISSING, CLI_NUMBER, CLI_DATE, CLI_CLOCK, CLI_WORD, CLI_CELL_KINDS } cli_cell_kind;

typedef struct cli_sample {
    char separator;
    size_t width;             /**< Cells in a row of data. */
    const cli_record *header; /**< Or NULL. */
    const cli_record *data;   /**< At least one row. */
    size_t data_count;
    bool is_live; /**< Whether it has only the rows that had come. */

    cli_record records[CLI_SAMPLE_LINES]; /**< Each one's cells and their text are one allocation. */
    size_t count;
} cli_sample;

/** Reads up to CLI_SAMPLE_LINES lines or, if `live`, up to the first row of data and those that came with it. */
mgpt_status cli_take_sample(mgpt_context *context, cli_records *records, const char *name, bool live,
                            cli_sample **sample);
void cli_free_sample(cli_sample *sample);

/** What most of a column's cells are, other than missing. A tie with words goes to the other kind. */
cli_cell_kind cli_column_kind(const cli_record *rows, size_t count, size_t column);

/** A comment, or the fence around a table that was copied from Markdown. */
bool cli_is_remark(cli_record record);

#endif
