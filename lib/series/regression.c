#include "series/regression.h"

#include <math.h>
#include <string.h>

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

double mgi_mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum / (double)count;
}

/* Replaces b by the x of F·x = b, for a lower triangular F whose rows are `stride` apart. */
static void solve_lower(const double *factor, size_t stride, size_t size, double *b) {
    for (size_t i = 0; i < size; i++) b[i] = (b[i] - mgi_dot(factor + i * stride, b, i)) / factor[i * stride + i];
}

/* Row i of F solves the triangle above it against row i of A. */
void mgi_cholesky(double *matrix, size_t size, double lambda) {
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size;
        solve_lower(matrix, size, i, row);
        row[i] = sqrt(fmax(row[i] - mgi_dot(row, row, i), 0) + lambda);
    }
}

void mgi_cholesky_solve(const double *factor, size_t size, double *b) {
    solve_lower(factor, size, size, b);
    for (size_t i = size; i-- > 0;) {
        b[i] /= factor[i * size + i];
        mgi_add_scaled(b, -b[i], factor + i * size, i);
    }
}

/* It is the sum of the squares of F⁻¹, whose column j is zero above row j. */
double mgi_inverse_trace(const double *factor, size_t size, double *column) {
    double trace = 0;
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i < size - j; i++) column[i] = i == 0;
        solve_lower(factor + j * size + j, size, size - j, column);
        trace += mgi_dot(column, column, size - j);
    }
    return trace;
}

void mgi_regression_add(mgi_regression self, const double *x, double y) {
    const double error = y - mgi_dot(self.weights, x, self.size);
    for (size_t i = 0; i < self.size; i++) {
        double *restrict row = self.gram + i * self.size;
        for (size_t j = 0; j <= i; j++) row[j] = self.keep * row[j] + x[i] * x[j];
        self.residual[i] = self.keep * self.residual[i] + error * x[i];
    }
}

static double penalty_of(mgi_regression self, size_t i) { return self.penalty + (double)i * self.penalty_growth; }

/* With P the diagonal of the penalties, the best weights have residual = P·w. So (gram + P)·step = residual − P·w. */
void mgi_regression_solve(mgi_regression self) {
    double factor[MGI_MAX_REGRESSORS * MGI_MAX_REGRESSORS], step[MGI_MAX_REGRESSORS];
    memcpy(factor, self.gram, self.size * self.size * sizeof *factor);
    for (size_t i = 0; i < self.size; i++) {
        factor[i * self.size + i] += penalty_of(self, i) - self.penalty;
        step[i] = self.residual[i] - penalty_of(self, i) * self.weights[i];
    }
    mgi_cholesky(factor, self.size, self.penalty);
    mgi_cholesky_solve(factor, self.size, step);
    for (size_t i = 0; i < self.size; i++) {
        self.weights[i] += step[i];
        self.residual[i] = penalty_of(self, i) * self.weights[i];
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

/* Each judge is one example, whose input is 1 and whose target is the way from the prior to the best share. */
double mgi_correction_share(mgi_correction_sums sums, double prior, double judges) {
    /* So many judges have as much say as the prior. */
    const double even_say = 10;
    if (sums.cc <= 0) return prior;
    double weight = 0, residual = judges * (fmin(fmax(sums.ec / sums.cc, 0), 1) - prior);
    mgi_regression_solve((mgi_regression){1, &weight, &judges, &residual, .penalty = even_say});
    return prior + weight;
}

void mgi_share_out(double *costs, size_t count) {
    const double negligible = 6;
    double least = INFINITY, total = 0;
    for (size_t i = 0; i < count; i++) least = fmin(least, costs[i]);
    for (size_t i = 0; i < count; i++) total += costs[i] = costs[i] - least < negligible ? exp(least - costs[i]) : 0;
    for (size_t i = 0; i < count; i++) costs[i] /= total;
}
