/* Checks a batch in host memory, once, before any of it reaches a device. */
#include "core/checks.h"
#include "core/operations.h"
#include "runtime/run.h"

#include <math.h>
#include <string.h>

size_t mgi_batch_rows(const mgpt_batch *batch) {
    if (!batch->lengths) return size_multiply(batch->sequences, sequence_length(batch, 0));
    size_t rows = 0;
    for (size_t i = 0; i < batch->sequences; i++) rows = size_add(rows, batch->lengths[i]);
    return rows;
}

size_t mgi_input_bytes(const mgpt_model *model) {
    const mgpt_shape input = model->root->input;
    return mgpt_dtype_bytes(input.symbols ? MGPT_I32 : model->dtype, input.width);
}

size_t mgi_target_bytes(const mgpt_model *model, mgpt_loss loss) {
    return loss == MGPT_CROSS_ENTROPY ? sizeof(int32_t) : mgpt_dtype_bytes(model->dtype, model->root->output.width);
}

/* ---- Inputs ---- */

mgpt_status mgi_check_batch_shape(const mgpt_batch *batch) {
    MGPT_REQUIRE(batch, "batch is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(batch));
    MGPT_REQUIRE(batch->sequences > 0, "the batch has 0 sequences");
    MGPT_REQUIRE(!batch->lengths || !batch->length, "the batch has both `length` and `lengths`; give one of them");
    for (size_t i = 0; batch->lengths && i < batch->sequences; i++)
        MGPT_REQUIRE(batch->lengths[i] > 0, "sequence %zu of the batch has a length of 0", i);
    return MGPT_OK;
}

mgpt_status mgi_check_inputs(const mgpt_model *model, const mgpt_batch *batch) {
    MGPT_REQUIRE(batch->inputs, "the batch has no inputs");
    const mgpt_shape input = model->root->input;
    const size_t rows = mgi_batch_rows(batch);
    MGPT_REQUIRE(size_multiply(rows, size_max(input.width, model->root->output.width)) <= PTRDIFF_MAX / sizeof(double),
                 "the size of %zu sequences of %zu rows overflows", batch->sequences, sequence_length(batch, 0));
    MGPT_REQUIRE(!batch->inputs_size || batch->inputs_size == rows * mgi_input_bytes(model),
                 "the inputs take %zu bytes, but %zu rows of %zu %s take %zu", batch->inputs_size, rows, input.width,
                 mgpt_dtype_name(input.symbols ? MGPT_I32 : model->dtype), rows * mgi_input_bytes(model));
    if (batch->streams) {
        MGPT_REQUIRE(!model->needs_whole_sequences, "layer %s needs whole sequences, so the batch cannot have streams",
                     model->needs_whole_sequences->path);
        MGPT_TRY(mgi_check_streams(model, batch));
    }
    const int32_t *ids = batch->inputs;
    for (size_t i = 0; input.symbols && i < rows * input.width; i++) {
        MGPT_REQUIRE((uint32_t)ids[i] < input.symbols, "input %zu is the id %d, but ids run from 0 to %zu", i,
                     (int)ids[i], input.symbols - 1);
    }
    return MGPT_OK;
}

/* ---- Targets ---- */

mgpt_status mgi_check_loss(const mgpt_model *model, mgpt_loss loss) {
    MGPT_TRY(mgi_check_loss_is_known(loss));
    MGPT_REQUIRE(loss != MGPT_CROSS_ENTROPY || model->root->output.width > 1,
                 "cross-entropy over one class is always 0; give the model an output for each class, or use "
                 "MGPT_BINARY_CROSS_ENTROPY");
    return MGPT_OK;
}

mgpt_status mgi_check_targets_size(const mgpt_batch *batch, size_t rows, size_t row_bytes) {
    MGPT_REQUIRE(batch->targets || row_bytes == 0, "the batch has no targets");
    MGPT_REQUIRE(!batch->targets_size || batch->targets_size == size_multiply(rows, row_bytes),
                 "the targets take %zu bytes, but this loss takes %zu for each of %zu rows; check their type and count",
                 batch->targets_size, row_bytes, rows);
    return MGPT_OK;
}

static mgpt_status check_target_ids(const int32_t *ids, size_t count, size_t classes) {
    const int32_t least_float = 1 << 23; /* As an integer, the bits of any usual float are at least this large. */
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(ids[i] == MGPT_UNSCORED || (uint32_t)ids[i] < classes,
                     "target %zu is the id %d, but ids run from 0 to %zu%s", i, (int)ids[i], classes - 1,
                     ids[i] >= least_float || ids[i] <= -least_float ? "; cross-entropy takes int32 ids, not floats"
                                                                     : "");
    }
    return MGPT_OK;
}

