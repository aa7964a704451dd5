/* Adding and merging LoRA adapters. Layers never change, so either way a new network takes over the old weights. */
#include "models/language_model.h"
#include "models/network.h"

#include <stdio.h>
#include <string.h>

typedef mgpt_status (*weight_setter)(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, const void *values);

/* On the CPU a view is the tensor itself, so it can be borrowed; any other device copies it before this returns. */
static mgpt_status set_weight(weight_setter set, mgpt_model *network, mgpt_parameter parameter, mgpt_tensor weight) {
    mgpt_view view;
    MGPT_TRY(mgpt_map(weight, MGPT_READ, &view));
    const mgpt_status status = set(network, parameter, weight.dtype, view.data);
    const mgpt_status unmapped = mgpt_unmap(view);
    return status == MGPT_OK ? unmapped : status;
}

/* The part of the adapter beside the weight with this name, or 0. */
static mgpt_parameter adapter_of(const mgpt_model *network, const char *weight_name, const char *part) {
    const char *last = strrchr(weight_name, '.');
    if (!last || strcmp(last, ".weight") != 0) return 0;
    char name[MGPT_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s.%s", (int)(last - weight_name), weight_name, part);
    return mgpt_model_find(network, name);
}

/* A file may have stored the parameter in 8 or 16 bits. */
static mgpt_status copy_as_float(const mgpt_model *network, mgpt_parameter parameter, mgpt_tensor *copy) {
    const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
    MGPT_TRY(mgpt_tensor_create(mgpt_model_get_info(network).context, MGPT_F32, weight.rows, weight.cols, copy));
    mgpt_view view;
    MGPT_TRY(mgpt_map(*copy, MGPT_WRITE, &view));
    const mgpt_status status = mgpt_model_read(network, parameter, MGPT_F32, view.data);
    const mgpt_status unmapped = mgpt_unmap(view);
    return status == MGPT_OK ? unmapped : status;
}

/* W + scale·up·down */
static mgpt_status merge(const mgpt_language_model *model, const char *name, mgpt_model *network,
                         mgpt_parameter parameter) {
    const mgpt_model *old = model->network;
    mgpt_product product = {.alpha = model->description.gpt.lora.scale, .beta = 1};
    mgpt_queue *queue = NULL;
    mgpt_status status = mgpt_queue_create(mgpt_model_get_info(old).context, 0, &queue);
    if (status == MGPT_OK) status = copy_as_float(old, adapter_of(old, name, "lora_up"), &product.a);
    if (status == MGPT_OK) status = copy_as_float(old, adapter_of(old, name, "lora_down"), &product.b);
    if (status == MGPT_OK) status = copy_as_float(old, mgpt_model_find(old, name), &product.c);
    if (status == MGPT_OK) status = mgpt_multiply(queue, &product);
    if (status == MGPT_OK) status = set_weight(mgpt_model_write, network, parameter, product.c);
    mgpt_buffer_destroy(product.a.buffer);
    mgpt_buffer_destroy(product.b.buffer);
    mgpt_buffer_destroy(product.c.buffer);
    mgpt_queue_destroy(queue);
    return status;
}

static mgpt_status take_weights(const mgpt_language_model *model, uint64_t seed, mgpt_model *network) {
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(network).parameter_count; parameter++) {
        const mgpt_parameter_info wanted = mgpt_model_parameter(network, parameter);
        if (strstr(wanted.name, ".lora_")) {
            MGPT_TRY(mgpt_model_initialize(network, parameter, seed));
            continue;
        }
        const mgpt_parameter_info old =
            mgpt_model_parameter(model->network, mgpt_model_find(model->network, wanted.name));
        MGPT_REQUIRE(old.name && old.weight.rows == wanted.weight.rows && old.weight.cols == wanted.weight.cols,
                     "the network does not match its description, which has %s (%zu, %zu)", wanted.name,
                     wanted.weight.rows, wanted.weight.cols);
        MGPT_TRY(adapter_of(model->network, wanted.name, "lora_up")
                     ? merge(model, wanted.name, network, parameter)
                     : set_weight(mgpt_model_borrow, network, parameter, old.weight));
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

static void release_network(void *network) { mgpt_model_destroy(network); }

mgpt_status mgi_language_model_adopt(mgpt_language_model *model, const mgpt_description *description,
                                     mgpt_model *network) {
    MGPT_TRY(mgpt_model_on_destroy(network, release_network, model->network));
    model->network = network;
    model->description = *description;
    return MGPT_OK;
}

mgpt_status mgpt_language_model_merge_lora(mgpt_language_model *model) {
    MGPT_REQUIRE(model, "model is NULL");
    if (model->description.gpt.lora.rank == 0) return MGPT_OK;
    mgpt_description merged = model->description;
    merged.gpt.lora = (mgpt_lora_options){0};

    mgpt_model *network = NULL;
    MGPT_TRY(mgi_language_model_rebuild(model, &merged, 0, &network));
    const mgpt_status status = mgi_language_model_adopt(model, &merged, network);
    if (status != MGPT_OK) mgpt_model_destroy(network);
    return status;
}
