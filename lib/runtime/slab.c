/* Slabs: gradients, moments and snapshots each take one buffer, with a place for every trainable parameter. */
#include "runtime/model.h"

static size_t room_for(const model_parameter *parameter) {
    return parameter->frozen ? 0 : size_round_up(parameter->weight.rows * parameter->weight.cols, 16);
}

static size_t slab_size(const mgpt_model *model) {
    size_t size = 0;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) size = size_add(size, room_for(&model->parameters[p]));
    return size;
}

size_t mgi_slab_bytes(const mgpt_model *model) { return mgpt_dtype_bytes(model->dtype, slab_size(model)); }

mgpt_status mgi_slab_create(const mgpt_model *model, mgi_slab *slab) {
    *slab = (mgi_slab){.model = model, .freezes = model->freezes};
    slab->starts = mgpt_allocate(model->context, model->parameter_count + 2, sizeof *slab->starts);
    if (!slab->starts) return MGPT_ERROR_MEMORY;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++)
        slab->starts[p + 1] = slab->starts[p] + room_for(&model->parameters[p]);
    return mgpt_tensor_create(model->context, model->dtype, 1, slab_size(model), &slab->all);
}

void mgi_slab_destroy(mgi_slab *slab) {
    mgpt_buffer_destroy(slab->all.buffer);
    mgpt_free(slab->starts);
}

mgpt_status mgi_slab_check(const mgi_slab *slab) {
    MGPT_REQUIRE(slab->freezes == slab->model->freezes,
                 "parameters were frozen or thawed after this run, optimizer or snapshot was made; make a new one");
    return MGPT_OK;
}
