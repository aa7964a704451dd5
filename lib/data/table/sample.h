/* The first rows of a table, and where in them the header and the data are. */
#ifndef MINIGPT_DATA_TABLE_SAMPLE_H
#define MINIGPT_DATA_TABLE_SAMPLE_H

#include "data/table/csv_records.h"

enum { MGI_SAMPLE_LINES = 1000 };

typedef struct mgi_table_sample {
    char separator;
    char mark;                /* In a series, the decimal mark that the options give or a number proves; otherwise 0. */
    size_t width;             /* The number of cells in a row of data. */
    const mgi_record *header; /* NULL if there is none. */
    const mgi_record *data;   /* The rows of data, of which there is at least one. */
    size_t data_count;
    const mgpt_table_options *options;

    mgi_record records[MGI_SAMPLE_LINES]; /* Each one's cells and their text are one allocation. */
    size_t count;
} mgi_table_sample;

/* Reads up to MGI_SAMPLE_LINES lines or, from a live table, up to the first row of data and those that came with it. */
mgpt_status mgi_take_sample(mgpt_context *context, mgi_records *records, const char *name,
                            const mgpt_table_options *options, mgi_table_sample **sample);

/* Adds a row that came after the sample was taken, unless the sample has it or is full. */
mgpt_status mgi_extend_sample(mgpt_context *context, mgi_table_sample *sample, mgi_record record);
void mgi_free_sample(mgi_table_sample *sample);

/* What most of a column's cells are, other than missing. A tie with words goes to the other kind. */
mgpt_cell_kind mgi_column_kind(const mgi_record *rows, size_t count, size_t column);

/* Whether it is a comment, or the fence around a table that was copied from Markdown. */
bool mgi_is_remark(mgi_record record);

#endif
