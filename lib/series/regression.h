/* Ridge regression that learns on-line and forgets: w tracks the minimum of Σ keepᵃᵍᵉ·(y − w·x)² + Σ penaltyᵢ·wᵢ². */
#ifndef MINIGPT_SERIES_REGRESSION_H
#define MINIGPT_SERIES_REGRESSION_H

#include <stddef.h>

/* A view of state that starts as zeros. */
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
