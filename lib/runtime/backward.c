/* The backward pass. The run's output holds its own gradient by now. The chain rule itself is in sequence.c. */
#include "runtime/run.h"

static mgpt_status check_scored(const mgpt_run *run, const char *caller) {
    MGPT_REQUIRE(run && mgpt_run_trains(run), "%s needs a run that trains", caller);
    MGPT_REQUIRE(run->stage == SCORED, "%s must follow mgpt_forward and mgpt_calc_loss", caller);
    return mgi_check_streams_can_learn(run);
}

static mgpt_status finish(mgpt_run *run) {
    add_loss(&run->pending, run->loss);
    run->stage = FINISHED;
    return MGPT_OK;
}

mgpt_status mgpt_calc_hidden_gradient(mgpt_run *run) {
    MGPT_TRY(check_scored(run, "mgpt_calc_hidden_gradient"));
    MGPT_REQUIRE(
        run->plan->options.mode == MGPT_TRAIN_BY_METHOD,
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
    return finish(run);
}

mgpt_status mgi_backward(mgpt_run *run, const mgi_backward_hook *hook) {
    MGPT_TRY(check_scored(run, "mgpt_backward"));
    const mgpt_tensor x = run_input(run), dy = mgpt_run_output(run), dx = mgpt_run_input_gradient(run);
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, mgi_sequence_backward(run->model->root, run, x, dy, dx, hook)));
    return finish(run);
}

mgpt_status mgpt_backward(mgpt_run *run) { return mgi_backward(run, NULL); }

mgpt_status mgpt_clear_gradients(mgpt_run *run) {
    MGPT_REQUIRE(run, "run is NULL");
    run->pending = (mgpt_loss_total){0, 0};
    return mgpt_clear(run->queue, run->gradients.all);
}
