/* LayerNorm, and RMSNorm, which takes the mean as 0. x and y are (rows, width). Each group of n columns is normalised
 * by itself, and the forward pass leaves its mean and 1/deviation in `statistics`. */
#include "devices/reference/reference.h"

/* x̂ = (x − mean) / deviation */
static double normalised(const mgpt_normalization *norm, size_t row, size_t i) {
    const size_t group = i / (norm->x.cols / norm->groups);
    return (get(norm->x, row, i) - get(norm->statistics, row, 2 * group)) * get(norm->statistics, row, 2 * group + 1);
}

/* A gain or a bias that the groups share is as wide as one of them, and repeats. */
static double gain(const mgpt_normalization *norm, size_t i) {
    return mgpt_present(norm->gain) ? norm->gain_offset + get(norm->gain, 0, i % norm->gain.cols) : 1;
}
static double bias(const mgpt_normalization *norm, size_t i) {
    return mgpt_present(norm->bias) ? get(norm->bias, 0, i % norm->bias.cols) : 0;
}

/* y = x̂·gain + bias */
mgpt_status mgi_reference_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    (void)queue;
    const size_t n = y.cols / norm->groups;
    for (size_t row = 0; row < y.rows; row++) {
        for (size_t group = 0; group < norm->groups; group++) {
            const size_t first = group * n, end = first + n;
            double sum = 0, squares = 0;
            for (size_t i = first; i < end; i++) sum += get(norm->x, row, i);
            const double mean = norm->centred ? sum / (double)n : 0;
            for (size_t i = first; i < end; i++) squares += pow(get(norm->x, row, i) - mean, 2);
            set(norm->statistics, row, 2 * group, mean);
            set(norm->statistics, row, 2 * group + 1, 1 / sqrt(squares / (double)n + norm->epsilon));
            for (size_t i = first; i < end; i++)
                set(y, row, i, normalised(norm, row, i) * gain(norm, i) + bias(norm, i));
        }
    }
    return MGPT_OK;
}

/* Forward: y = x̂·gain + bias, so the gradient of x̂ is g = dy·gain. Each x moves its own x̂, and through the mean and
 * the deviation it moves every other, which gives three terms:  dx = (g − mean(g) − x̂·mean(g·x̂)) / deviation. */
mgpt_status mgi_reference_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                             mgpt_tensor dx) {
    (void)queue;
    const size_t n = dy.cols / norm->groups;
    for (size_t row = 0; row < dy.rows; row++) {
        for (size_t group = 0; group < norm->groups; group++) {
            const size_t first = group * n, end = first + n;
            double mean_g = 0, mean_gx = 0;
            for (size_t i = first; i < end; i++) {
                const double g = get(dy, row, i) * gain(norm, i);
                if (norm->centred) mean_g += g / (double)n;
                mean_gx += g * normalised(norm, row, i) / (double)n;
            }
            const double over_deviation = get(norm->statistics, row, 2 * group + 1);
            for (size_t i = first; i < end; i++) {
                const double g = get(dy, row, i) * gain(norm, i);
                set(dx, row, i, (g - mean_g - normalised(norm, row, i) * mean_gx) * over_deviation);
            }
        }
    }
    return MGPT_OK;
}

/* Forward: y = x̂·gain + bias, with one gain for all rows. So dgain += Σ_rows dy·x̂. */
mgpt_status mgi_reference_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                            mgpt_tensor dgain) {
    (void)queue;
    for (size_t row = 0; row < dy.rows; row++)
        for (size_t i = 0; i < dy.cols; i++) add(dgain, 0, i, get(dy, row, i) * normalised(norm, row, i));
    return MGPT_OK;
}
