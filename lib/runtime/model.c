/* Making a model from its layers, and choosing what in it is frozen. */
#include "runtime/model.h"

#include "core/checks.h"

#include <string.h>

static mgpt_status build(mgpt_model *model, const mgpt_layer *layers, const mgpt_model_options *options) {
    mgpt_shape output;
    MGPT_TRY(mgi_reserve_parameter(model));
    MGPT_TRY(mgi_layer_copy(layers, model, &model->root));
    MGPT_TRY(mgpt_declare_part(model->root, options->input, &output));
    if (options->no_weights) return MGPT_OK;

    MGPT_TRY(mgpt_check_memory(model->context, mgpt_dtype_bytes(model->dtype, model->weights), "the model"));
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++)
        MGPT_TRY(mgpt_model_initialize(model, p, options->seed));
    return MGPT_OK;
}

mgpt_status mgpt_model_create(const mgpt_layer *layers, const mgpt_model_options *options, mgpt_model **model) {
    MGPT_REQUIRE(layers && model, "layers or model is NULL");
    MGPT_REQUIRE(layers->type == &mgi_sequence_type, "a model is made from a sequence, not from a %s layer",
                 layers->type->name);
    MGPT_REQUIRE(options && options->input.width, "the model's input width is 0");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE(options->dtype == MGPT_F32 || options->dtype == MGPT_F64,
                 "a model computes in float32 or float64, not %s", mgpt_dtype_name(options->dtype));
    mgpt_model *self = mgpt_allocate(layers->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = layers->context;
    self->dtype = options->dtype;
    const mgpt_status status = MGI_ON_DEVICE(self->context, build(self, layers, options));
    if (status == MGPT_OK) *model = self;
    if (status != MGPT_OK) mgpt_model_destroy(self);
    return status;
}

void mgpt_model_destroy(mgpt_model *model) {
    if (!model) return;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++)
        if (!model->parameters[p].shared) mgpt_buffer_destroy(model->parameters[p].weight.buffer);
    mgi_layer_destroy(model->root);
    mgpt_free(model->parameters);
    mgpt_free(model->by_name);
    mgpt_free(model->kv_caches.items);
    if (model->release) model->release(model->owner);
    mgpt_free(model);
}

mgpt_status mgpt_model_on_destroy(mgpt_model *model, void (*release)(void *owner), void *owner) {
    MGPT_REQUIRE(model && !model->release, "the model is NULL, or has something to release already");
    model->release = release;
    model->owner = owner;
    return MGPT_OK;
}

mgpt_model_info mgpt_model_get_info(const mgpt_model *model) {
    return (mgpt_model_info){.context = model->context,
                             .layers = model->root,
                             .input = model->root->input,
                             .output = model->root->output,
                             .dtype = model->dtype,
                             .parameter_count = model->parameter_count,
                             .weights = model->weights,
                             .trainable_weights = model->trainable_weights,
                             .pools = model->pooling != NULL};
}

mgpt_parameter_info mgpt_model_parameter(const mgpt_model *model, mgpt_parameter parameter) {
    if (parameter == 0 || parameter > model->parameter_count) return (mgpt_parameter_info){.name = NULL};
    const model_parameter *found = &model->parameters[parameter];
    return (mgpt_parameter_info){found->name, found->weight, found->role, found->frozen};
}

static void set_frozen(mgpt_model *model, model_parameter *parameter, bool frozen) {
    if (parameter->frozen == frozen) return;
    const size_t size = parameter->weight.rows * parameter->weight.cols;
    model->trainable_weights = frozen ? model->trainable_weights - size : model->trainable_weights + size;
    parameter->frozen = frozen;
    model->freezes++;
}

mgpt_status mgpt_model_freeze(mgpt_model *model, const char *name, bool frozen) {
    MGPT_REQUIRE(model && name, "model or name is NULL");
    const mgpt_parameter exact = mgpt_model_find(model, name);
    if (exact) {
        set_frozen(model, &model->parameters[exact], frozen);
        return MGPT_OK;
    }
    const size_t length = strlen(name);
    bool found = length == 0;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        model_parameter *parameter = &model->parameters[p];
        if (length > 0 && (strncmp(parameter->name, name, length) != 0 || parameter->name[length] != '.')) continue;
        set_frozen(model, parameter, frozen);
        found = true;
    }
    MGPT_REQUIRE(found, "the model has no parameter, and no layer with parameters, named %s", name);
    return MGPT_OK;
}
