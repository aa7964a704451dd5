/* The values of a model's parameters. */
#include "core/dtype.h"
#include "runtime/model.h"

#include <minigpt/random.h>

static mgpt_status check_parameter(const mgpt_model *model, mgpt_parameter parameter) {
    MGPT_REQUIRE(model, "model is NULL");
    MGPT_REQUIRE(parameter >= 1 && parameter <= model->parameter_count,
                 "there is no parameter %zu; they run from 1 to %zu", parameter, model->parameter_count);
    return MGPT_OK;
}

static mgpt_status check_values(const mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype,
                                const void *values) {
    MGPT_TRY(check_parameter(model, parameter));
    const model_parameter *own = &model->parameters[parameter];
    MGPT_REQUIRE(values, "values is NULL");
    const mgi_element_type *type = mgi_element_type_of(dtype);
    MGPT_REQUIRE(type && type->to_floats, "weights cannot be %s", mgpt_dtype_name(dtype));
    MGPT_REQUIRE(own->weight.cols % type->block == 0, "%s has rows of %zu, but %s needs a multiple of %zu", own->name,
                 own->weight.cols, type->name, type->block);
    return MGPT_OK;
}

mgpt_status mgi_model_check_weights(const mgpt_model *model) {
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        MGPT_REQUIRE(mgpt_present(model->parameters[p].weight), "the parameter %s has no values yet",
                     model->parameters[p].name);
    }
    return MGPT_OK;
}

mgpt_status mgpt_model_read(const mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, void *values) {
    MGPT_TRY(check_values(model, parameter, dtype, values));
    const mgpt_tensor weight = model->parameters[parameter].weight;
    MGPT_REQUIRE(mgpt_present(weight), "the parameter %s has no values yet", model->parameters[parameter].name);
    mgpt_view view;
    MGPT_TRY(mgpt_map(weight, MGPT_READ, &view));
    return close_view(view, mgpt_convert(weight.dtype, view.data, dtype, values, weight.rows * weight.cols));
}

/* The type in which a parameter keeps values that are given in `dtype`. */
static mgpt_dtype stored_type(const mgpt_model *model, const model_parameter *parameter, mgpt_dtype dtype) {
    /* Other devices widen bfloat16 for every product, which is slower than widening it once. */
    const bool is_wanted = model->context->options.device->runs_on_host || mgi_element_type_of(dtype)->block > 1;
    const bool stays =
        parameter->may_be_narrow && model->dtype == MGPT_F32 && dtype_is_low_precision(dtype) && is_wanted;
    return stays ? dtype : model->dtype;
}

static void replace_weight(model_parameter *parameter, mgpt_tensor weight) {
    if (!parameter->shared) mgpt_buffer_destroy(parameter->weight.buffer);
    parameter->weight = weight;
    parameter->shared = false;
}

/* Has `fill` write every value of a parameter, in a new buffer unless the one that it has will do. */
static mgpt_status refill(mgpt_model *model, model_parameter *parameter, mgpt_dtype dtype, mgi_filler fill,
                          const void *source) {
    mgpt_tensor weight = parameter->weight;
    const bool is_new = !parameter_is_writable(parameter) || weight.dtype != dtype;
    if (is_new) MGPT_TRY(mgpt_tensor_create(model->context, dtype, weight.rows, weight.cols, &weight));
    mgpt_view view;
    mgpt_status status = mgpt_map(weight, MGPT_WRITE, &view);
    if (status == MGPT_OK) status = close_view(view, fill(source, view));
    if (status == MGPT_OK) status = mgpt_pack_weights(weight);
    if (is_new && status == MGPT_OK) replace_weight(parameter, weight);
    if (is_new && status != MGPT_OK) mgpt_buffer_destroy(weight.buffer);
    return status;
}

mgpt_status mgi_model_fill(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, mgi_filler fill,
                           const void *source) {
    MGPT_TRY(check_values(model, parameter, dtype, source));
    model_parameter *own = &model->parameters[parameter];
    return refill(model, own, stored_type(model, own, dtype), fill, source);
}

typedef struct typed_values {
    mgpt_dtype dtype;
    const void *values;
} typed_values;

static mgpt_status fill_from_values(const void *source, mgpt_view target) {
    const typed_values *given = source;
    return mgpt_convert(given->dtype, given->values, target.tensor.dtype, target.data,
                        target.tensor.rows * target.tensor.cols);
}

