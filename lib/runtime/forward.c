/* The forward pass. */
#include "core/checks.h"
#include "runtime/run.h"

#include <minigpt/random.h>

mgpt_status mgi_keep_last_rows(const mgpt_run *run, mgpt_tensor *x) {
    const size_t count = run->sequences.count;
    if (!run->lengths) {
        *x = mgpt_rows(*x, run->sequences.length - 1, count);
        x->stride *= run->sequences.length;
        return MGPT_OK;
    }
    /* Rows that are unevenly spaced move to the front. None lands on a row that has yet to move. */
    MGPT_REQUIRE(x->dtype != MGPT_I32, "last_only on sequences of different lengths needs a layer before the last");
    for (size_t i = 0, end = 0; i < count; i++) {
        end += run->lengths[i];
        MGPT_TRY(mgpt_copy(run->queue, mgpt_rows(*x, end - 1, 1), mgpt_rows(*x, i, 1)));
    }
    *x = mgpt_rows(*x, 0, count);
    return MGPT_OK;
}

static mgpt_status write_and_forward(mgpt_run *run, const void *inputs) {
    MGPT_TRY(mgpt_tensor_write(run_input(run), inputs));
    return mgpt_layer_forward(run->model->root, run, run_input(run), mgpt_run_output(run));
}

mgpt_status mgi_forward(mgpt_run *run, const mgpt_batch *batch, run_stage stage) {
    if (stage == FORWARDED) {
        MGPT_TRY(mgi_slab_check(&run->gradients));
        if (!run->noise_is_set)
            mgpt_run_set_noise(run, (mgpt_noise){mgpt_random(run->plan->options.seed, run->passes++), 0});
        run->noise_is_set = false;
    }
    run->stage = stage;
    run->sequences = (mgpt_sequences){batch->sequences, batch->lengths ? 0 : sequence_length(batch, 0), batch->streams};
    run->lengths = batch->lengths;
    run->rows = mgi_batch_rows(batch);
    run->output_rows = run->model->pooling || run->plan->last_only_part ? batch->sequences : run->rows;

    const mgpt_status status = MGI_ON_DEVICE(run->model->context, write_and_forward(run, batch->inputs));
    if (status != MGPT_OK) run->stage = NO_PASS;
    for (size_t i = 0; batch->streams && i < batch->sequences; i++)
        mgi_stream_set_pending(batch->streams[i], run, status == MGPT_OK ? sequence_length(batch, i) : 0);
    return status;
}

static mgpt_status check_batch(const mgpt_run *run, const mgpt_batch *batch) {
    MGPT_REQUIRE(run, "run is NULL");
    MGPT_TRY(mgi_check_batch_shape(batch));
    const mgpt_run_options *options = &run->plan->options;
    MGPT_REQUIRE(mgi_batch_rows(batch) <= run->inputs.rows &&
                     (!options->last_only || batch->sequences <= options->sequences),
                 "the batch has %zu rows in %zu sequences, but the run was made for %zu of %zu rows",
                 mgi_batch_rows(batch), batch->sequences, options->sequences, options->length);
    return mgi_check_inputs(run->model, batch);
}

mgpt_status mgpt_forward(mgpt_run *run, const mgpt_batch *batch) {
    MGPT_TRY(check_batch(run, batch));
    return mgi_forward(run, batch, mgpt_run_trains(run) ? FORWARDED : PREDICTED);
}

mgpt_status mgi_read_output(const mgpt_run *run, void *outputs) {
    const mgpt_tensor output = mgpt_run_output(run);
    MGPT_TRY(mgpt_tensor_read(output, outputs));
    return mgi_check_finite("the model's output", output.dtype, outputs, output.rows * output.cols);
}

mgpt_status mgpt_predict(mgpt_run *run, const mgpt_batch *batch, void *outputs) {
    MGPT_TRY(check_batch(run, batch));
    MGPT_TRY(mgi_forward(run, batch, PREDICTED));
    return outputs ? mgi_read_output(run, outputs) : MGPT_OK;
}
