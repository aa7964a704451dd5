/* Which columns of a table together say when each row is. */
#ifndef MINIGPT_DATA_TABLE_LABEL_COLUMNS_H
#define MINIGPT_DATA_TABLE_LABEL_COLUMNS_H

#include "data/table/columns.h"

/* Chooses among the columns that are neither channels nor the series' names. */
void mgi_choose_label(const mgi_table_sample *sample, mgi_table_layout *layout);

bool mgi_share_label(const mgi_table_layout *layout, mgi_record a, mgi_record b);

/* How many rows of the sample have the label of an earlier row of their series. */
size_t mgi_count_repeated_labels(const mgi_table_sample *sample, const mgi_table_layout *layout);

/* The last row of the sample before `row` that has its label and its series, or SIZE_MAX. */
size_t mgi_find_earlier_row(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t row);

#endif
