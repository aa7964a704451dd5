#include "series/spacing.h"

#include "core/sizes.h"
#include "series/readings.h"

#include <string.h>

enum { DAY = MGI_DAY_SECONDS, WEEK = 7 * DAY, MONTH = 1461 * DAY / 48, SATURDAY = 5, WEEKS_OF_OPENING_HOURS = 8 };

/* A grid has at most so many times for each row, and some to spare. With closed times it may span more. */
enum { TIMES_FOR_A_ROW = 16, SPAN_FOR_A_ROW = 256, SPARE_TIMES = 10000 };

static bool follows(const mgi_stamp *stamps, size_t i) { return i > 0 && stamps[i].series == stamps[i - 1].series; }
static double local_time(mgi_stamp stamp) { return stamp.time + stamp.zone; }
static double step_after(const mgi_stamp *stamp) { return stamp[1].time - stamp->time; }

/* ---- Months ---- */

static double day_in_month(mgi_month_rule rule, int day, long months) {
    if (rule == MGI_SAME_WEEKDAY) {
        const double week = day / 7 < 4 ? mgi_day_start(months, day / 7 * 7 + 1) : mgi_day_start(months + 1, 1) - WEEK;
        return week + (day % 7 + 7 - mgi_day_of(week).weekday) % 7 * DAY;
    }
    double start = mgi_day_start(months, rule == MGI_SAME_DAY ? day : rule == MGI_FIRST_WORKING_DAY ? 1 : 31);
    while (rule >= MGI_LAST_WORKING_DAY && mgi_day_of(start).weekday >= SATURDAY) {
        start += rule == MGI_LAST_WORKING_DAY ? -DAY : DAY;
    }
    return start;
}

/* Rows follow the calendar if no two share a month, and the months explain their steps as well as the days do. */
static void find_months(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    const long months = lround(spacing->step / MONTH);
    size_t days[32] = {0}, matches[MGI_MONTH_RULES] = {0};
    size_t by_months = 0, by_step = 0;
    for (size_t i = 0; i < count; i++) {
        const mgi_day day = mgi_day_of(local_time(stamps[i]) + spacing->summer_hour);
        if (++days[day.day] > days[spacing->day]) spacing->day = day.day;
        for (mgi_month_rule rule = 0; rule < MGI_SAME_WEEKDAY; rule++) {
            if (rule != MGI_SAME_DAY) matches[rule] += mgi_day_of(day_in_month(rule, 0, day.months)).day == day.day;
        }
        if (!follows(stamps, i)) continue;
        const long apart = day.months - mgi_day_of(local_time(stamps[i - 1]) + spacing->summer_hour).months;
        if (apart == 0) return;
        by_months += apart == months;
        by_step += fabs(stamps[i].time - stamps[i - 1].time - spacing->step) < DAY / 2.0;
    }
    matches[MGI_SAME_DAY] = days[spacing->day];
    for (mgi_month_rule rule = 0; rule < MGI_MONTH_RULES; rule++) {
        if (matches[rule] > matches[spacing->rule]) spacing->rule = rule;
    }
    if (by_months > by_step || 2 * matches[spacing->rule] > count) spacing->months = months;
}

/* Monthly rows may all fall on, say, the third Friday or the last. */
static void find_same_weekday(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    enum { ROWS_THAT_SHOW_A_WEEKDAY = 4 };
    for (int week = 0; week < 5 && count >= ROWS_THAT_SHOW_A_WEEKDAY; week++) {
        const int place = 7 * week + mgi_day_of(local_time(stamps[count - 1])).weekday;
        size_t matches = 0;
        for (size_t i = 0; i < count; i++) {
            const mgi_day day = mgi_day_of(local_time(stamps[i]));
            matches += mgi_day_of(day_in_month(MGI_SAME_WEEKDAY, place, day.months)).day == day.day;
        }
        if (10 * matches >= 9 * count) spacing->rule = MGI_SAME_WEEKDAY, spacing->day = place;
    }
}

