/* Temperature scaling (Guo et al., 2017): one number divides all the logits, so that a class that is given 0.8 is right
 * about eight times in ten. It changes no prediction. */
#include "train/labelled/predictor.h"

#include <math.h>

enum { MOST_ITERATIONS = 12 };

/* The sharpness, which is 1 / temperature, stays within these bounds. */
static const double least_sharpness = 0.1, most_sharpness = 4;
/* A few rows give a noisy estimate, so a prior draws the sharpness towards 1. This is the prior's 1 / variance. */
static const double prior_precision = 16;

static size_t largest_of(const float *logits, size_t classes) {
    size_t largest = 0;
    for (size_t i = 1; i < classes; i++) largest = logits[i] > logits[largest] ? i : largest;
    return largest;
}

size_t mgi_calibrated_softmax(const float *logits, size_t classes, double temperature, float *probabilities) {
    const size_t likeliest = largest_of(logits, classes);
    const double top = logits[likeliest];
    double sum = 0;
    for (size_t i = 0; i < classes; i++) sum += probabilities[i] = (float)exp((logits[i] - top) / temperature);
    for (size_t i = 0; i < classes; i++) probabilities[i] = (float)(probabilities[i] / sum);
    return likeliest;
}

/* The mean loss at a sharpness s, and the first two derivatives of the summed loss by s. With z the logits and p their
 * softmax, a row's loss is log Σ exp(s·z) − s·z[target], its slope is E_p[z] − z[target], and its curvature is
 * Var_p[z]. */
typedef struct curve {
    double loss, slope, curvature;
} curve;

static curve curve_at(double sharpness, const float *logits, const int32_t *targets, size_t rows, size_t classes) {
    /* A few rows that are all right would drive the sharpness up for ever. So, as in Platt scaling, the slope takes
     * each label to be wrong with a small probability, as if there were one more row and it were a mistake. */
    const double doubt = 1 / ((double)rows + 2);
    curve total = {.slope = prior_precision * (sharpness - 1), .curvature = prior_precision};
    for (const float *z = logits; z < logits + rows * classes; z += classes, targets++) {
        const double top = z[largest_of(z, classes)], right = z[*targets] - top;
        double sum = 0, first = 0, second = 0, rival = -INFINITY;
        for (size_t i = 0; i < classes; i++) {
            const double logit = z[i] - top, weight = expf((float)(sharpness * logit));
            sum += weight;
            first += weight * logit;
            second += weight * logit * logit;
            if (i != (size_t)*targets && logit > rival) rival = logit;
        }
        total.loss += (log(sum) - sharpness * right) / (double)rows;
        total.slope += first / sum - ((1 - doubt) * right + doubt * rival);
        total.curvature += second / sum - first * first / (sum * sum);
    }
    return total;
}

double mgi_fit_temperature(const float *logits, const int32_t *targets, size_t rows, size_t classes, double *loss) {
    /* The loss is convex in the sharpness. Newton's method finds its lowest point, within a factor of 2 at a time. */
    double sharpness = 1;
    curve here = curve_at(sharpness, logits, targets, rows, classes);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        const double newton = sharpness - here.slope / here.curvature;
        const double next =
            fmin(fmax(newton, fmax(sharpness / 2, least_sharpness)), fmin(2 * sharpness, most_sharpness));
        if (fabs(next - sharpness) < 0.002 * sharpness) break;
        sharpness = next;
        here = curve_at(sharpness, logits, targets, rows, classes);
    }
    *loss = here.loss;
    return 1 / sharpness;
}
