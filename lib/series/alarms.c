/* Real errors have tails far heavier than normal ones, and every sensor has its own, so no number of deviations suits
 * all. A gauge therefore trips only when it also breaks its own record by a margin. */
#include "series/alarms.h"

#include "series/readings.h"

/* Each gauge is a mean over so many rows. It must pass its record by its margin, and its floor's share of the
 * threshold. */
static const double spans[MGI_GAUGES] = {1, 1, 6, 24, 96, 3, 96};
static const double margins[MGI_GAUGES] = {0.15, 0.08, 0.1, 0.12, 0.15, 0.15, 0.5};
static const double floors[MGI_GAUGES] = {1, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8};

/* How many rows the means and the records remember. */
static const double mean_memory = 2000, record_memory = 6000;

/* A gauge is armed after so many readings, and two of its spans more. An event ends after so many calm rows. */
static const double first_readings = 50, first_forecasts = 25, calm_rows = 50;

/* One row or run takes a record to at most this many times its limit, so that one wild event blinds nothing. */
static const double farthest_record = 2;

/* A jump that holds for so many rows is a new level. */
static const double rows_of_a_level = 4;

/* A run of equal or of missing readings must be this long, and so many times the longest before it. */
static const double shortest_still = 12, shortest_silence = 5, longer_run = 1.3;

/* Rare counts and coarse sensors repeat by chance, so a stuck one's run must also be this unlikely. */
static const double chance_of_a_run = 1e-6;

const char *mgpt_alarm_name(mgpt_alarm alarm) {
    static const char *const names[] = {"", "spike", "level", "drift", "stuck", "silent"};
    return (size_t)alarm < sizeof names / sizeof *names ? names[alarm] : "";
}

/* Moves a gauge on by `*input`, and limits that to what is believable. Returns whether the gauge trips. `strictness` is
 * the threshold over its default. */
static bool move_gauge(mgi_alarms *self, size_t g, double *input, double deviation, double strictness) {
    const double readings = g >= MGI_CYCLE_GAUGE ? self->cycle_count : self->count;
    self->values[g] += (*input - self->values[g]) / fmin(readings, spans[g]);
    if (spans[g] == 1) self->values[g] = *input;
    /* A mean of few rows, and the errors of the first forecasts, would set records that nothing could break. */
    const double count = readings - (g == MGI_ERROR_GAUGE ? first_forecasts : spans[g] - 1);
    if (count <= 1) {
        self->means[g] = self->highs[g] = self->lows[g] = self->values[g];
        return false;
    }
    const double mean = self->means[g], value = self->values[g];

    /* A running mean of n independent errors has 1 / (2n − 1) of their variance. A slow signal moves it further. */
    const double noise = fmax(floors[g] * deviation / sqrt(2 * spans[g] - 1), sqrt(self->variances[g]) / 2);
    const double record = value > mean ? self->highs[g] - mean : mean - self->lows[g];
    const double limit =
        fmax(strictness * MGPT_ANOMALY_THRESHOLD * noise, record * (1 + margins[g] * strictness * strictness));
    const bool is_armed = readings >= first_readings + 2 * spans[g];
    const bool trips = is_armed && fabs(value - mean) > limit;

    const double reach = farthest_record * limit;
    const double believed = count > 3 && reach > 0 ? mgi_clamp(value, mean - reach, mean + reach) : value;
    /* A mean's record follows it only slowly, or a creeping mean would never get ahead of it. */
    const double rate = trips || !is_armed || self->event_hold > 0 ? 1 : 1 / (2 * spans[g] - 1);
    self->highs[g] += rate * fmax(believed - self->highs[g], 0) - (self->highs[g] - mean) / record_memory;
    self->lows[g] += rate * fmin(believed - self->lows[g], 0) - (self->lows[g] - mean) / record_memory;
    mgi_average(&self->variances[g], (believed - mean) * (believed - mean), count, mean_memory);
    mgi_average(&self->means[g], believed, count, mean_memory);
    if (g == MGI_READING_GAUGE) *input = believed;
    return trips;
}

/* The length at which a run is too long. */
static double run_limit(double longest, double shortest, double strictness) {
    return ceil(fmax(shortest * strictness, (1 + (longer_run - 1) * strictness) * longest + 1));
}

static void end_run(double *run, double *longest, double most_believed) {
    *longest = fmax(*longest * (1 - 1 / record_memory), fmin(*run, most_believed));
    *run = 0;
}

/* Counts the rows that were absent or had no reading. Returns whether they have just become too many. The first rows'
 * gaps are taken for the feed's habits, such as closing at night, and so is an absence just as long as the last. */
