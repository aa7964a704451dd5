/* The losses, each with its gradient. y and dy are (rows, outputs), and `losses` is (rows, 1). */
#include "devices/reference/reference.h"

/* With p = softmax(y), the loss is −log p[target], and dy = p − onehot(target). Taking away the largest logit changes
 * no p, and keeps exp from overflowing. */
static double cross_entropy(mgpt_tensor y, size_t row, size_t target, mgpt_tensor dy) {
    const bool is_scored = target < y.cols;
    double largest = -INFINITY, total = 0;
    for (size_t i = 0; i < y.cols; i++) largest = fmax(largest, get(y, row, i));
    for (size_t i = 0; i < y.cols; i++) total += exp(get(y, row, i) - largest);
    const double loss = is_scored ? largest - get(y, row, target) + log(total) : 0;
    for (size_t i = 0; i < y.cols && mgpt_present(dy); i++) {
        const double p = exp(get(y, row, i) - largest) / total;
        set(dy, row, i, is_scored ? p - (i == target) : 0);
    }
    return loss;
}

/* The loss of one output, and its derivative. */
typedef struct term {
    double loss, slope;
} term;

static term term_of(mgpt_loss loss, double y, double target) {
    const double error = y - target;
    if (isnan(target)) return (term){0, 0};
    if (loss == MGPT_MSE) return (term){error * error, 2 * error};
    if (loss == MGPT_MAE) return (term){fabs(error), (error > 0) - (error < 0)};
    /* −target·log σ(y) − (1 − target)·log(1 − σ(y)), in a form that cannot overflow. */
    return (term){fmax(y, 0) - y * target + log1p(exp(-fabs(y))), sigmoid(y) - target};
}

static double sum_of_terms(mgpt_loss loss, mgpt_tensor y, size_t row, mgpt_tensor targets, mgpt_tensor dy) {
    double sum = 0;
    for (size_t i = 0; i < y.cols; i++) {
        const term one = term_of(loss, get(y, row, i), get(targets, row, i));
        sum += one.loss;
        if (mgpt_present(dy)) set(dy, row, i, one.slope);
    }
    return sum;
}

mgpt_status mgi_reference_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets,
                                mgpt_tensor losses, mgpt_tensor dy) {
    (void)queue;
    for (size_t row = 0; row < y.rows; row++) {
        set(losses, row, 0,
            loss == MGPT_CROSS_ENTROPY ? cross_entropy(y, row, get_id(targets, row, 0), dy)
                                       : sum_of_terms(loss, y, row, targets, dy));
    }
    return MGPT_OK;
}
