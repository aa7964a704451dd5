/* The least squares of both models. Every regression is a ridge, solved by Cholesky's factor. Forecasts are combined by
 * one too: each starts from a prior share, and a ridge on what that mix gets wrong moves the shares. */
#ifndef MINIGPT_SERIES_REGRESSION_H
#define MINIGPT_SERIES_REGRESSION_H

#include <stddef.h>

/* ---- Vectors ---- */

double mgi_dot(const double *a, const double *b, size_t count);
double mgi_mean(const double *values, size_t count);

/* y += scale·x */
static inline void mgi_add_scaled(double *restrict y, double scale, const double *restrict x, size_t count) {
    for (size_t i = 0; i < count; i++) y[i] += scale * x[i];
}

/* ---- Ridge regression ---- */

/* Replaces the lower triangle of A (size, size) by Cholesky's factor F of A + λ·I, so that F·Fᵀ is that matrix. */
void mgi_cholesky(double *matrix, size_t size, double lambda);

/* Replaces b by the w of F·Fᵀ·w = b. */
void mgi_cholesky_solve(const double *factor, size_t size, double *b);

/* The trace of (F·Fᵀ)⁻¹. `column` has room for `size` values. */
double mgi_inverse_trace(const double *factor, size_t size, double *column);

enum { MGI_MAX_REGRESSORS = 40 };

/* A small regression that forgets, and minimises Σ keepᵃᵍᵉ·(y − w·x)² + Σ penaltyᵢ·wᵢ². It is a view of state that
 * starts as zeros. Unlike recursive least squares it carries no inverse, so inputs that lie still cannot blow it up. */
typedef struct mgi_regression {
    size_t size; /* At most MGI_MAX_REGRESSORS. */
    double *weights;
    double *gram;     /* (size, size): the lower triangle of Σ keepᵃᵍᵉ·x·xᵀ */
    double *residual; /* Σ keepᵃᵍᵉ·x·(y − w·x), for the present w. */
    double keep;
    double penalty, penalty_growth; /* penaltyᵢ = penalty + i·penalty_growth */
} mgi_regression;

/* Adds an example to the sums. The weights stay as they are until the next solve. */
void mgi_regression_add(mgi_regression self, const double *x, double y);
void mgi_regression_solve(mgi_regression self);

/* Zeroes what has all but faded, before it becomes denormal and slow. */
void mgi_regression_tidy(mgi_regression self);

/* ---- Combining forecasts ---- */

/* What decides the share s of a correction c to a forecast with errors e: Σ (e − s·c)² is least at Σ e·c / Σ c². */
typedef struct mgi_correction_sums {
    double ee, ec, cc;
} mgi_correction_sums;

static inline void mgi_add_correction(mgi_correction_sums *sums, double e, double c) {
    *sums = (mgi_correction_sums){sums->ee + e * e, sums->ec + e * c, sums->cc + c * c};
}

static inline void mgi_add_sums(mgi_correction_sums *sums, mgi_correction_sums more, double weight) {
    *sums =
        (mgi_correction_sums){sums->ee + weight * more.ee, sums->ec + weight * more.ec, sums->cc + weight * more.cc};
}

static inline double mgi_corrected_error(mgi_correction_sums sums, double share) {
    return sums.ee - 2 * share * sums.ec + share * share * sums.cc;
}

/* That share, within 0 and 1. The ridge draws it towards `prior`, less so with more independent forecasts to judge by.
 */
double mgi_correction_share(mgi_correction_sums sums, double prior, double judges);

/* Weighs the settings of one method, which are too many and too alike for a regression. Turns their costs into shares
 * that add up to 1 and go as exp(−cost). One that costs much more than the cheapest gets none. */
void mgi_share_out(double *costs, size_t count);

#endif
