/* The least squares that both models use: ridge regression, at once or on-line, and the weighing of forecasts. */
#ifndef MINIGPT_SERIES_REGRESSION_H
#define MINIGPT_SERIES_REGRESSION_H

#include <stddef.h>

/* Replaces the lower triangle of A (size, size) by Cholesky's factor F of A + λ·I, so that F·Fᵀ is that matrix. */
void mgi_cholesky(double *matrix, size_t size, double lambda);

/* Replaces b by the w of F·Fᵀ·w = b. */
void mgi_cholesky_solve(const double *factor, size_t size, double *b);

/* The trace of (F·Fᵀ)⁻¹. `column` has room for `size` values. */
double mgi_inverse_trace(const double *factor, size_t size, double *column);

/* Turns the costs of some forecasts into their shares, which add up to 1 and go as exp(−cost). One that costs much more
 * than the cheapest gets none. */
void mgi_share_out(double *costs, size_t count);

/* What decides the share s of a correction c to a forecast whose errors are e: Σ (e − s·c)² is least at Σ e·c / Σ c².
 */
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

/* That share, within 0 and 1. It is drawn towards `prior` as a ridge would draw it, less so with more independent
 * forecasts to judge by. */
double mgi_correction_share(mgi_correction_sums sums, double prior, double judges);

static inline double mgi_corrected_error(mgi_correction_sums sums, double share) {
    return sums.ee - 2 * share * sums.ec + share * share * sums.cc;
}

/* Ridge regression that learns on-line and forgets: w tracks the minimum of Σ keepᵃᵍᵉ·(y − w·x)² + Σ penaltyᵢ·wᵢ².
 * It is a view of state that starts as zeros. */
typedef struct mgi_regression {
    size_t size;
    double *weights;
    double *gram;     /* (size, size): Σ keepᵃᵍᵉ·x·xᵀ */
    double *residual; /* Σ keepᵃᵍᵉ·x·(y − w·x), for the present w. */
    double keep;
    double penalty, penalty_growth; /* penaltyᵢ = penalty + i·penalty_growth */
} mgi_regression;

void mgi_regression_learn(mgi_regression self, const double *x, double y);

/* Zeroes what has all but faded, before it becomes denormal and slow. */
void mgi_regression_tidy(mgi_regression self);

double mgi_dot(const double *a, const double *b, size_t count);

/* y += scale·x */
static inline void mgi_add_scaled(double *restrict y, double scale, const double *restrict x, size_t count) {
    for (size_t i = 0; i < count; i++) y[i] += scale * x[i];
}

#endif