/* In UTC, London's midnights come an hour early in summer, and so fall in the month before. */
static bool straddles_midnight(const mgi_stamp *stamps, size_t count) {
    size_t early = 0;
    for (size_t i = 0; i < count; i++) {
        const double clock = mgi_day_of(local_time(stamps[i])).clock;
        if (clock != 0 && clock != DAY - 3600) return false;
        early += clock != 0;
    }
    return early > 0 && early < count;
}

/* Retailers cut each quarter into periods of 4, 4 and 5 weeks, in some order. A year's 53rd week is a rare exception.
 */
static void find_five_weeks(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    enum { QUARTERS_THAT_SHOW_THEM = 4 };
    size_t quarters = 0, whole = 0;
    for (size_t i = 3; i < count; i++) {
        if (stamps[i].series != stamps[i - 3].series) continue;
        quarters++;
        if (stamps[i].time - stamps[i - 3].time != 13 * WEEK) continue;
        whole++;
        if (step_after(stamps + i - 1) == 5 * WEEK) spacing->five_weeks_from = stamps[i - 1].time;
    }
    spacing->has_five_weeks = whole >= QUARTERS_THAT_SHOW_THEM && 100 * whole >= 85 * quarters;
}

/* Pay and bills may come on two fixed days of each month, of which the second may be its last. */
static void find_half_months(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    enum { ROWS_THAT_SHOW_TWO_DAYS = 6 };
    int first = 31, second = 1;
    for (size_t i = 0; i < count; i++) {
        const int day = mgi_day_of(local_time(stamps[i])).day;
        if (day < first) first = day;
        if (day > second) second = day;
    }
    for (size_t i = 0; i < count; i++) {
        const mgi_day day = mgi_day_of(local_time(stamps[i]));
        if (day.day != first && day.day != mgi_day_of(mgi_day_start(day.months, second)).day) return;
    }
    if (count < ROWS_THAT_SHOW_TWO_DAYS) return;
    spacing->months = 1;
    spacing->rule = MGI_SAME_DAY;
    spacing->day = first;
    spacing->second_day = second;
}

/* The place of a time on a grid of months, in steps. */
static double month_position(const mgi_spacing *spacing, double time) {
    const mgi_day day = mgi_day_of(time);
    if (spacing->second_day) return 2 * (double)day.months + (day.day > spacing->day);
    return (double)day.months / (double)spacing->months;
}

void mgi_follow_own_day(mgi_spacing *spacing, const double *times, size_t count) {
    if (!spacing->months || spacing->second_day || count < 2) return;
    const mgi_day last = mgi_day_of(times[count - 1]), before = mgi_day_of(times[count - 2]);
    if (mgi_day_of(day_in_month(spacing->rule, spacing->day, last.months)).day == last.day) return;
    if (last.day == before.day) spacing->rule = MGI_SAME_DAY, spacing->day = last.day;
    if (mgi_day_of(times[count - 1] + DAY).day == 1 && mgi_day_of(times[count - 2] + DAY).day == 1)
        spacing->rule = MGI_LAST_DAY;
}

/* ---- Steps along the grid ---- */

/* 1970 began three days after a Monday. */
static size_t slot_of(const mgi_spacing *spacing, double time) {
    const double weeks = (time + 3 * DAY - spacing->phase) / WEEK;
    return size_min((size_t)((weeks - floor(weeks)) * (double)spacing->slots), spacing->slots - 1);
}

bool mgi_is_open(const mgi_spacing *spacing, double time) {
    return spacing->slots == 0 || spacing->open[slot_of(spacing, time)];
}

