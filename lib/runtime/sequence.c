/* A sequence: each part's output is the next one's input, and gradients flow the other way. Every model is one, so the
 * forward chain and the chain rule are written here, and nowhere else. */
#include "runtime/run.h"

#include <minigpt/sequence.h>

/* ---- What lies between the parts ---- */

typedef enum between { VALUE, GRADIENT } between; /* The input of a part, and the gradient of that input. */

/* Whether each has a slot of its own. Otherwise two slots take turns: values where no backward pass needs them, and
 * the root's gradients where mgpt_backward finishes with one part before it starts on the next. */
static bool keeps_all(const mgpt_layer *layer, const mgpt_plan *plan, between what) {
    return what == VALUE ? mgpt_plan_trains(plan) : layer->parent || plan->options.mode != MGPT_TRAIN;
}

static size_t slot_before(const mgpt_layer *layer, const mgpt_plan *plan, between what, size_t index) {
    return 2 * (keeps_all(layer, plan, what) ? index - 1 : (index - 1) % 2) + what;
}

static mgpt_status plan_between(const mgpt_layer *layer, mgpt_plan *plan, between what, mgpt_lifetime lifetime) {
    const size_t count = mgpt_part_count(layer);
    const bool takes_turns = !keeps_all(layer, plan, what);
    for (size_t i = 1; i < (takes_turns ? size_min(count, 3) : count); i++) {
        size_t width = mgpt_part(layer, i)->input.width;
        for (size_t later = i + 2; takes_turns && later < count; later += 2)
            width = size_max(width, mgpt_part(layer, later)->input.width);
        MGPT_TRY(mgpt_plan_slot(plan, layer, slot_before(layer, plan, what, i), width, lifetime));
    }
    return MGPT_OK;
}

static mgpt_tensor before(const mgpt_layer *layer, const mgpt_run *run, between what, size_t index) {
    const mgpt_layer *part = mgpt_part(layer, index);
    const mgpt_tensor slot = mgpt_slot(run, layer, slot_before(layer, run->plan, what, index));
    /* Without pooling, a last part that takes fewer rows picks them from all of the batch's. */
    const size_t rows = layer->parent || run->model->pooling ? layer_rows(run, part) : run->rows;
    return mgpt_present(slot) ? mgpt_carve(slot, 0, rows, part->input.width) : slot;
}

/* A model's backward pass may end early, at parts that are all frozen. */
static bool needs_gradient(const mgpt_layer *layer, const mgpt_run *run, size_t index) {
    if (keeps_all(layer, run->plan, GRADIENT) || run->plan->options.input_gradient) return true;
    return run->gradients.starts[mgpt_part(layer, index)->first_parameter] > 0;
}

/* Whether nothing has overwritten it since the pass. A layer's own methods see it as the pass goes. */
static bool is_kept(const mgpt_layer *layer, const mgpt_run *run, between what, size_t index) {
    if (layer->model != run->model || run->stage == NO_PASS || index == 0 || index >= mgpt_part_count(layer))
        return false;
    if (run->active) return true;
    if (run->lengths && mgpt_part(layer, index) == run->plan->last_only_part) return false; /* Its rows have moved. */
    if (what == GRADIENT) return run->plan->options.mode == MGPT_TRAIN_BY_METHOD && run->stage >= HIDDEN_GRADIENT_DONE;
    return mgpt_run_trains(run) || (!layer->parent && index + 2 >= mgpt_part_count(layer));
}

mgpt_tensor mgpt_sequence_value(const mgpt_layer *layer, const mgpt_run *run, size_t index) {
    if (is_kept(layer, run, VALUE, index)) return before(layer, run, VALUE, index);
    mgpt_set_error("the run has not kept the input of part %zu; only a run that trains keeps every part's", index);
    return mgpt_absent();
}

mgpt_tensor mgpt_sequence_gradient(const mgpt_layer *layer, const mgpt_run *run, size_t index) {
    if (is_kept(layer, run, GRADIENT, index)) return before(layer, run, GRADIENT, index);
    mgpt_set_error("the run has not kept the gradient of part %zu; that takes a backward pass in MGPT_TRAIN_BY_METHOD",
                   index);
    return mgpt_absent();
}

mgpt_tensor mgi_head_input(const mgpt_run *run) {
    return before(run->model->root, run, VALUE, mgpt_part_count(run->model->root) - 1);
}

