/* Adam with decoupled weight decay (Loshchilov and Hutter, 2019). */
#include <minigpt/optimizer.h>

#include <math.h>

enum { MEAN, SQUARE, MOMENTS };

/* The moments start at 0, so after t steps they are too small by the factors 1 − βᵗ. Both corrections fold into the
 * rate and epsilon:  rate·(m / c₁) / (√(v / c₂) + ε)  =  (rate·√c₂ / c₁)·m / (√v + ε·√c₂). */
static mgpt_status update(void *state, mgpt_queue *queue, const mgpt_update *step) {
    (void)state;
    const mgpt_optimizer_options *options = step->options;
    const double root = sqrt(step->corrections[SQUARE]);
    return mgpt_apply_adam(queue, &(mgpt_adam_update){.weight = step->weight,
                                                      .gradient = step->gradient,
                                                      .mean = step->moments[MEAN],
                                                      .square = step->moments[SQUARE],
                                                      .gradient_scale = step->gradient_scale,
                                                      .beta1 = options->beta1,
                                                      .beta2 = options->beta2,
                                                      .epsilon = fmax(options->epsilon * root, 1e-30),
                                                      .rate = step->rate * root / step->corrections[MEAN],
                                                      .keep = 1 - step->rate * step->weight_decay});
}

const mgpt_optimizer_type *mgpt_adam(void) {
    static const mgpt_optimizer_type type = {
        .size = sizeof type, .name = "adam", .moments = MOMENTS, .update = update, .clears_gradient = true};
    return &type;
}