static bool falls_silent(mgi_alarms *self, mgi_observation row, double strictness) {
    const double limit = run_limit(self->longest_missing, shortest_silence, strictness), before = self->missing;
    const bool recurs = fabs(row.absent - self->last_absence) <= 0.02 * row.absent;
    const bool is_habit = row.absent > 0 && (self->count < first_readings || recurs);
    if (row.absent >= limit) self->last_absence = row.absent;
    self->missing += row.absent + (isnan(row.reading) != 0);
    const bool is_too_long = before < limit && self->missing >= limit;
    if (!isnan(row.reading))
        end_run(&self->missing, &self->longest_missing, is_habit ? self->missing : farthest_record * limit);
    return is_too_long && !is_habit && self->count >= shortest_silence;
}

/* Counts the repeats of one reading. Returns whether they have just become too many for a channel that was lively. */
static bool sticks(mgi_alarms *self, double reading, double strictness) {
    const double limit = run_limit(self->longest_still, shortest_still, strictness);
    if (self->is_stuck == 0) mgi_average(&self->repeats, reading == self->last, self->count + 1, mean_memory);
    if (reading != self->last) {
        end_run(&self->still, &self->longest_still, self->is_stuck > 0 ? farthest_record * limit : self->still);
        self->is_stuck = 0;
        return false;
    }
    self->still++;
    return self->is_stuck == 0 && self->still >= limit && self->count >= self->still + first_readings &&
           self->repeats < pow(chance_of_a_run, 1 / self->still);
}

/* Whether the middle mean has come most of the way that the short one has. After a step it lags far behind. */
static bool has_crept(const mgi_alarms *self) {
    const double middle = self->values[MGI_MIDDLE_GAUGE];
    return fabs(middle - self->means[MGI_MIDDLE_GAUGE]) > 2 * fabs(self->values[MGI_SHORT_GAUGE] - middle);
}

/* Names the event that has tripped these gauges, or starts to wait for its name. */
static mgpt_alarm start_event(mgi_alarms *self, const bool *tripped, mgi_observation row, double last_error) {
    /* An error that undoes the one before is the way back from a spike, whose way out broke no record. */
    const double error = row.reading - row.forecast;
    if (tripped[MGI_ERROR_GAUGE] && last_error * error < -error * error / 2) return MGPT_ALARM_SPIKE;
    if (!tripped[MGI_ERROR_GAUGE] && !tripped[MGI_READING_GAUGE] && tripped[MGI_CYCLE_GAUGE]) return MGPT_ALARM_LEVEL;
    const bool is_slow = !tripped[MGI_READING_GAUGE] && !tripped[MGI_SHORT_GAUGE];
    if (!tripped[MGI_ERROR_GAUGE] && (is_slow || has_crept(self))) return MGPT_ALARM_DRIFT;
    if (!tripped[MGI_ERROR_GAUGE] && !tripped[MGI_READING_GAUGE]) return MGPT_ALARM_LEVEL;
    self->before = tripped[MGI_ERROR_GAUGE] ? row.forecast : self->values[MGI_LONG_GAUGE];
    self->jump = row.reading - self->before;
    self->waited = 1;
    return MGPT_ALARM_NONE;
}

/* A jump is a spike as soon as the readings have come half way back. While a lively channel repeats the reading that it
 * jumped to, it may yet be named stuck. */
static mgpt_alarm name_jump(mgi_alarms *self, double reading) {
    const bool holds = (reading - self->before) * self->jump > self->jump * self->jump / 2;
    const bool may_stick = reading == self->last && self->still + 1 >= self->waited && self->repeats < 0.5 &&
                           self->waited < 4 * shortest_still;
    self->waited = holds && (self->waited + 1 < rows_of_a_level || may_stick) ? self->waited + 1 : 0;
    return !holds ? MGPT_ALARM_SPIKE : self->waited == 0 ? MGPT_ALARM_LEVEL : MGPT_ALARM_NONE;
}

double mgi_departure_deviation(const mgi_alarms *self) {
    return sqrt(self->variances[MGI_CYCLE_GAUGE] * (2 * spans[MGI_CYCLE_GAUGE] - 1));
}

static bool has_strong_cycle(const mgi_alarms *self) {
    return sqrt(self->variances[MGI_READING_GAUGE]) > 4 * mgi_departure_deviation(self);
}

/* The usual reading, or last week's if that is nearer: one weekday may have its own hours, and a mean of Sundays lags
 * behind the seasons. */
static double nearest_habit(mgi_observation row) {
    const mgi_habit habit = row.habit;
    return isless(fabs(row.reading - habit.last_week), fabs(row.reading - habit.usual)) ? habit.last_week : habit.usual;
}

/* Whether the reading is as it tends to be at this time, however far that is from its mean or its forecast. */
static bool is_on_schedule(const mgi_alarms *self, mgi_observation row) {
    const double departure = fabs(row.reading - nearest_habit(row));
    const double surprise = fmax(fabs(row.reading - self->means[MGI_READING_GAUGE]), fabs(row.reading - row.forecast));
    return isless(departure, surprise / 4) && departure <= 3 * mgi_departure_deviation(self);
}

/* A peak or a dip that fails to come keeps the readings within their range, and a gradual one surprises no forecast of
 * the next row. A lively channel that repeats itself is left to be named stuck. */