mgpt_tensor mgi_head_input_gradient(const mgpt_run *run) {
    const mgpt_layer *root = run->model->root;
    const size_t head = mgpt_part_count(root) - 1;
    return needs_gradient(root, run, head) ? before(root, run, GRADIENT, head) : mgpt_absent();
}

/* ---- The methods ---- */

mgpt_status mgpt_sequence_declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_REQUIRE(mgpt_part_count(layer) > 0, "the sequence is empty; add a layer to it");
    *output = input;
    for (size_t i = 0; i < mgpt_part_count(layer); i++)
        MGPT_TRY(mgpt_declare_part(mgpt_part(layer, i), *output, output));
    return MGPT_OK;
}

mgpt_status mgpt_sequence_plan(const mgpt_layer *layer, mgpt_plan *plan) {
    MGPT_TRY(plan_between(layer, plan, VALUE, MGPT_FOR_BACKWARD));
    MGPT_TRY(plan_between(layer, plan, GRADIENT, MGPT_FOR_DELTA));
    for (size_t i = 0; i < mgpt_part_count(layer); i++) MGPT_TRY(mgpt_plan_part(plan, mgpt_part(layer, i)));
    return MGPT_OK;
}

/* y = partₙ(… part₂(part₁(x))) */
mgpt_status mgpt_sequence_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    for (size_t i = 0, count = mgpt_part_count(layer); i < count; i++) {
        const mgpt_layer *part = mgpt_part(layer, i);
        const mgpt_tensor output = i + 1 < count ? before(layer, run, VALUE, i + 1) : y;
        if (part == run->plan->chunked_head) break; /* It runs later, with the loss, in head.c. */
        if (part == run->plan->last_only_part) MGPT_TRY(mgi_keep_last_rows(run, &x));
        MGPT_TRY(mgpt_layer_forward(part, run, x, output));
        x = output;
    }
    return MGPT_OK;
}

enum { HIDDEN_GRADIENT = 1, DELTA_WEIGHTS = 2 };

/* The chain rule: one part's dx is the dy of the part before it. `methods` says which to call on each part. */
static mgpt_status chain_rule(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy, mgpt_tensor dx,
                              unsigned methods, const mgi_backward_hook *hook) {
    for (size_t i = mgpt_part_count(layer); i-- > 0;) {
        const mgpt_layer *part = mgpt_part(layer, i);
        const bool is_final = i == 0 || !needs_gradient(layer, run, i);
        const mgpt_tensor input = i > 0 ? before(layer, run, VALUE, i) : x;
        const mgpt_tensor dinput = !is_final ? before(layer, run, GRADIENT, i) : i == 0 ? dx : mgpt_absent();
        const unsigned due = part == run->plan->chunked_head ? 0 : methods; /* Such a head has written its dinput. */
        if (due & HIDDEN_GRADIENT) MGPT_TRY(mgpt_layer_calc_hidden_gradient(part, run, input, dy, dinput));
        if (due & DELTA_WEIGHTS) MGPT_TRY(mgpt_layer_calc_delta_weights(part, run, input, dy));
        if (hook) MGPT_TRY(hook->part_is_done(hook->user, i));
        if (is_final) break;
        dy = dinput;
    }
    return MGPT_OK;
}

mgpt_status mgpt_sequence_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                               mgpt_tensor dx) {
    return chain_rule(layer, run, x, dy, dx, HIDDEN_GRADIENT, NULL);
}

mgpt_status mgpt_sequence_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    return chain_rule(layer, run, x, dy, mgpt_absent(), DELTA_WEIGHTS, NULL);
}

mgpt_status mgi_sequence_backward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy, mgpt_tensor dx,
                                  const mgi_backward_hook *hook) {
    return chain_rule(layer, run, x, dy, dx, HIDDEN_GRADIENT | DELTA_WEIGHTS, hook);
}

mgpt_status mgpt_sequence_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    for (size_t i = 0; i < mgpt_part_count(layer); i++)
        MGPT_TRY(mgpt_layer_update_weights(mgpt_part(layer, i), run, optimizer));
    return MGPT_OK;
}

const mgpt_layer_type mgi_sequence_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "sequence",
    .declare = mgpt_sequence_declare,
    .plan = mgpt_sequence_plan,
    .forward = mgpt_sequence_forward,
    .calc_hidden_gradient = mgpt_sequence_calc_hidden_gradient,
    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_sequence(mgpt_layer *parent, const char *name) {
    return mgpt_add_layer(parent, name, &mgi_sequence_type, NULL);
}
