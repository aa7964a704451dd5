/* Copies of a model, so that one can learn while others serve. */
#include "runtime/model.h"

#include <string.h>

static mgpt_status check_same_parameters(const mgpt_model *source, const mgpt_model *target) {
    MGPT_REQUIRE(source->parameter_count == target->parameter_count,
                 "the source has %zu parameters, but the target has %zu", source->parameter_count,
                 target->parameter_count);
    for (mgpt_parameter p = 1; p <= source->parameter_count; p++) {
        const model_parameter *from = &source->parameters[p], *to = &target->parameters[p];
        MGPT_REQUIRE(strcmp(from->name, to->name) == 0 && from->weight.rows == to->weight.rows &&
                         from->weight.cols == to->weight.cols,
                     "the source has %s (%zu, %zu) where the target has %s (%zu, %zu)", from->name, from->weight.rows,
                     from->weight.cols, to->name, to->weight.rows, to->weight.cols);
    }
    return MGPT_OK;
}

mgpt_status mgpt_model_copy_weights(const mgpt_model *source, mgpt_model *target) {
    MGPT_REQUIRE(source && target, "source or target is NULL");
    MGPT_TRY(check_same_parameters(source, target));
    MGPT_TRY(mgi_model_check_weights(source));
    for (mgpt_parameter p = 1; source != target && p <= source->parameter_count; p++) {
        mgpt_view view;
        MGPT_TRY(mgpt_map(source->parameters[p].weight, MGPT_READ, &view));
        MGPT_TRY(close_view(view, mgpt_model_write(target, p, view.tensor.dtype, view.data)));
    }
    return MGPT_OK;
}

mgpt_status mgpt_model_copy(const mgpt_model *model, mgpt_model **copy) {
    MGPT_REQUIRE(model && copy, "model or copy is NULL");
    const mgpt_model_options options = {.input = model->root->input, .dtype = model->dtype, .no_weights = true};
    mgpt_model *made = NULL;
    mgpt_status status = mgpt_model_create(model->root, &options, &made);
    if (status == MGPT_OK) status = mgpt_model_copy_weights(model, made);
    for (mgpt_parameter p = 1; status == MGPT_OK && p <= model->parameter_count; p++)
        status = mgpt_model_freeze(made, model->parameters[p].name, model->parameters[p].frozen);
    if (status == MGPT_OK) *copy = made;
    if (status != MGPT_OK) mgpt_model_destroy(made);
    return status;
}
