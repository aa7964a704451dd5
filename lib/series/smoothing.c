/* Each smoother has a level l, a slope b that fades towards a fixed drift d, and a seasonal index s for each phase:
 *
 *     b ← φ·b      base = l + d + b      e = y − (base + s)
 *     l ← base + α·e      b ← b + α·β·e      s ← s + γ·(y − l − s)
 *
 * In the multiplicative form s is a ratio, and e is divided by it. So the family holds the last value (α = 1), the
 * Theta method (half the drift), the damped trend and Holt–Winters. The constants were chosen on validation rows. */
#include "series/smoothing.h"

#include "core/sizes.h"
#include "series/readings.h"
#include "series/regression.h"

#include <string.h>

enum { ALPHAS = 8, TRENDS = 6, GAMMAS = 4, BANKS = 2 * TRENDS * GAMMAS, LONGEST_LEAD = 6 };

static const double alphas[ALPHAS] = {0.03, 0.1, 0.2, 0.33, 0.5, 0.67, 0.85, 1};
static const double gammas[GAMMAS] = {0, 0.08, 0.2, 0.45};

typedef struct trend {
    double drift; /* The share of the long-run slope that never fades. */
    double beta, phi;
    double prior; /* Its weight before any row is seen. */
} trend;

static const trend trends[TRENDS] = {{0, 0, 0, 1},       {0.5, 0, 0, 1},     {1, 0, 0, 2},
                                     {1, 0.15, 0.85, 2}, {1, 0.15, 0.97, 1}, {0.5, 0.4, 0.85, 1}};

/* What is positive cannot fall at one rate for long, so only this share of a fall is kept as drift. */
static const double lasting_fall = 0.7;

/* A row counts this much less for each season of its age. */
static const double fading = 0.05;

/* A smoother is also judged, with this weight, by its forecasts from a few rows earlier. */
static const double lead_weight = 0.3;

/* A weight is the smoother's loss to the power of −sharpness × rows: a likelihood, tempered. */
static const double sharpness = 0.6;

/* The series, and where all smoothers of one form start. */
typedef struct outline {
    const double *y;
    size_t rows, season, readings;
    size_t gap; /* The missing rows between these and the forecast. */
    bool is_positive, multiplies;
    double *indices;    /* One for each phase. Row t has phase t mod season. */
    double index_doubt; /* The variance that few seasons leave in an index, which the smoothers' errors cannot show. */
    double recent_mean; /* The mean of the readings, faded as the recent errors are. */
    double slope;       /* The slope of the least-squares line through the readings without their season. */
    double first_levels[ALPHAS], first_rows[ALPHAS]; /* A mean of the first such readings, and of their rows. */
} outline;

/* The smoothers that differ only in α, side by side so that their loops become vector instructions. */
typedef struct bank {
    trend trend;
    double gamma, drift, index_doubt;
    bool multiplies;
    double levels[ALPHAS], slopes[ALPHAS];
    double losses[ALPHAS], recent_errors[ALPHAS]; /* Fading sums of absolute errors; the second fades sooner. */
    double (*indices)[ALPHAS];                    /* (season) */
} bank;

size_t mgi_smoothing_rows(size_t season) { return size_max(size_min(size_max(15 * season, 150), 2000), 3 * season); }

/* ---- The classical decomposition, which gives the starting states ---- */

/* Writes running sums of the readings, in which one that is missing repeats that of the season or the row before. */
static void sum_readings(const outline *self, double *sums) {
    sums[0] = 0;
    for (size_t t = 0; t < self->rows; t++) {
        const size_t stand_in = t >= self->season ? t - self->season : t - 1;
        sums[t + 1] = sums[t] + (isnan(self->y[t]) ? sums[stand_in + 1] - sums[stand_in] : self->y[t] - self->y[0]);
    }
}

/* A moving mean loses a season at the ends, which few seasons cannot spare. */
static bool has_few_seasons(const outline *self) { return self->rows < 3 * self->season; }

/* The mean of the season that is centred on row t. With few seasons it is a line, which rises as the seasons do. */
static double local_mean(const outline *self, const double *sums, size_t t) {
    const size_t n = self->rows, m = self->season, back = m / 2, ahead = m - back;
    if (!has_few_seasons(self)) {
        return self->y[0] +
               (sums[t + ahead] - sums[t - back] + sums[t + back + 1] - sums[t + 1 - ahead]) / (double)(2 * m);
    }
    const double mean = self->y[0] + sums[n] / (double)n;
    const double slope = (sums[n] - sums[m] - sums[n - m]) / (double)((n - m) * m);
    const double line = mean + slope * ((double)t - (double)(n - 1) / 2);
    return self->multiplies ? fmax(line, mean / 10) : line;
}

