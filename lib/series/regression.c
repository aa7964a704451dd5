#include "series/regression.h"

#include <math.h>

double mgi_dot(const double *a, const double *b, size_t count) {
    /* Sums that do not wait for each other. */
    enum { LANES = 8 };
    double sums[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) sums[lane] += a[i + lane] * b[i + lane];
    }
    double sum = 0;
    for (; i < count; i++) sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++) sum += sums[lane];
    return sum;
}

/* One sweep of coordinate descent for each example. Unlike recursive least squares it inverts nothing, so inputs that
 * stay constant for long cannot blow it up. */
void mgi_regression_learn(mgi_regression self, const double *x, double y) {
    const double error = y - mgi_dot(self.weights, x, self.size);
    for (size_t i = 0; i < self.size; i++) self.residual[i] = self.keep * self.residual[i] + error * x[i];
    for (size_t i = 0; i < self.size; i++) {
        double *restrict row = self.gram + i * self.size;
        for (size_t j = 0; j < self.size; j++) row[j] = self.keep * row[j] + x[i] * x[j];
        const double penalty = self.penalty + (double)i * self.penalty_growth;
        const double step = (self.residual[i] - penalty * self.weights[i]) / (row[i] + penalty);
        self.weights[i] += step;
        mgi_add_scaled(self.residual, -step, row, self.size);
    }
}

static void tidy(double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fabs(values[i]) < 1e-60) values[i] = 0;
    }
}

void mgi_regression_tidy(mgi_regression self) {
    tidy(self.weights, self.size);
    tidy(self.residual, self.size);
    tidy(self.gram, self.size * self.size);
}
