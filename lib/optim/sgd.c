/* Gradient descent with momentum. */
#include <minigpt/optimizer.h>

static void fill_defaults(mgpt_optimizer_options *options) {
    if (options->learning_rate == 0) options->learning_rate = 0.01;
}

/* velocity = momentum·velocity + g, and weight = (1 − rate·decay)·weight − rate·velocity. */
static mgpt_status update(void *state, mgpt_queue *queue, const mgpt_update *step) {
    (void)state;
    const mgpt_tensor velocity = step->moments[0];
    MGPT_TRY(mgpt_combine(queue, step->options->momentum, velocity, step->gradient_scale, step->gradient, velocity));
    return mgpt_combine(queue, 1 - step->rate * step->weight_decay, step->weight, -step->rate, velocity, step->weight);
}

const mgpt_optimizer_type *mgpt_sgd(void) {
    static const mgpt_optimizer_type type = {
        .size = sizeof type, .name = "sgd", .moments = 1, .fill_defaults = fill_defaults, .update = update};
    return &type;
}