/* How much of `explained` that noise alone would explain, from the residuals and their degrees of freedom. With fewer
 * than two of those, a guess of a third makes up the rest. */
static double chance_squares(double explained, double residuals, double freedom, double phases) {
    const double guessed = fmax(2 - freedom, 0);
    return (fmax(residuals, 0) * (phases - 1) + guessed * explained / 3) / (freedom + guessed);
}

/* Each index is its phase's mean distance from the local mean, shrunk by the share of those means that is noise. */
static void find_indices(outline *self, const double *sums) {
    const size_t m = self->season, margin = has_few_seasons(self) ? 0 : m / 2;
    double squares = 0, explained = 0, count = 0, phases = 0, mean = 0;
    for (size_t phase = 0; phase < m; phase++) {
        double sum = 0, own = 0;
        for (size_t t = phase < margin ? phase + m : phase; m > 1 && t + margin < self->rows; t += m) {
            if (isnan(self->y[t])) continue;
            const double centre = local_mean(self, sums, t);
            const double distance = self->multiplies ? self->y[t] / centre - 1 : self->y[t] - centre;
            sum += distance, squares += distance * distance, own++;
        }
        self->indices[phase] = own > 0 ? sum / own : 0;
        explained += sum * self->indices[phase];
        mean += self->indices[phase] / (double)m;
        count += own, phases += own > 0;
    }
    /* With few seasons, the slope of the local mean has used up one degree of freedom. */
    const double freedom = fmax(count - phases - has_few_seasons(self), 0);
    const double noise = chance_squares(explained, squares - explained, freedom, phases);
    const double kept = explained > 0 ? mgi_clamp(1 - 1.5 * noise / explained, 0, 1) : 0;
    /* An index that rests on one reading has taken in that reading's noise: it hides it from the errors so far, and
     * adds it to those to come. */
    self->index_doubt =
        has_few_seasons(self) && phases > 1 ? 2 * kept * noise / (phases - 1) * pow(phases / count, 2) : 0;
    for (size_t i = 0; i < m; i++) {
        const double index = kept * (self->indices[i] - mean);
        self->indices[i] = self->multiplies ? fmax(1 + index, 1e-3) : index;
    }
}

static void find_line(outline *self) {
    double count = 0, mean_t = 0, mean_z = 0, tt = 0, tz = 0, weights[ALPHAS], totals[ALPHAS] = {0};
    for (size_t a = 0; a < ALPHAS; a++) weights[a] = 1, self->first_levels[a] = self->first_rows[a] = 0;
    for (size_t t = 0; t < self->rows; t++) {
        if (isnan(self->y[t])) continue;
        const double index = self->indices[t % self->season];
        const double z = self->multiplies ? self->y[t] / index : self->y[t] - index;
        const double dt = (double)t - mean_t;
        mean_t += dt / ++count;
        mean_z += (z - mean_z) / count;
        tt += dt * ((double)t - mean_t);
        tz += dt * (z - mean_z);
        for (size_t a = 0; a < ALPHAS && count <= 3 * (double)self->season && count <= 100; a++) {
            totals[a] += weights[a];
            self->first_levels[a] += (z - self->first_levels[a]) * weights[a] / totals[a];
            self->first_rows[a] += ((double)t - self->first_rows[a]) * weights[a] / totals[a];
            weights[a] *= 1 - alphas[a];
        }
    }
    /* Two readings always lie on a line, so they show no trend. */
    self->slope = count > 2 ? tz / tt * (1 - pow(count - 1, -4)) : 0;
}

/* ---- The smoothers ---- */

static void start_bank(const outline *series, bank *self) {
    self->multiplies = series->multiplies;
    self->index_doubt = series->index_doubt;
    self->drift = self->trend.drift * series->slope * (series->is_positive && series->slope < 0 ? lasting_fall : 1);
    for (size_t a = 0; a < ALPHAS; a++) {
        self->slopes[a] = self->trend.beta > 0 ? series->slope - self->drift : 0;
        self->levels[a] = series->first_levels[a] - series->first_rows[a] * (self->drift + self->slopes[a]);
        for (size_t i = 0; i < series->season; i++) self->indices[i][a] = series->indices[i];
    }
}

