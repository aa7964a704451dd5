#include "formats/weights.h"

#include "core/checks.h"
#include "core/dtype.h"
#include "core/sizes.h"
#include "models/network.h"
#include "runtime/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mgpt_status mgi_quantization_of(bool quantize, unsigned bits, mgpt_dtype *quantization) {
    MGPT_REQUIRE(bits == 0 || bits == 8 || bits == 4, "bits is %u, but weights are quantized to 8 or 4", bits);
    MGPT_REQUIRE(quantize || bits == 0, "bits is %u, but quantize is not set", bits);
    *quantization = !quantize ? MGPT_F32 : bits == 4 ? MGPT_Q4_0 : MGPT_Q8_0;
    return MGPT_OK;
}

size_t mgi_blocks_up_to(const char *parameter) {
    if (strncmp(parameter, "block", strlen("block")) != 0) return 0;
    char *end = NULL;
    const size_t index = strtoul(parameter + strlen("block"), &end, 10);
    return *end == '.' ? index + 1 : 0;
}

mgpt_dtype mgi_quantized_type(const char *parameter, size_t blocks, mgi_matrix weight, mgpt_dtype quantization) {
    /* These are small, and are used in float32 whatever the file holds. */
    const bool stays = weight.rows == 1 || mgi_is_adapter(parameter) || strstr(parameter, "positions.");
    if (quantization == MGPT_F32 || stays) return weight.dtype;

    /* Errors in the embeddings and the head go straight into the logits, so they keep 8 bits. So does the last
     * block, if it is a small share of the model: it makes a sixth of SmolLM2-135M's error in 4 bits. */
    enum { MANY_BLOCKS = 8 };
    const bool is_last = blocks >= MANY_BLOCKS && mgi_blocks_up_to(parameter) == blocks;
    const bool is_inner = strstr(parameter, ".weight") && strcmp(parameter, "head.weight") != 0 && !is_last;
    const mgpt_dtype dtype = is_inner ? quantization : MGPT_Q8_0;
    return weight.cols % mgi_element_type_of(dtype)->block == 0 ? dtype : weight.dtype;
}

/* Elements that are handled at once. It is a whole number of blocks of every type. */
enum { CONVERTED_AT_ONCE = 1 << 14, CHECKED_AT_ONCE = 1 << 10, LOADED_AT_ONCE = 1 << 18 };

typedef struct conversion {
    mgi_matrix from;
    mgpt_dtype dtype;
    char *to;
} conversion;

static mgpt_status convert_some(void *user, size_t task) {
    const conversion *job = user;
    const size_t first = task * CONVERTED_AT_ONCE, left = job->from.rows * job->from.cols - first;
    const mgi_matrix part = mgi_matrix_part(job->from, first, size_min(left, CONVERTED_AT_ONCE));
    return mgpt_convert(part.dtype, part.data, job->dtype, job->to + mgpt_dtype_bytes(job->dtype, first), part.cols);
}

mgpt_status mgi_convert_matrix(mgpt_context *context, mgi_matrix from, mgpt_dtype dtype, void *to) {
    conversion job = {from, dtype, to};
    return mgpt_parallel(context, size_divide_up(from.rows * from.cols, CONVERTED_AT_ONCE), convert_some, &job);
}

mgpt_status mgi_check_weights_finite(const char *parameter, mgpt_dtype dtype, const void *values, size_t count) {
    char what[MGPT_NAME_SIZE + 16];
    snprintf(what, sizeof what, "the parameter %s", parameter);
    const mgpt_dtype real = dtype == MGPT_F64 ? MGPT_F64 : MGPT_F32;
    for (size_t first = 0; first < count; first += CHECKED_AT_ONCE) {
        union {
            float floats[CHECKED_AT_ONCE];
            double doubles[CHECKED_AT_ONCE];
        } reals;
        const size_t some = size_min(count - first, CHECKED_AT_ONCE);
        MGPT_TRY(mgpt_convert(dtype, (const char *)values + mgpt_dtype_bytes(dtype, first), real, &reals, some));
        MGPT_TRY(mgi_check_finite(what, real, &reals, some));
    }
    return MGPT_OK;
}

