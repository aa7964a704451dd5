/* Columns that give the time of day as one number: 13, 1300 or 130000. */
#ifndef MINIGPT_DATA_TABLE_CLOCK_NUMBERS_H
#define MINIGPT_DATA_TABLE_CLOCK_NUMBERS_H

#include "data/table/columns.h"

/* 2, 4 or 6 if every cell that is not missing can be such a time, and otherwise 0. */
size_t mgi_count_clock_digits(const mgi_table_sample *sample, size_t column);

/* `hr` may also be a heart rate, and `time` a duration, so the rows must bear the name out. The layout's label is their
 * day. */
bool mgi_holds_times_of_day(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column);

#endif