/* Takes one reading. `errors` gets each smoother's, and `changes` the same without the season. */
static void take_reading(bank *restrict self, double y, double *restrict indices, double *restrict errors,
                         double *restrict changes) {
    const double gamma = self->gamma, beta = self->trend.beta;
    for (size_t a = 0; a < ALPHAS && !self->multiplies; a++) {
        changes[a] = errors[a] = y - self->levels[a] - indices[a];
        indices[a] += gamma * (1 - alphas[a]) * errors[a];
    }
    for (size_t a = 0; a < ALPHAS && self->multiplies; a++) {
        errors[a] = y - self->levels[a] * indices[a];
        changes[a] = errors[a] / indices[a];
        /* A level that a falling drift has taken near zero must not blow the index up. */
        const double level = self->levels[a] + alphas[a] * changes[a], least = 0.1 * y / indices[a];
        indices[a] += gamma * (y / (level > least ? level : least) - indices[a]);
    }
    for (size_t a = 0; a < ALPHAS; a++) {
        self->levels[a] += alphas[a] * changes[a];
        self->slopes[a] += beta * alphas[a] * changes[a];
    }
}

static double fading_of(size_t season) { return 1 - fading / (double)season; }
static double recent_fading_of(size_t season) { return 1 - 1 / (double)size_max(3 * season, 10); }

static void run_bank(const outline *series, bank *self) {
    const size_t m = series->season, lead = size_min(m, LONGEST_LEAD);
    const double keep = fading_of(m), keep_recent = recent_fading_of(m), phi = self->trend.phi;
    const double lead_slopes = phi * (1 - pow(phi, (double)lead)) / (1 - phi);
    double bases[LONGEST_LEAD][ALPHAS]; /* A ring: what each of the next rows is expected to be, without its season. */
    start_bank(series, self);
    for (size_t t = 1; t < series->rows; t++) {
        for (size_t a = 0; a < ALPHAS; a++) {
            bases[(t - 1) % lead][a] = self->levels[a] + (double)lead * self->drift + lead_slopes * self->slopes[a];
            self->slopes[a] *= phi;
            self->levels[a] += self->drift + self->slopes[a];
        }
        const double y = series->y[t], *base = bases[t % lead];
        double *indices = self->indices[t % m], errors[ALPHAS], changes[ALPHAS];
        if (isnan(y)) continue;
        for (size_t a = 0; a < ALPHAS && t >= lead; a++) {
            self->losses[a] += lead_weight * fabs(y - (self->multiplies ? base[a] * indices[a] : base[a] + indices[a]));
        }
        take_reading(self, y, indices, errors, changes);
        for (size_t a = 0; a < ALPHAS; a++) {
            self->losses[a] = keep * self->losses[a] + fabs(errors[a]);
            self->recent_errors[a] = keep_recent * self->recent_errors[a] + fabs(changes[a]);
        }
    }
}

/* Σ keepᵃᵍᵉ over the readings that were forecast. */
static double faded_count(const outline *series, double keep) {
    return (1 - pow(keep, (double)series->readings - 1)) / (1 - keep);
}

/* Adds one smoother's forecasts, less `origin`, and their second moments. An error moves the forecast h rows on by
 * α·(1 + β·(φ + … + φʰ)), and by γ·(1 − α) more in the same phase; the squares of these add up. The drift is twice
 * as uncertain as a mean of the rows would be, since real trends change, and what is positive errs by its size. */
static void add_forecasts(const outline *series, const bank *self, size_t a, double share, double origin,
                          size_t horizon, double *means, double *squares) {
    const double alpha = alphas[a], readings = (double)series->readings, m = (double)series->season;
    /* The starting states have seen the rows, so that later errors are larger than these. */
    const double optimism = (readings + 3 + (m - 1) / 2) / readings;
    const double sigma =
        1.25 * optimism * self->recent_errors[a] / faded_count(series, recent_fading_of(series->season));
    double level = self->levels[a], fade = 1, faded = 0, gain = 1;
    for (size_t h = 0; h < series->gap + horizon; h++) {
        fade *= self->trend.phi, faded += fade;
        level += self->drift + fade * self->slopes[a];
        const double index = self->indices[(series->rows + h) % series->season][a];
        const double value = (self->multiplies ? level * index : level + index) - origin;
        const double growth = series->is_positive ? mgi_clamp(level / series->recent_mean, 0.7, 3) : 1;
        const double unit = growth * (self->multiplies ? sigma * index : sigma), drifted = alpha * (double)(h + 1);
        const double doubt = self->index_doubt * (self->multiplies ? level * level : 1);
        const double variance = doubt + unit * unit * (gain + 4 * drifted * drifted / readings);
        if (h >= series->gap) {
            means[h - series->gap] += share * value;
            squares[h - series->gap] += share * (value * value + variance);
        }
        const double seasonal = (h + 1) % series->season == 0 ? self->gamma * (1 - alpha) : 0;
        const double effect = alpha * (1 + self->trend.beta * faded) + seasonal;
        gain += effect * effect;
    }
}

