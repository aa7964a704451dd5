/* The forward pass and the loss. */
#include "runtime/run.h"

#include <minigpt/random.h>
#include <minigpt/sequence.h>

/* Every layer but the last sees all rows; the last sees only the last row of each sequence. */
static mgpt_status forward_last_rows(mgpt_run *run) {
    const mgpt_layer *root = run->model->root;
    const mgpt_sequences whole = run->sequences;
    mgpt_tensor x = run_input(run);
    for (size_t i = 1; i < root->part_count; i++) {
        const mgpt_tensor y = mgpt_sequence_value(root, run, i);
        MGPT_TRY(mgpt_layer_forward(root->parts[i - 1], run, x, y));
        x = y;
    }
    x = mgpt_rows(x, whole.length - 1, whole.count);
    x.stride *= whole.length;
    run->sequences = (mgpt_sequences){whole.count, 1, NULL};
    const mgpt_status status = mgpt_layer_forward(mgpt_last_part(root), run, x, mgpt_run_output(run));
    run->sequences = whole;
    return status;
}

static mgpt_status forward(mgpt_run *run, const mgpt_batch *batch, run_stage stage) {
    MGPT_REQUIRE(batch, "batch is NULL");
    const mgpt_run_options *options = &run->plan.options;
    const size_t rows = size_multiply(batch->sequences, batch_length(batch));
    MGPT_REQUIRE(rows <= run->inputs.rows && (!options->last_only || batch->sequences <= options->sequences),
                 "the batch has %zu sequences of %zu rows, but the run was made for %zu of %zu", batch->sequences,
                 batch_length(batch), options->sequences, options->length);
    MGPT_TRY(mgi_check_inputs(run->model, batch));

    run->stage = stage;
    run->sequences = (mgpt_sequences){batch->sequences, batch_length(batch), batch->streams};
    run->output_rows = options->last_only ? batch->sequences : rows;
    if (stage == FORWARDED) {
        if (!run->noise_is_set) run->noise = (mgpt_noise){mgpt_random(options->seed, run->passes++), 0};
        run->noise_is_set = false;
    }
    mgpt_status status = mgpt_tensor_write(run_input(run), batch->inputs);
    if (status == MGPT_OK) {
        status = options->last_only ? forward_last_rows(run)
                                    : mgpt_layer_forward(run->model->root, run, run_input(run), mgpt_run_output(run));
    }
    if (status != MGPT_OK) run->stage = NO_PASS;
    for (size_t i = 0; batch->streams && i < batch->sequences; i++) {
        mgi_stream_set_pending(batch->streams[i], run, status == MGPT_OK ? batch_length(batch) : 0);
    }
    return status;
}

mgpt_status mgpt_forward(mgpt_run *run, const mgpt_batch *batch) {
    MGPT_REQUIRE(run, "run is NULL");
    if (mgpt_run_trains(run)) MGPT_TRY(mgi_slab_check(&run->gradients));
    return MGI_ON_DEVICE(run->model->context, forward(run, batch, mgpt_run_trains(run) ? FORWARDED : PREDICTED));
}

mgpt_status mgpt_predict(mgpt_run *run, const mgpt_batch *batch, void *outputs) {
    MGPT_REQUIRE(run, "run is NULL");
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, forward(run, batch, PREDICTED)));
    return outputs ? mgpt_tensor_read(mgpt_run_output(run), outputs) : MGPT_OK;
}

static mgpt_status calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch) {
    size_t scored = 0;
    MGPT_TRY(mgi_check_targets(run->model, loss, batch, run->output_rows, &scored));
    const mgpt_tensor y = mgpt_run_output(run), losses = mgpt_run_row_losses(run);
    const mgpt_tensor targets = mgpt_rows(loss == MGPT_CROSS_ENTROPY ? run->target_ids : run->targets, 0, y.rows);
    MGPT_TRY(mgpt_tensor_write(targets, batch->targets));
    MGPT_TRY(mgpt_score(run->queue, loss, y, targets, losses, run->stage == FORWARDED ? y : mgpt_absent()));
    if (run->stage == FORWARDED) run->stage = SCORED;

    mgpt_view view;
    MGPT_TRY(mgpt_map(losses, MGPT_READ, &view));
    double sum = 0;
    for (size_t row = 0; row < losses.rows; row++) sum += mgpt_get(view, row, 0);
    run->loss = (mgpt_loss_total){sum, scored};
    return mgpt_unmap(view);
}

mgpt_status mgpt_calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch, mgpt_loss_total *total) {
    MGPT_REQUIRE(run && (run->stage == PREDICTED || run->stage == FORWARDED),
                 "mgpt_calc_loss must follow mgpt_forward or mgpt_predict");
    MGPT_REQUIRE(loss >= MGPT_CROSS_ENTROPY && loss <= MGPT_BINARY_CROSS_ENTROPY, "loss %d is unknown", (int)loss);
    MGPT_REQUIRE(batch && batch->sequences == run->sequences.count && batch_length(batch) == run->sequences.length,
                 "the batch must have the shape of the one that went forward");
    MGPT_TRY(MGI_ON_DEVICE(run->model->context, calc_loss(run, loss, batch)));
    if (total) *total = run->loss;
    return MGPT_OK;
}

mgpt_status mgpt_set_loss(mgpt_run *run, const void *gradient, mgpt_loss_total total) {
    MGPT_REQUIRE(run && run->stage == FORWARDED, "mgpt_set_loss must follow mgpt_forward, in a run that trains");
    MGPT_TRY(mgpt_tensor_write(mgpt_run_output(run), gradient));
    run->loss = total;
    run->stage = SCORED;
    return MGPT_OK;
}
