#include "formats/exchange/mapping.h"

#include "core/array.h"
#include "core/sizes.h"
#include "formats/weights.h"
#include "models/families/family.h"

#include <stdio.h>
#include <string.h>

/* One of our parameters, with its name taken apart: "block3.", "attention.qkv" and "weight". */
typedef struct parameter_name {
    bool in_block;
    size_t block;
    const char *local;  /* What follows the block's prefix. */
    const char *member; /* The last part. */
} parameter_name;

static parameter_name split_name(const char *name) {
    parameter_name split = {.local = name, .member = strrchr(name, '.') + 1};
    split.in_block = mgi_blocks_up_to(name) > 0;
    if (split.in_block) {
        split.block = mgi_blocks_up_to(name) - 1;
        split.local = strchr(name, '.') + 1;
    }
    return split;
}

static bool is_named(const mgi_layer_names *entry, parameter_name name) {
    const size_t layer_length = (size_t)(name.member - 1 - name.local);
    return entry->ours && (strcmp(entry->ours, name.local) == 0 ||
                           (strlen(entry->ours) == layer_length && memcmp(entry->ours, name.local, layer_length) == 0));
}

/* Gives the first of the `*count` entries for a parameter, or NULL. */
static const mgi_layer_names *find_entries(const mgi_family *family, parameter_name name, size_t *count) {
    for (size_t list = 0; list < sizeof family->layers / sizeof *family->layers; list++) {
        for (const mgi_layer_names *entry = family->layers[list]; entry && entry->ours; entry++) {
            for (*count = 0; is_named(entry + *count, name);) ++*count;
            if (*count) return entry;
        }
    }
    return NULL;
}

static void name_tensor(const mgi_family *family, const mgi_layer_names *entry, parameter_name name,
                        mgi_mapped_tensor *tensor) {
    const char *member = strcmp(name.member, "bias") == 0 ? "bias" : "weight", *gguf = entry->gguf ? entry->gguf : "";
    const size_t size = MGPT_NAME_SIZE;
    if (name.in_block) {
        snprintf(tensor->hugging_face, size, "%s%zu.%s.%s", family->block_prefix, name.block, entry->hugging_face,
                 member);
        snprintf(tensor->gguf, size, "blk.%zu.%s.%s", name.block, gguf, member);
    } else {
        const char *prefix = strcmp(entry->ours, "head") == 0 ? "" : family->body_prefix;
        snprintf(tensor->hugging_face, size, "%s%s.%s", prefix, entry->hugging_face, member);
        snprintf(tensor->gguf, size, "%s.%s", gguf, member);
    }
}

static mgpt_status map_parameter(mgpt_context *context, const mgpt_gpt_options *gpt, mgpt_parameter_info parameter,
                                 mgi_array *tensors) {
    const mgi_family *family = mgi_family_of(gpt);
    const parameter_name name = split_name(parameter.name);
    size_t count = 0;
    const mgi_layer_names *entries = find_entries(family, name, &count);
    if (!entries)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "other programs' %s has no %s", mgi_family_name(gpt), parameter.name);

    mgi_mapped_tensor tensor = {.total = parameter.weight.rows * parameter.weight.cols,
                                .is_vector = parameter.role == MGPT_ROLE_VECTOR,
                                .is_gain = strcmp(name.member, "gain") == 0};
    tensor.is_projection = name.in_block && !tensor.is_vector;
    tensor.transposed = family->transposed && tensor.is_projection;
    snprintf(tensor.parameter, sizeof tensor.parameter, "%s", parameter.name);
    const bool is_qkv = count == 3;
    for (size_t part = 0; part < count; part++) {
        const size_t all_outputs = tensor.is_vector ? parameter.weight.cols : parameter.weight.rows;
        const size_t outputs = is_qkv ? (part == 0 ? gpt->heads : gpt->kv_heads) * gpt->head_size : all_outputs / count;
        tensor.first += tensor.rows * tensor.cols;
        tensor.rows = tensor.is_vector ? 1 : outputs;
        tensor.cols = tensor.is_vector ? outputs : parameter.weight.cols;
        tensor.is_rotated = is_qkv && part < 2;
        name_tensor(family, &entries[part], name, &tensor);
        MGPT_TRY(mgi_array_append(context, tensors, &tensor, 1, sizeof tensor));
    }
    return MGPT_OK;
}

/* A network with no weights says which parameters there are, and their shapes. */
mgpt_status mgi_map_tensors(mgpt_context *context, const mgpt_gpt_options *gpt, mgi_mapping *mapping) {
    mgpt_gpt_options plain = *gpt;
    plain.lora = (mgpt_lora_options){0};
    mgpt_model *outline = NULL;
    MGPT_TRY(mgpt_gpt_create(context, &plain, &(mgpt_model_options){.no_weights = true}, &outline));
    mgi_array tensors = {0};
    mgpt_status status = MGPT_OK;
    for (mgpt_parameter p = 1; status == MGPT_OK && p <= mgpt_model_get_info(outline).parameter_count; p++)
        status = map_parameter(context, gpt, mgpt_model_parameter(outline, p), &tensors);
    mgpt_model_destroy(outline);
    *mapping = (mgi_mapping){tensors.items, tensors.count};
    return status;
}

size_t mgi_mapping_parts(const mgi_mapping *mapping, size_t first) {
    size_t end = first + 1;
    while (end < mapping->count && mapping->tensors[end].first > 0) end++;
    return end - first;
}

/* ---- Transposing, a square at a time, so that each cache line that is read or written is used whole ---- */

enum { SQUARE = 16, BAND = 8 * SQUARE };

typedef struct transposition {
    const char *source;
    char *target;
    size_t rows, cols, element;
} transposition;

static inline void transpose_columns(transposition job, size_t first, size_t end, size_t element) {
    for (size_t top = 0; top < job.rows; top += SQUARE)
        for (size_t col = first; col < end; col++)
            for (size_t row = top; row < size_min(top + SQUARE, job.rows); row++)
                memcpy(job.target + (col * job.rows + row) * element, job.source + (row * job.cols + col) * element,
                       element);
}

/* With a constant size, each copy is one instruction. */
static mgpt_status transpose_band(void *user, size_t band) {
    const transposition *job = user;
    const size_t first = band * BAND, end = size_min(first + BAND, job->cols);
    if (job->element == sizeof(float)) {
        transpose_columns(*job, first, end, sizeof(float));
    } else if (job->element == sizeof(uint16_t)) {
        transpose_columns(*job, first, end, sizeof(uint16_t));
    } else {
        transpose_columns(*job, first, end, sizeof(double));
    }
    return MGPT_OK;
}

mgpt_status mgi_transpose(mgpt_context *context, const void *source, size_t rows, size_t cols, size_t element,
                          void *target) {
    transposition job = {source, target, rows, cols, element};
    return mgpt_parallel(context, size_divide_up(cols, BAND), transpose_band, &job);
}
