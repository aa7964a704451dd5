/* Refuses the tables whose rows would fit a time grid, but give a forecast of something that their author never meant.
 */
#include "series/timed_rows.h"

#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static mgpt_status refuse_clash(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const size_t *lines = self->lines.items;
    const bool is_common = order->clashes > 1 && 10 * order->clashes >= self->lines.count;
    const char *column = is_common && !table->options.by ? mgi_guess_by_column(table) : NULL;
    const char *advice = column      ? "for one series to each of its names, give --by "
                         : is_common ? "if several columns together name a series, join them into one for --by"
                                     : "remove one";
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, lines %zu and %zu: the rows have the same %s but other values; %s%s%s",
                     table->name, lines[order->clash[0]], lines[order->clash[1]], table->layout.label_name, advice,
                     column ? column : "", is_common ? "; if the rows are one series, give --dates ignore" : "");
}

/* A mistyped year sorts its row to one end, far from the rest, and would move the forecast there. It shows as the only
 * row that is out of order, with a longer way to its neighbour than all the other rows span. */
static mgpt_status check_for_stray_row(const mgi_timed_rows *self, const mgi_stamp *stamps, size_t count) {
    enum { ROWS_THAT_SHOW_A_STRAY = 8 };
    const mgpt_table *table = self->table;
    const size_t last = count - 1;
    if (last < ROWS_THAT_SHOW_A_STRAY) return MGPT_OK;
    const double half = (stamps[last].time - stamps[0].time) / 2;
    const bool is_first = stamps[1].time - stamps[0].time > half;
    if (!is_first && stamps[last].time - stamps[last - 1].time <= half) return MGPT_OK;
    const size_t row = stamps[is_first ? 0 : last].row;
    size_t falls = 0, above = 0;
    for (size_t i = 0; i < count; i++) {
        falls += i > 0 && stamps[i].row < stamps[i - 1].row;
        above += stamps[i].row < row;
    }
    if (size_min(falls, last - falls) != 1 || above == 0 || above == last) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: the %s is out of order, and far %s than all the others; correct it, or sort the "
                     "table if it is right",
                     table->name, ((const size_t *)self->lines.items)[row], table->layout.label_name,
                     is_first ? "earlier" : "later");
}

static size_t count_sparse_series(const mgi_ordering *order) {
    size_t sparse = 0;
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        count = mgi_count_series_rows(order, first);
        sparse += mgi_is_sparse((const mgi_stamp *)order->stamps.items + first, count, &order->spacing);
    }
    return sparse;
}

static mgpt_status check_each_series(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const size_t sparse = table->options.by && order->spacing.step > 0 ? count_sparse_series(order) : 0;
    void *name = json_object_iter(self->indices);
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        const mgi_stamp *stamps = (const mgi_stamp *)order->stamps.items + first;
        count = mgi_count_series_rows(order, first);
        MGPT_TRY(check_for_stray_row(self, stamps, count));
        if (table->options.by && mgi_has_own_step(stamps, count, &order->spacing, sparse)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the series '%s' has another step than most rows, as months have among "
                             "days; put the series of each step in a table of their own",
                             table->name, ((const size_t *)self->lines.items)[stamps->row], json_object_iter_key(name));
        }
        name = json_object_iter_next(self->indices, name);
    }
    return MGPT_OK;
}

static bool share_a_time(const mgi_ordering *order, size_t first, size_t second) {
    const mgi_stamp *stamps = order->stamps.items, *a = stamps + first, *b = stamps + second;
    const mgi_stamp *a_end = a + mgi_count_series_rows(order, first), *b_end = b + mgi_count_series_rows(order, second);
    while (a < a_end && b < b_end && a->time != b->time) a->time < b->time ? a++ : b++;
    return a < a_end && b < b_end;
}

static bool is_digit(utf8proc_int32_t letter) { return letter >= '0' && letter <= '9'; }

static bool is_ornament(utf8proc_int32_t letter) {
    const utf8proc_category_t category = utf8proc_category(letter);
    const bool is_accent = letter >= 0x300 && letter < 0x370;
    return is_accent || (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) ||
           category == UTF8PROC_CATEGORY_ZS;
}

