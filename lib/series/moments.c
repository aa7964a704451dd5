#include "series/moments.h"

#include "core/sizes.h"
#include "series/regression.h"

/* In multiplications: the most that one round of filling in missing targets may cost. */
static const double filling_budget = 2e9;

/* Moving both indices on by one swaps the first window for one past the last, so each diagonal of the sums takes one
 * pass over the rows and then a step for each entry. */
static mgpt_status sum_diagonal(void *user, size_t lag) {
    const mgi_moments *sums = user;
    const size_t context = sums->context;
    const size_t count = sums->end - sums->first;
    const size_t entries = size_min(context, context + sums->horizon - lag);
    const mgi_scaled *series = sums->series;
    double diagonal[MGPT_MAX_SERIES_CONTEXT] = {0};
    for (size_t c = 0; c < series->channels; c++) {
        const double *z = series->values + c * series->rows + sums->first - context;
        double sum = mgi_dot(z, z + lag, count);
        for (size_t i = 0; i < entries; i++) {
            if (i > 0) sum += z[count + i - 1] * z[count + i - 1 + lag] - z[i - 1] * z[i - 1 + lag];
            diagonal[i] += sum;
        }
    }
    for (size_t i = 0, j = lag; i < entries; i++, j++) {
        if (j < context) {
            sums->xx[i * context + j] = sums->xx[j * context + i] = diagonal[i];
        } else {
            sums->xy[(j - context) * context + i] = diagonal[i];
        }
    }
    return MGPT_OK;
}

/* A value far into a gap is the target only of windows that lie wholly in it, and those teach nothing. */
static bool needs_filling(const mgi_moments *sums, size_t channel, size_t row, size_t *gap) {
    *gap = sums->series->believed[channel * sums->series->rows + row] ? 0 : *gap + 1;
    return *gap > 0 && *gap < sums->context + sums->horizon;
}

double mgi_limit_windows(mgi_moments *sums) {
    const size_t channels = sums->series->channels;
    const size_t least = 4 * (sums->context + sums->horizon);
    for (;;) {
        double missing = 0;
        for (size_t c = 0; c < channels; c++) {
            size_t gap = 0;
            for (size_t row = sums->first; row < sums->end + sums->horizon - 1; row++) {
                missing += needs_filling(sums, c, row, &gap);
            }
        }
        const size_t count = sums->end - sums->first;
        if (missing * (double)(sums->context * sums->horizon) <= filling_budget || count < 2 * least) {
            return missing / (double)((count + sums->horizon - 1) * channels);
        }
        sums->first += count / 2;
    }
}

mgpt_status mgi_sum_windows(mgpt_context *context, mgi_moments *sums) {
    const mgi_scaled *series = sums->series;
    sums->yy = 0;
    for (size_t c = 0; c < series->channels; c++) {
        for (size_t h = 0; h < sums->horizon; h++) {
            const double *y = series->values + c * series->rows + sums->first + h;
            sums->yy += mgi_dot(y, y, sums->end - sums->first);
        }
    }
    return mgpt_parallel(context, sums->context + sums->horizon, sum_diagonal, sums);
}

void mgi_fill_targets(mgi_moments *sums, const double *weights) {
    const size_t context = sums->context;
    for (size_t c = 0; c < sums->series->channels; c++) {
        const double *z = sums->series->values + c * sums->series->rows;
        size_t gap = 0;
        for (size_t row = sums->first; row < sums->end + sums->horizon - 1; row++) {
            if (!needs_filling(sums, c, row, &gap)) continue;
            for (size_t h = row < sums->end ? 0 : row - sums->end + 1; h < sums->horizon && sums->first + h <= row;
                 h++) {
                const double *x = z + row - h - context;
                const double forecast = mgi_dot(weights + h * context, x, context);
                mgi_add_scaled(sums->xy + h * context, forecast - z[row], x, context);
                sums->yy += forecast * forecast - z[row] * z[row];
            }
        }
    }
}