double mgi_next_time(const mgi_spacing *spacing, double time) {
    if (spacing->months) {
        const mgi_day day = mgi_day_of(time);
        if (spacing->second_day && day.day == spacing->day)
            return mgi_day_start(day.months, spacing->second_day) + day.clock;
        return day_in_month(spacing->rule, spacing->day, day.months + spacing->months) + day.clock;
    }
    if (spacing->has_five_weeks)
        return time + (fabs(remainder(time - spacing->five_weeks_from, 13 * WEEK)) < 2 * WEEK ? 5 : 4) * WEEK;
    do time += spacing->step;
    while (!mgi_is_open(spacing, time));
    return time;
}

size_t mgi_count_absent(const mgi_spacing *spacing, double from, double to) {
    if (spacing->is_irregular) return 0;
    if (spacing->slots || spacing->has_five_weeks) {
        size_t absent = 0;
        while ((from = mgi_next_time(spacing, from)) < to - spacing->step / 2) absent++;
        return absent;
    }
    const double steps =
        spacing->months ? month_position(spacing, to) - month_position(spacing, from) : (to - from) / spacing->step;
    return (size_t)mgi_clamp(round(steps) - 1, 0, 1e9);
}

static double grid_time(const mgi_spacing *spacing, mgi_stamp stamp) {
    return stamp.time + mgi_clock_shift(spacing, stamp.zone);
}

/* Sets `uneven`, and gives the number of absent rows. */
static size_t walk(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    size_t total = 0;
    spacing->uneven = 0;
    for (size_t i = 1; i < count; i++) {
        if (!follows(stamps, i)) continue;
        const double from = grid_time(spacing, stamps[i - 1]), to = grid_time(spacing, stamps[i]);
        const size_t absent = mgi_count_absent(spacing, from, to);
        spacing->uneven += absent > 0 || !mgi_is_open(spacing, to);
        total = size_add(total, absent);
    }
    return total;
}

/* ---- Opening days and hours ---- */

/* Marks the slots that had rows in the last weeks: in two of them, if there are enough to tell a habit from an
 * exception. Returns how long the longest series is, in seconds. */
static double mark_open_slots(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    bool seen[MGI_WEEK_SLOTS] = {0};
    double end = 0, span = 0;
    size_t previous = SIZE_MAX;
    for (size_t i = count; i-- > 0;) {
        if (i + 1 == count || !follows(stamps, i + 1)) end = stamps[i].time;
        span = fmax(span, end - stamps[i].time);
        const size_t slot = slot_of(spacing, local_time(stamps[i]));
        const bool shares_slot = slot == previous && spacing->step < 60;
        if (end - stamps[i].time >= WEEKS_OF_OPENING_HOURS * WEEK || shares_slot) continue;
        spacing->open[slot] |= seen[slot];
        seen[slot] = true;
        previous = slot;
    }
    if (span < 4 * WEEK) memcpy(spacing->open, seen, sizeof seen);
    return span;
}

/* Under two weeks of rows show only the hours that all days share, and whether a whole weekend was closed. */
static void spread_over_days(mgi_spacing *spacing, double span) {
    const size_t daily = spacing->slots / 7;
    bool hours[MGI_WEEK_SLOTS / 7] = {0};
    bool has_weekends = span < WEEK;
    for (size_t slot = 0; slot < spacing->slots; slot++) {
        hours[slot % daily] |= spacing->open[slot] || span < 2 * DAY;
        has_weekends |= spacing->open[slot] && slot / daily >= SATURDAY;
    }
    for (size_t slot = 0; slot < spacing->slots; slot++) {
        spacing->open[slot] = hours[slot % daily] && (has_weekends || slot / daily < SATURDAY);
    }
}

