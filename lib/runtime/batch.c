/* Checks a batch in host memory, before any of it reaches a device. */
#include "runtime/run.h"

#include <math.h>

mgpt_status mgi_check_inputs(const mgpt_model *model, const mgpt_batch *batch) {
    MGPT_REQUIRE(batch && batch->inputs, "the batch has no inputs");
    const mgpt_shape input = model->root->input;
    const size_t rows = size_multiply(batch->sequences, batch_length(batch)), count = size_multiply(rows, input.width);
    MGPT_REQUIRE(rows > 0, "the batch has 0 sequences");
    MGPT_REQUIRE(size_multiply(rows, size_max(input.width, model->root->output.width)) <= PTRDIFF_MAX / sizeof(double),
                 "the size of %zu sequences of %zu rows overflows", batch->sequences, batch_length(batch));
    if (batch->streams) MGPT_TRY(mgi_check_streams(model, batch));
    const int32_t *ids = batch->inputs;
    for (size_t i = 0; input.symbols && i < count; i++) {
        MGPT_REQUIRE((uint32_t)ids[i] < input.symbols, "input %zu is the id %d, but ids run from 0 to %zu", i,
                     (int)ids[i], input.symbols - 1);
    }
    return MGPT_OK;
}

static mgpt_status check_target_ids(const int32_t *ids, size_t count, size_t classes, size_t *scored) {
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == MGPT_UNSCORED) continue;
        MGPT_REQUIRE((uint32_t)ids[i] < classes, "target %zu is the id %d, but ids run from 0 to %zu", i, (int)ids[i],
                     classes - 1);
        ++*scored;
    }
    return MGPT_OK;
}

mgpt_status mgi_check_targets(const mgpt_model *model, mgpt_loss loss, const mgpt_batch *batch, size_t rows,
                              size_t *scored) {
    MGPT_REQUIRE(batch && batch->targets, "the batch has no targets");
    const size_t width = model->root->output.width;
    *scored = 0;
    if (loss == MGPT_CROSS_ENTROPY) return check_target_ids(batch->targets, rows, width, scored);
    for (size_t i = 0; i < rows * width; i++) {
        const double target =
            model->dtype == MGPT_F64 ? ((const double *)batch->targets)[i] : ((const float *)batch->targets)[i];
        if (isnan(target) && batch->nan_is_unscored) continue;
        if (!isfinite(target)) {
            return MGPT_FAIL(MGPT_ERROR_NUMERIC, "target %zu is %s", i,
                             isnan(target) ? "NaN; set nan_is_unscored if that means missing" : "infinite");
        }
        MGPT_REQUIRE(loss != MGPT_BINARY_CROSS_ENTROPY || (target >= 0 && target <= 1),
                     "target %zu is %g, but binary cross-entropy takes targets from 0 to 1", i, target);
        ++*scored;
    }
    return MGPT_OK;
}