mgpt_status mgpt_model_write(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, const void *values) {
    MGPT_REQUIRE(values, "values is NULL");
    return mgi_model_fill(model, parameter, dtype, fill_from_values, &(typed_values){dtype, values});
}

mgpt_status mgpt_model_borrow(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, const void *values) {
    MGPT_TRY(check_values(model, parameter, dtype, values));
    model_parameter *own = &model->parameters[parameter];
    const size_t alignment = dtype_is_real(dtype) ? mgpt_dtype_bytes(dtype, 1) : sizeof(uint16_t);
    if (stored_type(model, own, dtype) != dtype || (uintptr_t)values % alignment != 0) {
        return mgpt_model_write(model, parameter, dtype, values);
    }
    mgpt_tensor weight;
    MGPT_TRY(mgi_tensor_borrow(model->context, dtype, own->weight.rows, own->weight.cols, values, &weight));
    replace_weight(own, weight);
    return MGPT_OK;
}

void mgi_model_share(mgpt_model *model, mgpt_parameter parameter, mgpt_tensor weight) {
    replace_weight(&model->parameters[parameter], weight);
    model->parameters[parameter].shared = true;
}

void mgi_model_inherit(mgpt_model *heir, mgpt_model *donor) {
    for (mgpt_parameter p = 1; p <= heir->parameter_count; p++) {
        model_parameter *taker = &heir->parameters[p], *giver = &donor->parameters[mgpt_model_find(donor, taker->name)];
        if (!taker->shared || taker->weight.buffer != giver->weight.buffer) continue;
        taker->shared = giver->shared;
        giver->shared = true;
    }
    heir->release = donor->release;
    heir->owner = donor->owner;
    donor->release = NULL;
    mgpt_model_destroy(donor);
}

typedef struct drawing {
    const model_parameter *parameter;
    uint64_t key;
    mgpt_view target;
} drawing;

enum { DRAWS_PER_TASK = 1 << 14 };

static mgpt_status draw_some(void *user, size_t task) {
    const drawing *job = user;
    const double mean = job->parameter->mean, deviation = job->parameter->deviation;
    const size_t end = size_min((task + 1) * DRAWS_PER_TASK, job->target.tensor.rows * job->target.tensor.cols);
    for (size_t i = task * DRAWS_PER_TASK; i < end; i++) {
        mgpt_set(job->target, 0, i, deviation > MGPT_ZERO ? mean + deviation * mgpt_random_normal(job->key, i) : mean);
    }
    return MGPT_OK;
}

static mgpt_status fill_at_random(const void *source, mgpt_view target) {
    drawing job = *(const drawing *)source;
    job.target = target;
    const size_t tasks = size_divide_up(target.tensor.rows * target.tensor.cols, DRAWS_PER_TASK);
    return mgpt_parallel(target.tensor.buffer->context, tasks, draw_some, &job);
}

/* Keyed by name, so that adding a layer leaves the others' starting values as they were. */
mgpt_status mgpt_model_initialize(mgpt_model *model, mgpt_parameter parameter, uint64_t seed) {
    MGPT_TRY(check_parameter(model, parameter));
    model_parameter *own = &model->parameters[parameter];
    const drawing job = {.parameter = own, .key = mgpt_random(seed, mgi_hash_name(own->name))};
    return refill(model, own, model->dtype, fill_at_random, &job);
}

static bool must_be_copied(const mgpt_model *model, const model_parameter *parameter) {
    const mgpt_tensor weight = parameter->weight;
    return !parameter->frozen && weight.buffer && (!parameter_is_writable(parameter) || weight.dtype != model->dtype);
}

size_t mgi_model_unowned_bytes(const mgpt_model *model) {
    size_t count = 0;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        const model_parameter *own = &model->parameters[p];
        if (must_be_copied(model, own)) count += own->weight.rows * own->weight.cols;
    }
    return mgpt_dtype_bytes(model->dtype, count);
}

static mgpt_status fill_from_tensor(const void *source, mgpt_view target) {
    mgpt_view view;
    MGPT_TRY(mgpt_map(*(const mgpt_tensor *)source, MGPT_READ, &view));
    return close_view(view, fill_from_values(&(typed_values){view.tensor.dtype, view.data}, target));
}

mgpt_status mgi_model_own_weights(mgpt_model *model) {
    MGPT_TRY(mgi_model_check_weights(model));
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        model_parameter *own = &model->parameters[p];
        if (must_be_copied(model, own)) MGPT_TRY(refill(model, own, model->dtype, fill_from_tensor, &own->weight));
    }
    return MGPT_OK;
}