/* Closed times are believed if they explain most gaps, as they do not in a table that is merely sparse. */
static void find_opening_times(const mgi_stamp *stamps, size_t count, mgi_spacing *spacing) {
    const double slot = fmax(spacing->step, 60);
    if (spacing->step < 1 || fmod(DAY, slot) != 0 || spacing->uneven == 0) return;
    const size_t uneven = spacing->uneven;
    spacing->slots = (size_t)(WEEK / slot);
    /* A row lies in the middle of its slot, so that it may come a little early or late. */
    spacing->phase = spacing->step < 60 ? 0 : fmod(local_time(stamps[count - 1]), slot) - slot / 2;
    const double span = mark_open_slots(stamps, count, spacing);
    if (span < 2 * WEEK) spread_over_days(spacing, span);
    if (memchr(spacing->open, true, spacing->slots)) walk(stamps, count, spacing);
    if (spacing->uneven < uneven && 4 * spacing->uneven <= count) return;
    spacing->slots = 0;
    spacing->uneven = uneven;
}

/* ---- A step that has changed ---- */

enum { STEPS_AT_AN_END = 5 };

/* How many steps in a run show that they are no accident. */
enum { LONG_STEPS = 8, FAR_LONGER_STEPS = 3 };

static double median_step(const mgi_stamp *stamps) {
    double steps[STEPS_AT_AN_END];
    for (size_t i = 0; i < STEPS_AT_AN_END; i++) steps[i] = step_after(stamps + i);
    mgi_sort_reals(steps, STEPS_AT_AN_END);
    return steps[STEPS_AT_AN_END / 2];
}

/* The share of the steps from row `first` to row `last` that lie between two sizes. */
static double share_between(const mgi_stamp *stamps, size_t first, size_t last, double least, double most) {
    double found = 0;
    for (size_t i = first; i < last; i++) found += step_after(stamps + i) >= least && step_after(stamps + i) <= most;
    return found / (double)size_max(last - first, 1);
}

/* The share that is near enough to `step` to pass for it, as months of any length do. */
static double share_near(const mgi_stamp *stamps, size_t first, size_t last, double step) {
    return share_between(stamps, first, last, 0.88 * step, 1.12 * step);
}

/* Cuts where the first rows' step is best parted from `late`, that of the last rows. Absent rows and closed times make
 * long steps too, so those must come in a run with hardly a short one among them. A short run will do if its steps are
 * far longer, but among many series some would have one by chance. */
static size_t find_change_to(double late, const mgi_stamp *stamps, size_t count, bool is_alone) {
    const size_t last = count - 1;
    const double early = median_step(stamps), border = sqrt(early * late);
    const size_t least_run = is_alone && late > 2.75 * early ? FAR_LONGER_STEPS : LONG_STEPS;
    const bool grows = late > early;
    if (fmax(early / late, late / early) < 1.75) return 0;
    size_t cut = 0;
    double lead = 0, best = 0;
    for (size_t i = 0; i < last; i++) {
        lead += (step_after(stamps + i) < border) == grows ? 1 : -1;
        if (lead >= best) best = lead, cut = i + 1;
    }
    const double old_shorts = share_between(stamps, 0, cut, 0, border);
    const double new_shorts = share_between(stamps, cut, last, 0, border);
    const bool has_changed = (grows ? last - cut : cut) >= least_run && last - cut >= 2 &&
                             fmin(old_shorts, new_shorts) <= 0.05 && fmax(old_shorts, new_shorts) >= 0.7 &&
                             share_near(stamps, cut, last, late) >= 0.7;
    /* A sparse series may end in a burst, so a few short steps count only after even ones. */
    if (!grows && last - cut < LONG_STEPS && share_near(stamps, 0, cut, early) < 0.7) return 0;
    /* The row between the last old step and the first new one may be of either kind, such as a week's total. */
    return has_changed ? cut + 1 : 0;
}

/* Two days after many weeks are too few to move the median step. Two close readings of a sensor show nothing. */
static size_t find_change_of_step(const mgi_stamp *stamps, size_t count, bool is_alone) {
    if (count <= LONG_STEPS) return 0;
    const size_t cut = find_change_to(median_step(stamps + count - 1 - STEPS_AT_AN_END), stamps, count, is_alone);
    const double latest = step_after(stamps + count - 2);
    return cut == 0 && latest >= DAY ? find_change_to(latest, stamps, count, is_alone) : cut;
}

