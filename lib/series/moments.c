#include "series/moments.h"

#include "core/sizes.h"
#include "series/regression.h"

/* The most multiplications that one round of filling in missing targets may cost. */
static const double filling_budget = 2e9;

static mgi_rows origins_of(const mgi_moments *sums, const mgi_strand *strand) {
    mgi_rows origins = mgi_origins(strand, sums->part, sums->least_past, sums->horizon);
    origins.first = origins.end - size_min(origins.end - origins.first, sums->most_windows);
    return origins;
}

/* The row after the last target of these windows. */
static size_t end_of_targets(const mgi_moments *sums, mgi_rows origins) {
    return origins.end > origins.first ? origins.end + sums->horizon - 1 : 0;
}

/* Moving both indices on by one swaps the first window for one past the last, so each diagonal of the sums takes one
 * pass over the rows and then a step for each entry. */
static mgpt_status sum_diagonal(void *user, size_t lag) {
    const mgi_moments *sums = user;
    const size_t context = sums->context;
    const size_t entries = size_min(context, context + sums->horizon - lag);
    double diagonal[MGPT_MAX_SERIES_CONTEXT] = {0};
    for (size_t s = 0; s < sums->strands->count; s++) {
        const mgi_rows origins = origins_of(sums, &sums->strands->items[s]);
        const size_t count = origins.end - origins.first;
        if (count == 0) continue;
        const double *z = sums->strands->items[s].values + origins.first - context;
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

/* A value far into a gap is the target only of windows that lie wholly in it, which teach only that its stand-ins
 * repeat. */
static bool needs_filling(const mgi_moments *sums, const mgi_strand *strand, size_t row, size_t *gap) {
    *gap = strand->believed[row] ? 0 : *gap + 1;
    return *gap > 0 && *gap < sums->context + sums->horizon;
}

double mgi_limit_windows(mgi_moments *sums) {
    for (sums->most_windows = SIZE_MAX;;) {
        double missing = 0, targets = 0;
        size_t most = 0;
        sums->windows = 0;
        for (size_t s = 0; s < sums->strands->count; s++) {
            const mgi_rows origins = origins_of(sums, &sums->strands->items[s]);
            size_t gap = 0;
            for (size_t row = origins.first; row < end_of_targets(sums, origins); row++) {
                missing += needs_filling(sums, &sums->strands->items[s], row, &gap);
                targets++;
            }
            most = size_max(most, origins.end - origins.first);
            sums->windows += (double)(origins.end - origins.first);
        }
        const bool is_cheap = missing * (double)(sums->context * sums->horizon) <= filling_budget;
        if (is_cheap || most < 8 * (sums->context + sums->horizon)) return missing / fmax(targets, 1);
        sums->most_windows = most - most / 2;
    }
}

mgpt_status mgi_sum_windows(mgpt_context *context, mgi_moments *sums) {
    sums->yy = 0;
    for (size_t s = 0; s < sums->strands->count; s++) {
        const mgi_rows origins = origins_of(sums, &sums->strands->items[s]);
        for (size_t h = 0; h < sums->horizon && origins.end > origins.first; h++) {
            const double *y = sums->strands->items[s].values + origins.first + h;
            sums->yy += mgi_dot(y, y, origins.end - origins.first);
        }
    }
    return mgpt_parallel(context, sums->context + sums->horizon, sum_diagonal, sums);
}

void mgi_fill_targets(mgi_moments *sums, const double *weights) {
    const size_t context = sums->context;
    for (size_t s = 0; s < sums->strands->count; s++) {
        const mgi_strand *strand = &sums->strands->items[s];
        const mgi_rows origins = origins_of(sums, strand);
        const double *z = strand->values;
        size_t gap = 0;
        for (size_t row = origins.first; row < end_of_targets(sums, origins); row++) {
            if (!needs_filling(sums, strand, row, &gap)) continue;
            const size_t first_step = row < origins.end ? 0 : row - origins.end + 1;
            for (size_t h = first_step; h < sums->horizon && origins.first + h <= row; h++) {
                const double *x = z + row - h - context;
                const double forecast = mgi_dot(weights + h * context, x, context);
                mgi_add_scaled(sums->xy + h * context, forecast - z[row], x, context);
                sums->yy += forecast * forecast - z[row] * z[row];
            }
        }
    }
}
