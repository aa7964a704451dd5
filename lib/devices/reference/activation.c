/* Activations. x is (rows, width), and so is y; a gated one takes an x that is twice as wide. */
#include "devices/reference/reference.h"

/* GELU(x) = x·(1 + tanh u) / 2, with u = √(2/π)·(x + CUBIC·x³). */
static const double ROOT_2_OVER_PI = 0.7978845608028654, CUBIC = 0.044715;

static double gelu_tanh(double x) { return tanh(ROOT_2_OVER_PI * (x + CUBIC * x * x * x)); }

/* The exact GELU is x·Φ(x), where Φ is the normal distribution function, and Φ′ is its density. */
static double normal_cdf(double x) { return erfc(-x / sqrt(2)) / 2; }
static double normal_density(double x) { return ROOT_2_OVER_PI / 2 * exp(-x * x / 2); }

/* f(x) */
static double value(mgpt_activation f, double x) {
    switch (f) {
    case MGPT_IDENTITY: break;
    case MGPT_TANH: return tanh(x);
    case MGPT_SIGMOID: return sigmoid(x);
    case MGPT_RELU: return x < 0 ? 0 : x;
    case MGPT_RELU_SQUARED: return x < 0 ? 0 : x * x;
    case MGPT_GELU:
    case MGPT_GEGLU: return x * (1 + gelu_tanh(x)) / 2;
    case MGPT_GELU_ERF: return x * normal_cdf(x);
    case MGPT_SWISH:
    case MGPT_SWIGLU: return x * sigmoid(x);
    }
    return x;
}

/* f′(x) */
static double slope(mgpt_activation f, double x) {
    switch (f) {
    case MGPT_IDENTITY: break;
    case MGPT_TANH: return 1 - tanh(x) * tanh(x);
    case MGPT_SIGMOID: return sigmoid(x) * (1 - sigmoid(x));
    case MGPT_RELU: return x > 0 ? 1 : 0;
    case MGPT_RELU_SQUARED: return x < 0 ? 0 : 2 * x;
    case MGPT_GELU_ERF: return normal_cdf(x) + x * normal_density(x);
    case MGPT_GELU:
    case MGPT_GEGLU: {
        const double t = gelu_tanh(x), du_dx = ROOT_2_OVER_PI * (1 + 3 * CUBIC * x * x);
        return (1 + t) / 2 + x * (1 - t * t) * du_dx / 2;
    }
    case MGPT_SWISH:
    case MGPT_SWIGLU: return sigmoid(x) + x * sigmoid(x) * (1 - sigmoid(x));
    }
    return 1;
}

/* y = f(x) or, gated, y = f(left half of x) ⊙ right half. */
mgpt_status mgi_reference_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    (void)queue;
    const bool gated = x.cols != y.cols;
    for (size_t row = 0; row < y.rows; row++)
        for (size_t i = 0; i < y.cols; i++)
            set(y, row, i, value(f, get(x, row, i)) * (gated ? get(x, row, y.cols + i) : 1));
    return MGPT_OK;
}

/* Forward: y = f(left)·right, where right is 1 with no gate. So dleft = dy·f′(left)·right, and dright = dy·f(left). */
mgpt_status mgi_reference_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                            mgpt_tensor dx) {
    (void)queue;
    const bool gated = x.cols != dy.cols;
    for (size_t row = 0; row < dy.rows; row++) {
        for (size_t i = 0; i < dy.cols; i++) {
            const double left = get(x, row, i), right = gated ? get(x, row, dy.cols + i) : 1;
            if (gated) set(dx, row, dy.cols + i, get(dy, row, i) * value(f, left));
            set(dx, row, i, get(dy, row, i) * slope(f, left) * right);
        }
    }
    return MGPT_OK;
}