/* `memory` has room for the running sums, the indices of the outline, and those of every bank. */
static void smooth(outline *series, double *memory, size_t horizon, double *forecast, double *spread) {
    const size_t m = series->season;
    const double evidence = sharpness * faded_count(series, fading_of(m));
    bank banks[BANKS];
    double shares[BANKS][ALPHAS];
    size_t count = 0;
    series->indices = memory + series->rows + 1;
    sum_readings(series, memory);
    for (int form = 0; form <= (series->is_positive && m > 1); form++) {
        series->multiplies = form;
        find_indices(series, memory);
        find_line(series);
        for (size_t i = 0; i < (m > 1 ? GAMMAS : 1) * (size_t)TRENDS; i++, count++) {
            bank *own = &banks[count];
            *own = (bank){trends[i % TRENDS], .gamma = gammas[i / TRENDS],
                          .indices = (double(*)[ALPHAS])(series->indices + m + count * m * ALPHAS)};
            run_bank(series, own);
            for (size_t a = 0; a < ALPHAS; a++) {
                shares[count][a] = evidence * log(own->losses[a] + 1e-300) - log(own->trend.prior) - alphas[a];
            }
        }
    }
    mgi_share_out((double *)shares, count * ALPHAS);
    /* Moments about one of the forecasts keep their digits, however far from zero the series lies. */
    const double origin = banks[0].levels[ALPHAS - 1];
    for (size_t i = 0; i < count * ALPHAS; i++) {
        const double share = shares[i / ALPHAS][i % ALPHAS];
        if (share > 0) add_forecasts(series, &banks[i / ALPHAS], i % ALPHAS, share, origin, horizon, forecast, spread);
    }
    for (size_t h = 0; h < horizon; h++) {
        spread[h] = sqrt(fmax(spread[h] - forecast[h] * forecast[h], 0));
        forecast[h] += origin;
    }
}

/* A few readings from less than a season may show nothing but the season's ups and downs. They do if they jump about:
 * von Neumann's ratio of the squared changes to the squared deviations is 2 for noise, and at most 1 on a line. Then
 * their mean is the forecast. Returns whether it is. */
static bool forecast_mean(const outline *series, size_t horizon, double *forecast, double *spread) {
    enum { FEWEST = 3, MOST = 12 };
    double count = 0, mean = 0, squares = 0, changes = 0, last = series->y[0];
    if (series->readings < FEWEST || series->readings > MOST) return false;
    for (const double *y = series->y; y < series->y + series->rows; y++) {
        if (isnan(*y)) continue;
        const double offset = *y - mean;
        mean += offset / ++count;
        squares += offset * (*y - mean);
        changes += (*y - last) * (*y - last);
        last = *y;
    }
    if (changes < 1.6 * squares) return false;
    for (size_t h = 0; h < horizon; h++) forecast[h] = mean, spread[h] = sqrt(squares / (count - 2) * (1 + 1 / count));
    return true;
}

mgpt_status mgi_smooth(mgpt_context *context, const double *y, size_t rows, size_t season, size_t horizon,
                       double *forecast, double *spread) {
    enum { READINGS_THAT_SHOW_A_SPREAD = 4 };
    while (rows > 0 && isnan(*y)) y++, rows--;
    size_t gap = 0;
    while (rows > 0 && isnan(y[rows - 1])) gap++, rows--;
    outline series = {y, rows, rows > season ? season : 1, .gap = gap, .is_positive = true};
    const double keep = recent_fading_of(series.season);
    double weight = 0;
    bool moves = false;
    for (size_t t = 0; t < rows; t++) {
        if (isnan(y[t])) continue;
        series.readings++;
        weight = keep * weight + 1;
        series.recent_mean += (y[t] - series.recent_mean) / weight;
        series.is_positive &= y[t] > 0;
        moves |= y[t] != y[0];
    }
    for (size_t h = 0; h < horizon; h++) {
        forecast[h] = moves ? 0 : rows ? y[0] : (double)NAN;
        spread[h] = rows ? 0 : (double)NAN;
    }
    if (moves && !(rows <= season && forecast_mean(&series, horizon, forecast, spread))) {
        double *memory = mgpt_allocate(context, rows + 1 + series.season * (1 + BANKS * ALPHAS), sizeof *memory);
        if (!memory) return MGPT_ERROR_MEMORY;
        smooth(&series, memory, horizon, forecast, spread);
        mgpt_free(memory);
    }
    /* So few readings say nothing of their own spread, and only their size can. */
    for (size_t h = 0; h < horizon && rows > 0 && series.readings < READINGS_THAT_SHOW_A_SPREAD; h++) {
        spread[h] = fmax(spread[h], 0.3 * fabs(y[0]) * sqrt((double)h + 1) / (double)series.readings);
    }
    return MGPT_OK;
}
