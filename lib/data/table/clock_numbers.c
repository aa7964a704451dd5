#include "data/table/clock_numbers.h"

#include "core/sizes.h"
#include "data/table/cells.h"
#include "data/table/column_names.h"
#include "data/table/label_columns.h"

#include <stdlib.h>
#include <string.h>

size_t mgi_count_clock_digits(const mgi_table_sample *sample, size_t column) {
    size_t digits = 0;
    for (size_t row = 0; row < sample->data_count; row++) {
        const char *cell = mgi_cell(sample->data[row], column);
        if (!mgi_is_missing(cell)) digits = size_max(size_round_up(strlen(cell), 2), digits);
    }
    char clock[MGI_CLOCK_SIZE];
    for (size_t row = 0; row < sample->data_count; row++) {
        const char *cell = mgi_cell(sample->data[row], column);
        if (!mgi_is_missing(cell) && !mgi_spell_clock(cell, digits, clock)) return 0;
    }
    return digits;
}

static long number_at(mgi_record record, size_t column) { return strtol(mgi_cell(record, column), NULL, 10); }

/* A clock has leading zeros, or steps evenly or by fives of minutes. The times of a race do none of those. Multiples of
 * 15 that would miss the quarter hours, such as 540 and 720, may as well count minutes or seconds since midnight. */
static bool looks_like_a_clock(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column,
                               size_t digits) {
    const long minute = digits > 4 ? 100 : 1;
    bool is_padded = false, are_round = true, are_fifteens = true, are_quarter_hours = true;
    for (size_t row = 0; row < sample->data_count; row++) {
        const char *cell = mgi_cell(sample->data[row], column);
        const long number = number_at(sample->data[row], column);
        is_padded |= cell[0] == '0' && cell[1];
        are_round &= number % 5 == 0;
        are_fifteens &= number % 15 == 0;
        are_quarter_hours &= number % (100 * minute) % (15 * minute) == 0;
    }
    if (is_padded) return true;
    if (are_fifteens) return are_quarter_hours;
    return are_round || mgi_column_trend(sample, layout, column).keeps_pace;
}

/* Whether days have several rows, through which the column only rises or only falls. */
static bool orders_each_day(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column) {
    const mgi_record *rows = sample->data;
    size_t pairs = 0, rises = 0, falls = 0;
    for (size_t row = 1; row < sample->data_count; row++) {
        const size_t earlier = mgi_find_earlier_row(sample, layout, row);
        if (earlier == SIZE_MAX || mgi_is_missing(mgi_cell(rows[row], column)) ||
            mgi_is_missing(mgi_cell(rows[earlier], column)))
            continue;
        pairs++;
        rises += number_at(rows[row], column) > number_at(rows[earlier], column);
        falls += number_at(rows[row], column) < number_at(rows[earlier], column);
    }
    return 3 * pairs >= sample->data_count && rises + falls >= 2 && (rises == 0 || falls == 0);
}

bool mgi_holds_times_of_day(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column) {
    static const char *const hours[] = {"hour", NULL}, *const short_forms[] = {"hr", "hh", "hhmm", "hhmmss", NULL};
    const char *name = layout->columns[column].name;
    const bool is_time = mgi_is_named(name, mgi_time_alone, false);
    if (!is_time && !mgi_is_named(name, hours, true) && !mgi_is_named(name, short_forms, false)) return false;
    const size_t digits = mgi_count_clock_digits(sample, column);
    const bool fits = is_time ? digits > 2 && looks_like_a_clock(sample, layout, column, digits) : digits > 0;
    return fits && orders_each_day(sample, layout, column);
}
