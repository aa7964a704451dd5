/* Splits text into records of cells, with libcsv. The start of the text can be read again with another separator. */
#ifndef MINIGPT_DATA_TABLE_CSV_RECORDS_H
#define MINIGPT_DATA_TABLE_CSV_RECORDS_H

#include <minigpt/table.h>

enum { MGI_MAX_RECORD_BYTES = 16 << 20, MGI_MAX_COLUMNS = 16384, MGI_NO_SEPARATOR = '\x1f' };

/* Cells without their quotes and the spaces around them. They last until the next record is read. */
typedef struct mgi_record {
    const char *const *cells;
    size_t count; /* The number of cells, which is 0 at the end of the text. */
    size_t line;  /* The line on which it starts, from 1. */
} mgi_record;

static inline const char *mgi_cell(mgi_record record, size_t column) {
    return column < record.count ? record.cells[column] : "";
}

typedef struct mgi_records mgi_records;

mgpt_status mgi_records_open(mgpt_context *context, mgpt_table_source source, mgpt_table_form form, bool live,
                             mgi_records **records);
void mgi_records_close(mgi_records *records);

/* Goes back to the start. The records then end after `lines` lines or a megabyte. With SIZE_MAX they go on to the end
 * of the text, which is no longer kept. */
void mgi_records_rewind(mgi_records *records, char separator, size_t lines);

/* Counts the lines read since the start. */
size_t mgi_lines_read(const mgi_records *records);

/* Counts the whole lines, up to `most`, that have come or come in the next moment. Call it while sampling. */
mgpt_status mgi_count_backlog(mgi_records *records, size_t most, size_t *lines);

/* Gives the next record that has anything in it. After MGPT_ERROR_FORMAT it can go on with the next line. */
mgpt_status mgi_next_record(mgi_records *records, mgi_record *record);

#endif