static bool misses_peak(const mgi_alarms *self, mgi_observation row) {
    const double expected = nearest_habit(row), peak = expected - self->means[MGI_READING_GAUGE];
    /* A habit of one or two visits has peaks that are only noise. */
    const bool is_marked =
        peak * peak > self->variances[MGI_READING_GAUGE] && fabs(peak) > 4 * mgi_departure_deviation(self);
    return is_marked && (expected - row.reading) * peak > peak * peak / 2 && !(self->still > 0 && self->repeats < 0.5);
}

/* The cycle's gauges count only where the cycle would hide an event from the others. */
static void move_cycle_gauges(mgi_alarms *self, mgi_observation row, double strictness, bool *tripped) {
    const double deviation = mgi_departure_deviation(self);
    const bool is_strong = has_strong_cycle(self);
    double departure = row.reading - row.habit.usual;
    self->cycle_count++;
    tripped[MGI_CYCLE_GAUGE] =
        move_gauge(self, MGI_CYCLE_GAUGE, &departure, fmin(row.deviation, deviation), strictness) &&
        misses_peak(self, row);
    tripped[MGI_LONG_CYCLE_GAUGE] =
        move_gauge(self, MGI_LONG_CYCLE_GAUGE, &departure, deviation, strictness) && is_strong;
}

static bool is_beyond_record(const mgi_alarms *self, const mgi_alarms *before, size_t g) {
    return self->values[g] > before->highs[g] || self->values[g] < before->lows[g];
}

static mgpt_alarm watch_gauges(mgi_alarms *self, mgi_observation row, double strictness) {
    const mgi_alarms before = *self;
    double error = row.reading - row.forecast, reading = row.reading;
    bool tripped[MGI_GAUGES] = {0};
    self->count++;
    if (!isnan(row.habit.usual)) move_cycle_gauges(self, row, strictness, tripped);
    bool any = tripped[MGI_CYCLE_GAUGE] || tripped[MGI_LONG_CYCLE_GAUGE];
    for (size_t g = 0; g < MGI_CYCLE_GAUGE; g++) {
        any |= tripped[g] = move_gauge(self, g, g == MGI_ERROR_GAUGE ? &error : &reading, row.deviation, strictness);
    }
    const bool is_due = !tripped[MGI_LONG_CYCLE_GAUGE] && is_on_schedule(self, row);
    if (is_due && self->event_hold == 0) return MGPT_ALARM_NONE;
    /* A drift may last long, and must not hide a sudden error. */
    const bool is_new = !is_due && (tripped[MGI_ERROR_GAUGE] ? self->shock_hold == 0 : any && self->event_hold == 0);
    const bool creeps_on = is_beyond_record(self, &before, MGI_LONG_GAUGE) ||
                           (has_strong_cycle(self) && is_beyond_record(self, &before, MGI_LONG_CYCLE_GAUGE));
    self->event_hold = any || (self->event_hold > 0 && creeps_on) ? calm_rows : fmax(self->event_hold - 1, 0);
    self->shock_hold = is_new || tripped[MGI_ERROR_GAUGE] ? calm_rows : fmax(self->shock_hold - 1, 0);
    /* A reading that has not moved is no jump. If it stays, it will be named stuck. */
    if (!is_new || (tripped[MGI_ERROR_GAUGE] && self->still > 0)) return MGPT_ALARM_NONE;
    return start_event(self, tripped, row, before.values[MGI_ERROR_GAUGE]);
}

mgpt_alarm mgi_alarms_take(mgi_alarms *self, mgi_observation row, double threshold) {
    const double strictness = threshold / MGPT_ANOMALY_THRESHOLD;
    const bool is_missing = isnan(row.reading);
    mgpt_alarm alarm = self->waited > 0 && !is_missing ? name_jump(self, row.reading) : MGPT_ALARM_NONE;
    if (isnan(row.forecast)) {
        /* The channel has had no reading before. */
        if (!is_missing) self->last = row.reading;
        return alarm;
    }
    const bool is_silent = falls_silent(self, row, strictness);
    const bool is_still = !is_missing && sticks(self, row.reading, strictness);
    /* What the channel does as it comes back belongs to the same event. */
    if (is_still || is_silent) {
        alarm = is_still ? MGPT_ALARM_STUCK : MGPT_ALARM_SILENT;
        self->shock_hold = self->event_hold = calm_rows;
        if (is_still) self->is_stuck = 1;
        self->waited = 0;
    }
    if (is_missing) return alarm;
    self->last = row.reading;
    if (self->is_stuck > 0) return alarm;
    const mgpt_alarm event = watch_gauges(self, row, strictness);
    return alarm ? alarm : event;
}

bool mgi_alarms_are_sound(const mgi_alarms *self) {
    bool is_sound = self->count >= 0 && self->cycle_count >= 0 && self->shock_hold >= 0 && self->event_hold >= 0;
    for (size_t g = 0; g < MGI_GAUGES; g++) is_sound &= self->variances[g] >= 0;
    return is_sound;
}
