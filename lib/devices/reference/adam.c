/* Adam's update. lib/optim/adam.c folds the bias corrections into `rate` and `epsilon`, and weight decay into `keep`.
 */
#include "devices/reference/reference.h"

/* Each weight moves by the running mean of its gradient, divided by the root of the running mean of its square. */
mgpt_status mgi_reference_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update) {
    (void)queue;
    for (size_t row = 0; row < update->weight.rows; row++) {
        for (size_t i = 0; i < update->weight.cols; i++) {
            const double g = update->gradient_scale * get(update->gradient, row, i);
            const double mean = update->beta1 * get(update->mean, row, i) + (1 - update->beta1) * g;
            const double square = update->beta2 * get(update->square, row, i) + (1 - update->beta2) * g * g;
            const double step = update->rate * mean / (sqrt(square) + update->epsilon);
            set(update->weight, row, i, update->keep * get(update->weight, row, i) - step);
            set(update->mean, row, i, mean);
            set(update->square, row, i, square);
            set(update->gradient, row, i, 0);
        }
    }
    return MGPT_OK;
}