mgpt_status mgi_loading_of(const mgpt_load_options *options, mgi_loading *loading) {
    *loading = (mgi_loading){.quantization = MGPT_F32};
    if (!options) return MGPT_OK;
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    loading->borrow = options->map;
    return mgi_quantization_of(options->quantize, options->bits, &loading->quantization);
}

typedef struct weight_source {
    const char *name;
    const mgpt_input *input;
    mgi_matrix matrix;
    mgpt_dtype dtype; /* The type that the values take on their way. */
} weight_source;

/* `scratch` has room for the part as it is stored, and then for it in the source's `dtype`. */
static mgpt_status load_part(const weight_source *source, mgi_matrix part, char *scratch, mgpt_view target,
                             size_t first) {
    MGPT_TRY(mgi_input_copy(source->input, mgi_matrix_bytes(part), scratch));
    part.data = scratch;
    if (source->dtype != part.dtype) {
        /* Rounding to integers would hide a NaN. */
        MGPT_TRY(mgi_check_weights_finite(source->name, part.dtype, part.data, part.cols));
        scratch += mgi_matrix_bytes(part).size;
        MGPT_TRY(mgi_convert_matrix(target.tensor.buffer->context, part, source->dtype, scratch));
    }
    const mgpt_dtype dtype = target.tensor.dtype;
    return mgpt_convert(source->dtype, scratch, dtype, (char *)target.data + mgpt_dtype_bytes(dtype, first), part.cols);
}

static mgpt_status fill_weight(const void *user, mgpt_view target) {
    const weight_source *source = user;
    const mgi_matrix whole = source->matrix;
    if (whole.dtype == source->dtype && whole.dtype == target.tensor.dtype)
        return mgi_input_copy(source->input, mgi_matrix_bytes(whole), target.data);

    const size_t count = whole.rows * whole.cols, most = size_min(count, LOADED_AT_ONCE);
    char *scratch = mgpt_allocate(target.tensor.buffer->context,
                                  mgpt_dtype_bytes(whole.dtype, most) + mgpt_dtype_bytes(source->dtype, most), 1);
    mgpt_status status = scratch ? MGPT_OK : MGPT_ERROR_MEMORY;
    for (size_t first = 0; status == MGPT_OK && first < count; first += most)
        status =
            load_part(source, mgi_matrix_part(whole, first, size_min(most, count - first)), scratch, target, first);
    mgpt_free(scratch);
    return status;
}

mgpt_status mgi_load_weight(mgpt_model *model, mgpt_parameter parameter, const mgpt_input *input, mgi_matrix weight,
                            mgi_loading loading) {
    const char *name = mgpt_model_parameter(model, parameter).name;
    size_t blocks = 0; /* Parameters come in the order of their blocks. */
    for (mgpt_parameter p = mgpt_model_get_info(model).parameter_count; mgi_blocks_up_to(name) && !blocks; p--)
        blocks = mgi_blocks_up_to(mgpt_model_parameter(model, p).name);
    const mgpt_dtype dtype = mgi_quantized_type(name, blocks, weight, loading.quantization);
    if (loading.borrow && dtype == weight.dtype) return mgpt_model_borrow(model, parameter, dtype, weight.data);
    return mgi_model_fill(model, parameter, dtype, fill_weight, &(weight_source){name, input, weight, dtype});
}

mgpt_status mgi_load_tensor(mgpt_model *model, mgpt_parameter parameter, mgpt_tensor weight, mgpt_dtype quantization) {
    mgpt_view view;
    MGPT_TRY(mgpt_map(weight, MGPT_READ, &view));
    const mgi_matrix matrix = {weight.dtype, weight.rows, weight.cols, view.data};
    return close_view(view,
                      mgi_load_weight(model, parameter, NULL, matrix, (mgi_loading){.quantization = quantization}));
}