size_t mgi_count_rows_of_old_step(const mgi_stamp *stamps, size_t count, bool is_alone) {
    size_t old = 0;
    for (size_t more; (more = find_change_of_step(stamps + old, count - old, is_alone)) > 0;) old += more;
    return old;
}

/* ---- One series among many ---- */

static double mean_step(const mgi_stamp *stamps, size_t count) {
    return (stamps[count - 1].time - stamps->time) / (double)(count - 1);
}

static bool is_even(const mgi_stamp *stamps, size_t count, double step) {
    return share_near(stamps, 0, count - 1, step) >= 0.95;
}

static size_t count_gaps(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing) {
    size_t gaps = 0;
    for (size_t i = 1; i < count; i++) {
        gaps += mgi_count_absent(spacing, grid_time(spacing, stamps[i - 1]), grid_time(spacing, stamps[i])) > 0;
    }
    return gaps;
}

/* Whether all rows are months apart: on one day of the month, or about its last or first, as working days are. */
static bool keeps_to_months(const mgi_stamp *stamps, size_t count) {
    enum { WEEKEND = 2 };
    for (size_t i = 1; i < count; i++) {
        const double from = local_time(stamps[i - 1]), to = local_time(stamps[i]);
        const bool are_last =
            mgi_day_of(from + 3 * DAY).day <= 1 + WEEKEND && mgi_day_of(to + 3 * DAY).day <= 1 + WEEKEND;
        const bool are_first = mgi_day_of(from).day <= 1 + WEEKEND && mgi_day_of(to).day <= 1 + WEEKEND;
        if (to - from < 4 * WEEK || !(are_last || are_first || mgi_share_day_of_month(from, to))) return false;
    }
    return true;
}

/* Whether the rows' step is a larger unit of the calendar than the grid's: hours, days, weeks, months or quarters. */
static bool keeps_to_larger_unit(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing) {
    const double own = mean_step(stamps, count);
    if (spacing->season == 0) return false;
    if (spacing->months) return lround(own / MONTH) % 3 == 0;
    const double unit = spacing->step < 3600 ? 3600 : spacing->step < DAY ? DAY : WEEK;
    return (spacing->step < WEEK && fmod(own, unit) == 0) || keeps_to_months(stamps, count);
}

bool mgi_is_sparse(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing) {
    return 2 * count_gaps(stamps, count, spacing) >= count && !is_even(stamps, count, mean_step(stamps, count));
}

bool mgi_has_own_step(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing, size_t sparse_series) {
    if (count < 2 || spacing->step == 0 || spacing->is_irregular) return false;
    if (count > FAR_LONGER_STEPS && share_between(stamps, 0, count - 1, 0, 0.6 * spacing->step) >= 0.7) return true;
    const double own = count < LONG_STEPS ? mean_step(stamps, count) : median_step(stamps);
    if (own < 1.75 * spacing->step || !is_even(stamps, count, own)) return false;
    /* One row in each season, as of a Saturday market, fits the grid: the other phases get no forecast. */
    const double season = spacing->slots ? (spacing->step < DAY ? DAY : WEEK) : (double)spacing->season * spacing->step;
    if (fabs(own - season) <= 0.12 * own) return false;
    if (count >= LONG_STEPS) return true;
    /* A few rows of a sparse series may be even, or keep to the calendar, by chance: the more such series the likelier.
     */
    const double coincidences = (double)count - 2 + keeps_to_larger_unit(stamps, count, spacing);
    return coincidences > 0 && count_gaps(stamps, count, spacing) == count - 1 &&
           (double)sparse_series * pow(spacing->step / own, coincidences) < 0.05;
}

/* ---- The step and the season ---- */

/* The share of the steps that are whole multiples of `unit`, to within `slack` units. */
static double share_of_multiples(const double *steps, size_t count, double unit, double slack) {
    double multiples = 0;
    for (size_t i = 0; i < count; i++) multiples += fabs(remainder(steps[i], unit)) <= slack * unit;
    return multiples / (double)count;
}

