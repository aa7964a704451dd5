#include "series/season.h"

#include "core/sizes.h"

/* The mean absolute change over `lag` rows, less the trend's, in the last rows before a strand's test rows. */
static double change_over(const mgi_strand *strand, size_t lag, double *count) {
    enum { ROWS = 2000 };
    const size_t end = strand->split.train + strand->split.validation, first = end - size_min(end, ROWS) + lag;
    double mean = 0, sum = 0, own = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t row = first; row < end && strand->scale.deviation > 0; row++) {
            const double change = mgi_strand_reading(strand, row) - mgi_strand_reading(strand, row - lag);
            if (isnan(change)) continue;
            /* The limit keeps a fault from deciding. */
            const double scaled = mgi_clamp(change / strand->scale.deviation, -6, 6);
            if (pass == 0) mean += (scaled - mean) / ++own;
            if (pass == 1) sum += fabs(scaled - mean);
        }
    }
    *count += own;
    return sum;
}

/* Changes grow with the lag in a random walk, and stay as they are in noise. Only a season makes them dip. */
size_t mgi_find_season(const mgi_strands *strands) {
    enum { LONGEST = 400, STRANDS = 32 };
    const size_t used = size_min(strands->count, STRANDS);
    size_t rows = 0, best = 1;
    for (size_t i = 0; i < used; i++) {
        const mgpt_split split = strands->items[i * (strands->count / used)].split;
        rows = size_max(rows, split.train + split.validation);
    }
    double dips[LONGEST + 1] = {1, 1}, total = 0;
    for (size_t lag = 1; lag <= LONGEST && 5 * lag <= 2 * rows; lag++) {
        double change = 0, count = 0;
        for (size_t i = 0; i < used; i++)
            change += change_over(&strands->items[i * (strands->count / used)], lag, &count);
        if (count == 0) break;
        if (lag > 1) dips[lag] = total > 0 ? change / count / (total / (double)(lag - 1)) : 1;
        total += change / count;
        if (dips[lag] < dips[best] && dips[lag] < fmin(exp(-3 / sqrt(count)), 0.9)) best = lag;
    }
    /* Two or three seasons dip as far as one. */
    for (size_t lag = 2; lag < best; lag++) {
        if (best % lag == 0 && 1 - dips[lag] > 0.7 * (1 - dips[best])) return lag;
    }
    return best;
}
