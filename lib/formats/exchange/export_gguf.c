/* A language model to a file that llama.cpp loads. */
#include "core/operations.h"
#include "formats/exchange/gguf_metadata.h"
#include "formats/weights.h"
#include "models/families/family.h"

#include <string.h>

static mgpt_dtype stored_type(const mgi_exporter *exporter, const mgi_mapped_tensor *tensor) {
    const mgi_matrix weight = {MGPT_F32, tensor->rows, tensor->cols, NULL};
    return mgi_quantized_type(tensor->parameter, exporter->gpt.blocks, weight, exporter->quantization);
}

/* The rows that the file has of a tensor. Only a table of positions gains any. */
static size_t stored_rows(const mgi_exporter *exporter, const mgi_mapped_tensor *tensor) {
    return strcmp(tensor->parameter, "positions.table") == 0 ? mgi_gguf_context(&exporter->gpt) : tensor->rows;
}

/* We rotate row i of a head with row i + head/2. This puts those two at rows 2i and 2i + 1. */
static void interleave_halves(const float *ours, size_t rows, size_t cols, size_t head, float *theirs) {
    for (size_t row = 0; row < rows; row++) {
        const size_t within = row % head, source = row - within + within / 2 + within % 2 * (head / 2);
        memcpy(theirs + row * cols, ours + source * cols, cols * sizeof *ours);
    }
}

static mgpt_status write_tensor(mgi_gguf *file, const mgi_exporter *exporter, const mgi_mapped_tensor *tensor) {
    const mgpt_gpt_options *gpt = &exporter->gpt;
    const size_t rows = tensor->rows, cols = tensor->cols;
    float *values = NULL;
    MGPT_TRY(mgi_exporter_read(exporter, tensor, &values));
    if (tensor->is_gain && gpt->norm == MGPT_RMS_NORM_OFFSET)
        for (size_t i = 0; i < cols; i++) values[i] += 1;
    if (tensor->is_rotated && mgi_family_of(gpt)->gguf_interleaves_rope) {
        interleave_halves(values, rows, cols, gpt->head_size, exporter->scratch);
        memcpy(values, exporter->scratch, rows * cols * sizeof *values);
    }
    const mgpt_dtype dtype = stored_type(exporter, tensor);
    MGPT_TRY(
        mgi_convert_matrix(exporter->context, (mgi_matrix){MGPT_F32, rows, cols, values}, dtype, exporter->scratch));
    const char *bytes = (const char *)exporter->scratch;
    const size_t row_size = mgpt_dtype_bytes(dtype, cols);
    mgi_gguf_add_bytes(file, bytes, rows * row_size);
    for (size_t row = rows; row < stored_rows(exporter, tensor); row++)
        mgi_gguf_add_bytes(file, bytes + (rows - 1) * row_size, row_size);
    mgi_gguf_align(file);
    return MGPT_OK;
}

/* llama.cpp takes RoPE's scaling as a table of what divides each frequency. */
static void write_rope_table(mgi_gguf *file, const mgpt_gpt_options *gpt) {
    mgpt_rotation rotation = {.head_size = gpt->head_size, .base = gpt->rotary_base};
    double plain[MGPT_MAX_HEAD_SIZE / 2], scaled[MGPT_MAX_HEAD_SIZE / 2];
    mgi_rope_frequencies(&rotation, plain);
    rotation.scaling = gpt->rope_scaling;
    mgi_rope_frequencies(&rotation, scaled);
    for (size_t i = 0; i < gpt->head_size / 2; i++) {
        const float divisor = (float)(plain[i] / scaled[i]);
        mgi_gguf_add_bytes(file, &divisor, sizeof divisor);
    }
    mgi_gguf_align(file);
}

static mgpt_status write_file(const mgi_exporter *exporter, const char *path, mgi_gguf *file) {
    const mgi_mapped_tensor *first = exporter->mapping.tensors, *end = first + exporter->mapping.count;
    const bool has_rope_table = exporter->gpt.rope_scaling.original_context > 0;
    mgi_gguf counter = {0};
    MGPT_TRY(mgi_gguf_put_metadata(&counter, exporter));
    MGPT_TRY(mgpt_output_create(exporter->context, path, &file->output));
    mgi_gguf_start(file, exporter->mapping.count + has_rope_table, counter.pairs);
    MGPT_TRY(mgi_gguf_put_metadata(file, exporter));

    if (has_rope_table) mgi_gguf_describe(file, "rope_freqs.weight", MGPT_F32, 0, exporter->gpt.head_size / 2);
    for (const mgi_mapped_tensor *tensor = first; tensor < end; tensor++)
        mgi_gguf_describe(file, tensor->gguf, stored_type(exporter, tensor),
                          tensor->is_vector ? 0 : stored_rows(exporter, tensor), tensor->cols);
    mgi_gguf_align(file);
    if (has_rope_table) write_rope_table(file, &exporter->gpt);
    for (const mgi_mapped_tensor *tensor = first; tensor < end; tensor++)
        MGPT_TRY(write_tensor(file, exporter, tensor));
    return mgpt_output_commit(file->output);
}

static mgpt_status export(mgi_exporter *exporter, const char *path, mgi_gguf *file) {
    if (!mgi_family_of(&exporter->gpt)->gguf_name)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s is not exported to GGUF", mgi_family_name(&exporter->gpt));
    if (exporter->rules) MGPT_TRY(mgpt_check_output(exporter->context, path, exporter->rules));
    MGPT_TRY(mgi_exporter_prepare_weights(exporter));
    return write_file(exporter, path, file);
}

mgpt_status mgpt_export_gguf(const mgpt_language_model *model, const char *path, const mgpt_export_options *options) {
    MGPT_REQUIRE(model && path, "exporting needs a model and a path");
    mgi_exporter exporter = {0};
    mgi_gguf file = {0};
    mgpt_status status = mgi_exporter_start(&exporter, model, "GGUF", options);
    if (status == MGPT_OK) status = export(&exporter, path, &file);
    mgpt_output_destroy(file.output);
    mgi_exporter_clear(&exporter);
    return status;
}