/* −1 is MGPT_UNSCORED, so two classes labelled −1 and +1 would lose one of them. */
static mgpt_status check_two_classes(const int32_t *ids, size_t count) {
    size_t minus_ones = 0, ones = 0;
    for (size_t i = 0; i < count; i++) minus_ones += ids[i] == MGPT_UNSCORED, ones += ids[i] == 1;
    MGPT_REQUIRE(minus_ones == 0 || ones == 0 || minus_ones + ones < count,
                 "every label is -1 or +1, but -1 means that an example is not scored; label the two classes 0 and 1");
    return MGPT_OK;
}

static double real_at(mgpt_dtype dtype, const void *values, size_t index) {
    return dtype == MGPT_F64 ? ((const double *)values)[index] : ((const float *)values)[index];
}

static mgpt_status check_real_targets(mgpt_dtype dtype, mgpt_loss loss, const mgpt_batch *batch, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double target = real_at(dtype, batch->targets, i);
        if (isnan(target) && batch->nan_is_unscored) continue;
        if (!isfinite(target)) {
            return MGPT_FAIL(MGPT_ERROR_NUMERIC, "target %zu is %s", i,
                             isnan(target) ? "NaN; set nan_is_unscored if that means missing" : "infinite");
        }
        MGPT_REQUIRE(loss != MGPT_BINARY_CROSS_ENTROPY || (target >= 0 && target <= 1),
                     "target %zu is %g, but binary cross-entropy takes targets from 0 to 1", i, target);
    }
    return MGPT_OK;
}

/* Read as real numbers, integers are subnormal: a model would learn to answer 0, with a loss near 0. The words are
 * compared as integers, since a device may flush subnormals to zero. */
static mgpt_status check_not_integers(const void *targets, size_t bytes) {
    uint32_t all = 0;
    for (size_t at = 0; at < bytes && all >> 23 == 0; at += sizeof all) {
        uint32_t word;
        memcpy(&word, (const char *)targets + at, sizeof word);
        all |= word;
    }
    MGPT_REQUIRE(all == 0 || all >> 23 != 0,
                 "the targets look like integers, but this loss takes a real number for each output; ids are for "
                 "MGPT_CROSS_ENTROPY");
    return MGPT_OK;
}

/* Read as two floats, a double of a usual size is its low bits and then a number near 2. The low bits of fractions make
 * floats both huge and tiny, and those of whole numbers make 0; the double 1 gives 0 and 1.875. Floats can do that by
 * chance, so a run stops looking once its targets have been neither. */
static mgpt_status check_not_doubles(mgpt_run *run, const float *targets, size_t count) {
    bool has_huge = false, has_tiny = false, has_one = false, all_whole = true, all_usual = true;
    for (size_t i = 0; i + 1 < count; i += 2) {
        double value;
        memcpy(&value, targets + i, sizeof value);
        const double size = fabs(value);
        const float low = fabsf(targets[i]);
        all_usual = all_usual && isfinite(size) && size <= 1e9 && (size >= 1e-9 || size == 0);
        has_huge = has_huge || isgreater(low, 1e12F);
        has_tiny = has_tiny || (low != 0 && isless(low, 1e-12F));
        has_one = has_one || size == 1;
        all_whole = all_whole && size == floor(size);
    }
    MGPT_REQUIRE(!all_usual || !((has_huge && has_tiny) || (all_whole && has_one && count >= 4)),
                 "the targets look like doubles, but this model takes floats; if they are floats, set targets_size");
    run->has_seen_floats = !all_usual || !all_whole;
    return MGPT_OK;
}

mgpt_status mgi_check_targets(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch, size_t rows) {
    const mgpt_model *model = run->model;
    const size_t width = model->root->output.width, row_bytes = mgi_target_bytes(model, loss);
    MGPT_TRY(mgi_check_targets_size(batch, rows, row_bytes));
    if (loss == MGPT_CROSS_ENTROPY) {
        MGPT_TRY(check_target_ids(batch->targets, rows, width));
        const bool labels_examples = rows == batch->sequences; /* Within longer sequences, unscored rows are usual. */
        return width == 2 && labels_examples ? check_two_classes(batch->targets, rows) : MGPT_OK;
    }
    /* A single row may well be subnormal, as when a stream's signal dies away. */
    if (rows > 1) MGPT_TRY(check_not_integers(batch->targets, rows * row_bytes));
    if (model->dtype != MGPT_F64 && !batch->targets_size && !run->has_seen_floats)
        MGPT_TRY(check_not_doubles(run, batch->targets, rows * width));
    return check_real_targets(model->dtype, loss, batch, rows * width);
}

size_t mgi_count_scored(const mgpt_model *model, mgpt_loss loss, const mgpt_batch *batch, size_t rows) {
    const size_t count = loss == MGPT_CROSS_ENTROPY ? rows : rows * model->root->output.width;
    size_t unscored = 0;
    if (loss == MGPT_CROSS_ENTROPY) {
        for (size_t i = 0; i < count; i++) unscored += ((const int32_t *)batch->targets)[i] == MGPT_UNSCORED;
    } else if (batch->nan_is_unscored) {
        for (size_t i = 0; i < count; i++) unscored += isnan(real_at(model->dtype, batch->targets, i)) != 0;
    }
    return count - unscored;
}