/* The median step, unless so many rows are absent that it is a multiple of the true one. */
static double usual_step(const double *sorted, size_t count, bool are_dates) {
    const double median = sorted[(count - 1) / 2], small = sorted[count / 10];
    if (small < 0.6 * median && share_of_multiples(sorted, count, small, 0.01) > 0.95) return small;
    const bool skips_days = are_dates && median < WEEK && fmod(median, DAY) == 0;
    return skips_days && share_of_multiples(sorted, count, median, 0.1) < 0.9 ? DAY : median;
}

/* The rows in a day if all open days have as many, and otherwise those in a week. */
static size_t count_open_rows(const mgi_spacing *spacing) {
    size_t days[7] = {0}, most = 0, week = 0;
    for (size_t slot = 0; slot < spacing->slots; slot++) days[slot * 7 / spacing->slots] += spacing->open[slot];
    for (size_t day = 0; day < 7; day++) most = size_max(most, days[day]), week += days[day];
    return most > 1 && week % most == 0 ? most : week;
}

static size_t season_of(const mgi_spacing *spacing) {
    if (spacing->second_day) return 24;
    if (spacing->has_five_weeks) return 12;
    if (spacing->months) return 12 % spacing->months == 0 ? 12 / (size_t)spacing->months : 1;
    if (spacing->is_irregular || spacing->step < 60) return 0;
    if (spacing->slots) return count_open_rows(spacing) <= MGPT_MAX_SERIES_CONTEXT ? count_open_rows(spacing) : 0;
    const double cycle = spacing->step < DAY ? DAY : spacing->step < WEEK ? WEEK : 52 * WEEK;
    return fmod(cycle, spacing->step) == 0 ? (size_t)(cycle / spacing->step) : 0;
}

mgpt_status mgi_find_spacing(mgpt_context *context, const mgi_stamp *stamps, size_t count, bool are_dates,
                             mgi_spacing *spacing) {
    double *steps = mgpt_allocate(context, count, sizeof *steps);
    if (!steps) return MGPT_ERROR_MEMORY;
    size_t step_count = 0;
    double span = 0;
    for (size_t i = 1; i < count; i++) {
        if (follows(stamps, i)) span += steps[step_count++] = stamps[i].time - stamps[i - 1].time;
    }
    mgi_sort_reals(steps, step_count);
    *spacing = (mgi_spacing){.step = step_count ? usual_step(steps, step_count, are_dates) : 0};
    const bool fits = step_count && share_of_multiples(steps, step_count, spacing->step, 0.25) >= 0.8;
    mgpt_free(steps);
    if (step_count == 0) return MGPT_OK;

    if (are_dates && spacing->step == 4 * WEEK) find_five_weeks(stamps, count, spacing);
    if (are_dates && spacing->step >= 4 * WEEK && !spacing->has_five_weeks) {
        spacing->summer_hour = straddles_midnight(stamps, count) ? 3600 : 0;
        find_months(stamps, count, spacing);
        if (spacing->months) find_same_weekday(stamps, count, spacing);
    }
    if (are_dates && fabs(spacing->step / DAY - 15) <= 2) find_half_months(stamps, count, spacing);
    spacing->is_irregular = !fits && !spacing->months && !spacing->has_five_weeks;
    walk(stamps, count, spacing);
    if (are_dates && span / spacing->step < SPAN_FOR_A_ROW * (double)count + SPARE_TIMES) {
        find_opening_times(stamps, count, spacing);
    }
    spacing->is_irregular |=
        walk(stamps, count, spacing) > size_add(size_multiply(TIMES_FOR_A_ROW, count), SPARE_TIMES);
    if (spacing->is_irregular) spacing->uneven = count, spacing->slots = 0;
    spacing->season = are_dates ? season_of(spacing) : 0;
    return MGPT_OK;
}
