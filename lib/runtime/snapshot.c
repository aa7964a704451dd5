/* Snapshots: a copy of the trainable weights, in one slab. */
#include "runtime/model.h"

#include <minigpt/snapshot.h>

struct mgpt_snapshot {
    mgpt_queue *queue;
    mgi_slab copy;
    mgpt_tensor spare; /* Holds a part of a weight while it is exchanged with its copy. */
};

enum { SPARE_SIZE = 1 << 16 };

typedef enum action { TAKE, RESTORE, SWAP } action;

static mgpt_status exchange(const mgpt_snapshot *self, mgpt_tensor weight, mgpt_tensor copy) {
    const size_t size = weight.rows * weight.cols;
    for (size_t first = 0; first < size; first += self->spare.cols) {
        const size_t count = size_min(self->spare.cols, size - first);
        const mgpt_tensor a = mgpt_carve(weight, first, 1, count), b = mgpt_carve(copy, first, 1, count);
        const mgpt_tensor spare = mgpt_cols(self->spare, 0, count);
        MGPT_TRY(mgpt_copy(self->queue, a, spare));
        MGPT_TRY(mgpt_copy(self->queue, b, a));
        MGPT_TRY(mgpt_copy(self->queue, spare, b));
    }
    return MGPT_OK;
}

static mgpt_status act_on_each(const mgpt_snapshot *self, action what) {
    const mgpt_model *model = self->copy.model;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        const mgpt_tensor weight = model->parameters[p].weight, copy = slab_tensor(&self->copy, p);
        if (!mgpt_present(copy)) continue;
        if (what == TAKE) MGPT_TRY(mgpt_copy(self->queue, weight, copy));
        if (what == RESTORE) MGPT_TRY(mgpt_copy(self->queue, copy, weight));
        if (what == SWAP) MGPT_TRY(exchange(self, weight, copy));
    }
    return MGPT_OK;
}

static mgpt_status act(const mgpt_snapshot *self, action what) {
    MGPT_REQUIRE(self, "snapshot is NULL");
    MGPT_TRY(mgi_slab_check(&self->copy));
    return MGI_ON_DEVICE(self->copy.model->context, act_on_each(self, what));
}

static mgpt_status build(mgpt_snapshot *self, mgpt_model *model) {
    MGPT_TRY(mgi_model_own_weights(model));
    MGPT_TRY(mgpt_queue_create(model->context, 0, &self->queue));
    MGPT_TRY(mgi_slab_create(model, &self->copy));
    MGPT_TRY(mgpt_tensor_create(model->context, model->dtype, 1, size_min(SPARE_SIZE, model->weights), &self->spare));
    return mgpt_snapshot_take(self);
}

mgpt_status mgpt_snapshot_create(mgpt_model *model, mgpt_snapshot **snapshot) {
    MGPT_REQUIRE(model && snapshot, "model or snapshot is NULL");
    mgpt_snapshot *self = mgpt_allocate(model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = build(self, model);
    if (status == MGPT_OK) *snapshot = self;
    if (status != MGPT_OK) mgpt_snapshot_destroy(self);
    return status;
}

void mgpt_snapshot_destroy(mgpt_snapshot *snapshot) {
    if (!snapshot) return;
    mgpt_buffer_destroy(snapshot->spare.buffer);
    mgi_slab_destroy(&snapshot->copy);
    mgpt_queue_destroy(snapshot->queue);
    mgpt_free(snapshot);
}

mgpt_status mgpt_snapshot_take(mgpt_snapshot *snapshot) { return act(snapshot, TAKE); }
mgpt_status mgpt_snapshot_restore(mgpt_snapshot *snapshot) { return act(snapshot, RESTORE); }
mgpt_status mgpt_snapshot_swap(mgpt_snapshot *snapshot) { return act(snapshot, SWAP); }

mgpt_tensor mgpt_snapshot_weight(const mgpt_snapshot *snapshot, mgpt_parameter parameter) {
    return slab_tensor(&snapshot->copy, parameter);
}
