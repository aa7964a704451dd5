/* Building a language model's network again: to add or merge LoRA adapters, or to grow the vocabulary. Layers never
 * change, so a new network takes over the old one's weights. */
#include "models/language_model.h"
#include "models/network.h"
#include "runtime/model.h"

/* A file may have stored the parameter in fewer bits. */
static mgpt_status copy_as_float(const mgpt_model *network, mgpt_parameter parameter, mgpt_tensor *copy) {
    const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
    MGPT_TRY(mgpt_tensor_create(mgpt_model_get_info(network).context, MGPT_F32, weight.rows, weight.cols, copy));
    mgpt_view view;
    MGPT_TRY(mgpt_map(*copy, MGPT_WRITE, &view));
    return close_view(view, mgpt_model_read(network, parameter, MGPT_F32, view.data));
}

mgpt_status mgi_merged_weight(const mgpt_language_model *model, const char *name, mgpt_tensor *merged) {
    const mgpt_model *old = model->network;
    *merged = mgpt_absent();
    if (!mgi_adapter_of(old, name, "lora_up")) return MGPT_OK;
    mgpt_product product = {.alpha = model->description.gpt.lora.scale, .beta = 1};
    mgpt_queue *queue = NULL;
    mgpt_status status = mgpt_queue_create(mgpt_model_get_info(old).context, 0, &queue);
    if (status == MGPT_OK) status = copy_as_float(old, mgi_adapter_of(old, name, "lora_up"), &product.a);
    if (status == MGPT_OK) status = copy_as_float(old, mgi_adapter_of(old, name, "lora_down"), &product.b);
    if (status == MGPT_OK) status = copy_as_float(old, mgpt_model_find(old, name), &product.c);
    if (status == MGPT_OK) status = mgpt_multiply(queue, &product);
    *merged = product.c;
    mgpt_buffer_destroy(product.a.buffer);
    mgpt_buffer_destroy(product.b.buffer);
    mgpt_queue_destroy(queue);
    return status;
}

/* A parameter has one row for each token, or, as the head's bias does, one number. Each new token gets the mean of the
 * old ones, so that its logit starts among theirs. */
static mgpt_status grow(const mgpt_model *old, const char *name, mgpt_model *network, mgpt_parameter parameter) {
    const mgpt_parameter source = mgpt_model_find(old, name);
    const mgpt_tensor before = mgpt_model_parameter(old, source).weight;
    const mgpt_tensor after = mgpt_model_parameter(network, parameter).weight;
    const size_t width = before.cols == after.cols ? after.cols : 1;
    const size_t kept = before.rows * before.cols, count = after.rows * after.cols, old_tokens = kept / width;
    float *values = mgpt_allocate(mgpt_model_get_info(old).context, count, sizeof *values);
    if (!values) return MGPT_ERROR_MEMORY;
    mgpt_status status = mgpt_model_read(old, source, MGPT_F32, values);
    float *mean = values + kept;
    for (const float *row = values; row < mean; row += width)
        for (size_t i = 0; i < width; i++) mean[i] += row[i] / (float)old_tokens;
    for (size_t at = kept + width; at < count; at++) values[at] = values[at - width];
    if (status == MGPT_OK) status = mgpt_model_write(network, parameter, MGPT_F32, values);
    mgpt_free(values);
    return status;
}

static mgpt_status take_weight(const mgpt_language_model *model, mgpt_model *network, mgpt_parameter parameter) {
    const mgpt_parameter_info wanted = mgpt_model_parameter(network, parameter);
    const mgpt_tensor old = mgpt_model_parameter(model->network, mgpt_model_find(model->network, wanted.name)).weight;
    const size_t rows = wanted.weight.rows, cols = wanted.weight.cols;
    const size_t old_tokens = mgpt_model_get_info(model->network).input.symbols;
    const size_t tokens = mgpt_model_get_info(network).input.symbols;
    const bool more_rows = old.cols == cols && old.rows == old_tokens && rows == tokens;
    const bool more_cols = old.rows == 1 && rows == 1 && old.cols == old_tokens && cols == tokens;
    if (tokens > old_tokens && (more_rows || more_cols)) return grow(model->network, wanted.name, network, parameter);

    MGPT_TRY(mgi_share_parameter(network, parameter, model->network));
    mgpt_tensor merged;
    mgpt_status status = mgi_merged_weight(model, wanted.name, &merged);
    if (status == MGPT_OK && mgpt_present(merged)) status = mgi_write_parameter(network, parameter, merged);
    mgpt_buffer_destroy(merged.buffer);
    return status;
}

static mgpt_status take_weights(const mgpt_language_model *model, uint64_t seed, mgpt_model *network) {
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(network).parameter_count; parameter++) {
        MGPT_TRY(mgi_is_adapter(mgpt_model_parameter(network, parameter).name)
                     ? mgpt_model_initialize(network, parameter, seed)
                     : take_weight(model, network, parameter));
    }
    return MGPT_OK;
}

mgpt_status mgi_language_model_rebuild(const mgpt_language_model *model, const mgpt_description *description,
                                       uint64_t seed, mgpt_model **network) {
    mgpt_context *context = mgpt_model_get_info(model->network).context;
    mgpt_model *made = NULL;
    MGPT_TRY(mgi_network_create(context, description, &(mgpt_model_options){.no_weights = true}, &made));
    const mgpt_status status = take_weights(model, seed, made);
    if (status != MGPT_OK) {
        mgpt_model_destroy(made);
        return status;
    }
    *network = made;
    return MGPT_OK;
}

void mgi_language_model_adopt(mgpt_language_model *model, const mgpt_description *description, mgpt_model *network) {
    mgi_model_inherit(network, model->network);
    model->network = network;
    model->description = *description;
}

mgpt_status mgpt_language_model_merge_lora(mgpt_language_model *model) {
    MGPT_REQUIRE(model, "model is NULL");
    if (model->description.gpt.lora.rank == 0) return MGPT_OK;
    mgpt_description merged = model->description;
    merged.gpt.lora = (mgpt_lora_options){0};

    mgpt_model *network = NULL;
    MGPT_TRY(mgi_language_model_rebuild(model, &merged, 0, &network));
    mgi_language_model_adopt(model, &merged, network);
    return MGPT_OK;
}
