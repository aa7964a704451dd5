/* The backward pass. The run's output holds its own gradient by now. */
#include "runtime/run.h"
#include "runtime/team.h"

#include <minigpt/sequence.h>

static mgpt_status check_scored(const mgpt_run *run, const char *caller) {
    MGPT_REQUIRE(run && mgpt_run_trains(run), "%s needs a run that trains", caller);
    MGPT_REQUIRE(run->stage == SCORED, "%s must follow mgpt_forward and mgpt_calc_loss", caller);
    return mgi_check_streams_can_learn(run);
}

static void finish(mgpt_run *run) {
    add_loss(&run->pending, run->loss);
    run->stage = FINISHED;
}

mgpt_status mgpt_calc_hidden_gradient(mgpt_run *run) {
    MGPT_TRY(check_scored(run, "mgpt_calc_hidden_gradient"));
    MGPT_REQUIRE(
        run->plan.options.mode == MGPT_TRAIN_BY_METHOD,
        "mgpt_calc_hidden_gradient needs a run made with MGPT_TRAIN_BY_METHOD; in this one, call mgpt_backward");
    const mgpt_tensor x = run_input(run), dy = mgpt_run_output(run), dx = mgpt_run_input_gradient(run);
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, mgpt_layer_calc_hidden_gradient(run->model->root, run, x, dy, dx)));
    run->stage = HIDDEN_GRADIENT_DONE;
    return MGPT_OK;
}

mgpt_status mgpt_calc_delta_weights(mgpt_run *run) {
    MGPT_REQUIRE(run && run->stage == HIDDEN_GRADIENT_DONE,
                 "mgpt_calc_delta_weights must follow mgpt_calc_hidden_gradient");
    MGPT_TRY(mgi_check_streams_can_learn(run));
    const mgpt_tensor x = run_input(run), dy = mgpt_run_output(run);
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, mgpt_layer_calc_delta_weights(run->model->root, run, x, dy)));
    finish(run);
    return MGPT_OK;
}

/* Where the gradient of the input of the root's part `index` goes. Absent if nothing before it has a use for that. */
static mgpt_tensor gradient_before(const mgpt_run *run, size_t index) {
    const mgpt_layer *root = run->model->root, *layer = root->parts[index];
    if (index == 0) return mgpt_run_input_gradient(run);
    if (!run->plan.options.input_gradient && run->gradients.starts[layer->first_parameter] == 0) return mgpt_absent();
    if (run->plan.options.mode == MGPT_TRAIN_BY_METHOD) return mgpt_sequence_gradient(root, run, index);
    return run_kept(run, run->plan.carried[index % 2], run_rows(run), layer->input.width);
}

static mgpt_status walk(mgpt_run *run, mgi_team_sums *sums) {
    const mgpt_layer *root = run->model->root;
    mgpt_tensor dy = mgpt_run_output(run);
    for (size_t i = root->part_count; i-- > 0 && mgpt_present(dy);) {
        const mgpt_layer *layer = root->parts[i];
        const mgpt_tensor x = i ? mgpt_sequence_value(root, run, i) : run_input(run);
        const mgpt_tensor dx = gradient_before(run, i);
        MGPT_TRY(mgpt_layer_calc_hidden_gradient(layer, run, x, dy, dx));
        MGPT_TRY(mgpt_layer_calc_delta_weights(layer, run, x, dy));
        if (sums) MGPT_TRY(mgi_team_start_from(sums, run, i));
        dy = dx;
    }
    finish(run);
    return MGPT_OK;
}

mgpt_status mgi_backward_in_team(mgpt_run *run, mgi_team_sums *sums) {
    MGPT_TRY(check_scored(run, "mgpt_backward"));
    return MGI_ON_DEVICE(run->model->context, walk(run, sums));
}

mgpt_status mgpt_backward(mgpt_run *run) { return mgi_backward_in_team(run, NULL); }

mgpt_status mgpt_clear_gradients(mgpt_run *run) {
    MGPT_REQUIRE(run, "run is NULL");
    run->pending = (mgpt_loss_total){0, 0};
    return mgpt_clear(run->queue, run->gradients.all);
}