/* A name without letter case, accents, spaces, punctuation or leading zeros; but 1-12 and 11-2 stay apart. The caller
 * frees it. */
static char *plain_spelling(const char *name) {
    utf8proc_uint8_t *plain = NULL;
    const utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)name, 0, &plain,
                     UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    if (size < 0) return NULL;
    utf8proc_ssize_t kept = 0;
    utf8proc_int32_t letter = 0, last = 0;
    for (utf8proc_ssize_t at = 0; at < size;) {
        at += utf8proc_iterate(plain + at, size - at, &letter);
        const bool leads_number = !is_digit(last) && is_digit(plain[at]);
        const bool parts_numbers = is_digit(last) && is_digit(plain[at]);
        if (is_ornament(letter) ? !parts_numbers : letter == '0' && leads_number) continue;
        last = is_ornament(letter) ? '-' : letter;
        kept += utf8proc_encode_char(last, plain + kept);
    }
    if (kept > 2 && memcmp(plain + kept - 2, "-0", 2) == 0) kept -= 2; /* Some programs save 7 as 7.0. */
    plain[kept] = '\0';
    return (char *)plain;
}

/* Notes the series that starts at stamp `first` under its plain spelling. Gives the first stamp of an earlier series
 * that is noted there, or else `first`. */
static mgpt_status note_spelling(json_t *spellings, const char *name, size_t first, size_t *earlier) {
    char *plain = plain_spelling(name);
    if (!plain) return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for the names of the series");
    const json_t *known = json_object_get(spellings, plain);
    *earlier = known ? (size_t)json_integer_value(known) : first;
    const mgpt_status status = known ? MGPT_OK : mgi_json_set(spellings, plain, json_integer((json_int_t)first));
    free(plain);
    return status;
}

/* North and NORTH may be one series, which would be cut in two. They are two if they both have a row at some time. */
static mgpt_status check_spellings(const mgi_timed_rows *self, const mgi_ordering *order, json_t *spellings) {
    const mgi_stamp *stamps = order->stamps.items;
    const size_t *lines = self->lines.items;
    void *name = json_object_iter(self->indices);
    for (size_t first = 0, earlier; first < order->stamps.count; first += mgi_count_series_rows(order, first)) {
        MGPT_TRY(note_spelling(spellings, json_object_iter_key(name), first, &earlier));
        if (earlier != first && !share_a_time(order, earlier, first)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the series '%s' may be that of line %zu, spelt another way; spell them "
                             "alike, or rename one",
                             self->table->name, lines[stamps[first].row], json_object_iter_key(name),
                             lines[stamps[earlier].row]);
        }
        name = json_object_iter_next(self->indices, name);
    }
    return MGPT_OK;
}

mgpt_status mgi_check_arranged_rows(const mgi_timed_rows *self, const mgi_ordering *order) {
    if (order->clashes) return refuse_clash(self, order);
    json_t *spellings = json_object();
    const mgpt_status status = self->table->is_timed ? check_spellings(self, order, spellings) : MGPT_OK;
    json_decref(spellings);
    return status == MGPT_OK ? check_each_series(self, order) : status;
}

/* Under a fiscal year's number, the months run on while the year stands still at January and moves later. Sorting by
 * such dates would put part of each year twelve months off. */
mgpt_status mgi_check_for_fiscal_months(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const mgi_stamp *stamps = order->stamps.items;
    if (table->layout.label_kind != MGI_CALENDAR_LABEL || !table->is_timed) return MGPT_OK;
    size_t january = 0, leaps = 0, others = 0;
    for (size_t i = 1; i < order->stamps.count; i++) {
        const long apart = mgi_day_of(stamps[i].time).months - mgi_day_of(stamps[i - 1].time).months;
        if (apart == -11 && january == 0) january = i;
        leaps += apart == 13;
        others += apart != 0 && (apart - 1) % 12 != 0;
    }
    if (january == 0 || (leaps == 0 && table->options.by) || 10 * others > order->stamps.count) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: January follows December in the same year, as in a fiscal year; write calendar "
                     "years, or give --dates ignore",
                     table->name, ((const size_t *)self->lines.items)[january]);
}
