/* A head that works in chunks. A language model's logits are its largest tensor by far, and only scored rows need them.
 * So the forward pass stops before the head. Then one chunk of scored rows at a time goes through the head, the loss
 * and the head's two backward methods, and the chain rule goes on from the gradient that those leave. */
#include "runtime/run.h"

/* The chunk's own x, or its gradient. */
static mgpt_tensor chunk_tensor(const mgpt_run *run, size_t offset) {
    return from_arena(run, MGPT_FOR_BACKWARD, offset, run->output_rows, run->plan->chunked_head->input.width);
}

static mgpt_status do_chunk(mgpt_run *run, const int32_t *rows, const int32_t *targets) {
    const mgpt_layer *head = run->plan->chunked_head;
    const mgpt_tensor places = mgpt_rows(run->chunk_places, 0, run->output_rows), y = mgpt_run_output(run);
    const mgpt_tensor x = chunk_tensor(run, run->plan->chunk_input);
    MGPT_TRY(mgpt_tensor_write(places, rows));
    MGPT_TRY(mgpt_gather(run->queue, mgi_head_input(run), places, x));
    MGPT_TRY(mgpt_layer_forward(head, run, x, y));
    MGPT_TRY(mgi_add_loss_of_output(run, MGPT_CROSS_ENTROPY, targets));
    if (run->stage != FORWARDED) return MGPT_OK;

    /* y holds dy now. The gradient of gathering rows is to scatter them back. */
    const mgpt_tensor dinput = mgi_head_input_gradient(run);
    const mgpt_tensor dx = mgpt_present(dinput) ? chunk_tensor(run, run->plan->chunk_gradient) : dinput;
    MGPT_TRY(mgpt_layer_calc_hidden_gradient(head, run, x, y, dx));
    MGPT_TRY(mgpt_layer_calc_delta_weights(head, run, x, y));
    return mgpt_scatter_add(run->queue, places, dx, dinput);
}

mgpt_status mgi_score_head_in_chunks(mgpt_run *run, const int32_t *targets) {
    int32_t *chunk_rows = run->chunk_ids, *chunk_targets = run->chunk_ids + run->plan->rows;
    if (run->stage == FORWARDED) MGPT_TRY(mgpt_clear(run->queue, mgi_head_input_gradient(run)));
    for (size_t left = run->loss.count, row = 0; left > 0; left -= run->output_rows) {
        run->output_rows = size_even_part(left, run->plan->rows);
        for (size_t i = 0; i < run->output_rows; i++, row++) {
            while (targets[row] == MGPT_UNSCORED) row++;
            chunk_rows[i] = (int32_t)row;
            chunk_targets[i] = targets[row];
        }
        MGPT_TRY(do_chunk(run, chunk_rows, chunk_targets));
    }
    return MGPT_OK;
}

mgpt_status mgi_predict_head_in_chunks(mgpt_run *run, void *outputs) {
    const size_t row_bytes = mgpt_dtype_bytes(run->model->dtype, run->model->root->output.width);
    for (size_t row = 0; row < run->rows; row += run->output_rows) {
        run->output_rows = size_even_part(run->rows - row, run->plan->rows);
        const mgpt_tensor x = mgpt_rows(mgi_head_input(run), row, run->output_rows);
        MGPT_TRY(mgpt_layer_forward(run->plan->chunked_head, run, x, mgpt_run_output(run)));
        MGPT_TRY(mgi_read_output(run, (char *)outputs + row * row_bytes));
    }
    return MGPT_OK;
}
