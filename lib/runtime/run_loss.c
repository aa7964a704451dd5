/* The loss of a pass. In a pass that trains, its gradient then takes the output's place. */
#include "core/checks.h"
#include "runtime/run.h"

/* Targets go to the device in as many rows at a time as the run has room for. */
static mgpt_status score_rows(mgpt_run *run, mgpt_loss loss, const char *targets) {
    const mgpt_tensor output = mgpt_run_output(run), losses = mgpt_run_row_losses(run);
    const mgpt_tensor room = loss == MGPT_CROSS_ENTROPY ? run->target_ids : run->real_targets;
    for (size_t first = 0; first < output.rows; first += room.rows) {
        const size_t count = size_min(room.rows, output.rows - first);
        const mgpt_tensor y = mgpt_rows(output, first, count), expected = mgpt_rows(room, 0, count);
        MGPT_TRY(mgpt_tensor_write(expected, targets + first * mgi_target_bytes(run->model, loss)));
        MGPT_TRY(mgpt_score(run->queue, loss, y, expected, mgpt_rows(losses, first, count),
                            run->stage == FORWARDED ? y : mgpt_absent()));
    }
    return MGPT_OK;
}

mgpt_status mgi_add_loss_of_output(mgpt_run *run, mgpt_loss loss, const void *targets) {
    MGPT_TRY(score_rows(run, loss, targets));
    mgpt_view losses;
    MGPT_TRY(mgpt_map(mgpt_run_row_losses(run), MGPT_READ, &losses));
    for (size_t row = 0; row < losses.tensor.rows; row++) run->loss.sum += mgpt_get(losses, row, 0);
    return mgpt_unmap(losses);
}

mgpt_status mgi_calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch) {
    run->loss = (mgpt_loss_total){0, mgi_count_scored(run->model, loss, batch, run->output_rows)};
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, run->plan->chunked_head
                                                    ? mgi_score_head_in_chunks(run, batch->targets)
                                                    : mgi_add_loss_of_output(run, loss, batch->targets)));
    if (run->stage == FORWARDED) run->stage = SCORED;
    return MGPT_OK;
}

mgpt_status mgpt_calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch, mgpt_loss_total *total) {
    MGPT_REQUIRE(run && (run->stage == PREDICTED || run->stage == FORWARDED),
                 "mgpt_calc_loss must follow mgpt_forward or mgpt_predict");
    MGPT_TRY(mgi_check_loss(run->model, loss));
    MGPT_REQUIRE(batch && batch->sequences == run->sequences.count && mgi_batch_rows(batch) == run->rows,
                 "the batch must have the shape of the one that went forward");
    MGPT_TRY(mgi_check_targets(run, loss, batch, run->output_rows));
    MGPT_TRY(mgi_calc_loss(run, loss, batch));
    if (!total) return MGPT_OK;
    MGPT_TRY(mgi_check_finite("the loss", MGPT_F64, &run->loss.sum, 1));
    *total = run->loss;
    return MGPT_OK;
}

mgpt_status mgpt_set_loss(mgpt_run *run, const void *gradient, mgpt_loss_total total) {
    MGPT_REQUIRE(run && run->stage == FORWARDED, "mgpt_set_loss must follow mgpt_forward, in a run that trains");
    MGPT_TRY(mgpt_tensor_write(mgpt_run_output(run), gradient));
    run->loss = total;
    run->stage = SCORED;
    return MGPT_OK;
}
