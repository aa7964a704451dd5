/* Declaring a model's layers: their shapes, parameters and KV caches. */
#include "core/checks.h"
#include "runtime/model.h"

#include <math.h>
#include <string.h>

uint64_t mgi_hash_name(const char *name) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 0x100000001B3U;
    return hash;
}

/* The entry of the hash table that holds this name, or the empty one where it belongs. */
static mgpt_parameter *entry_for(const mgpt_model *model, const char *name) {
    const size_t size = 2 * model->parameter_array.capacity;
    size_t at = mgi_hash_name(name) % size;
    while (model->by_name[at] && strcmp(model->parameters[model->by_name[at]].name, name) != 0) at = (at + 1) % size;
    return &model->by_name[at];
}

mgpt_parameter mgpt_model_find(const mgpt_model *model, const char *name) {
    return name && model->by_name ? *entry_for(model, name) : 0;
}

mgpt_status mgi_reserve_parameter(mgpt_model *model) {
    mgi_array *array = &model->parameter_array;
    if (model->by_name && model->parameter_count + 2 <= array->capacity) return MGPT_OK;
    MGPT_TRY(mgi_array_reserve(model->context, array, model->parameter_count + 2, sizeof *model->parameters));
    model->parameters = array->items;
    mgpt_free(model->by_name);
    model->by_name = mgpt_allocate(model->context, 2 * array->capacity, sizeof *model->by_name);
    if (!model->by_name) return MGPT_ERROR_MEMORY;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) *entry_for(model, model->parameters[p].name) = p;
    return MGPT_OK;
}

static mgpt_status check_declaring(const mgpt_layer *layer, bool has_weights) {
    MGPT_REQUIRE(layer && layer->state == DECLARING, "only a layer's `declare` may declare things for it");
    MGPT_REQUIRE(!has_weights || (layer->vtable.calc_delta_weights && layer->vtable.update_weights),
                 "a layer with parameters needs calc_delta_weights and update_weights");
    return MGPT_OK;
}

static bool is_dimension(size_t size) { return size >= 1 && size <= MGPT_MAX_SIZE; }

mgpt_status mgpt_declare_parameter(mgpt_layer *layer, const mgpt_parameter_spec *spec, mgpt_parameter *parameter) {
    MGPT_TRY(check_declaring(layer, true));
    MGPT_REQUIRE(spec && spec->name && *spec->name && (size_t)spec->role <= MGPT_ROLE_VECTOR,
                 "a parameter needs a name and a role");
    MGPT_TRY(MGI_CHECK_RESERVED(spec));
    MGPT_REQUIRE(is_dimension(spec->rows) && is_dimension(spec->cols),
                 "%s has the shape (%zu, %zu), but sizes run from 1 to %d", spec->name, spec->rows, spec->cols,
                 MGPT_MAX_SIZE);
    MGPT_REQUIRE(isfinite(spec->mean) && isfinite(spec->deviation) && spec->deviation >= 0,
                 "%s needs a finite mean and a deviation of 0 or more", spec->name);
    mgpt_model *model = layer->model;
    MGPT_TRY(mgi_reserve_parameter(model));
    model_parameter *added = &model->parameters[model->parameter_count + 1];
    *added = (model_parameter){
        .weight = {.rows = spec->rows, .cols = spec->cols, .stride = spec->cols, .dtype = model->dtype},
        .role = spec->role,
        .may_be_narrow = spec->may_be_narrow,
        .mean = spec->mean,
        .deviation = spec->deviation};
    MGPT_TRY(mgi_join_names(layer->path, spec->name, added->name));
    mgpt_parameter *entry = entry_for(model, added->name);
    MGPT_REQUIRE(!*entry, "two parameters are named %s; give their layers different names", added->name);
    *parameter = *entry = ++model->parameter_count;
    model->trainable_weights = model->weights = size_add(model->weights, size_multiply(spec->rows, spec->cols));
    return MGPT_OK;
}

mgpt_status mgpt_declare_tied(mgpt_layer *layer, const char *name, size_t rows, size_t cols,
                              mgpt_parameter *parameter) {
    MGPT_TRY(check_declaring(layer, true));
    const mgpt_parameter found = mgpt_model_find(layer->model, name);
    MGPT_REQUIRE(found, "it is tied to %s, but no earlier layer has a parameter of that name", name ? name : "nothing");
    const mgpt_tensor weight = layer->model->parameters[found].weight;
    MGPT_REQUIRE(weight.rows == rows && weight.cols == cols,
                 "it is tied to %s, which is (%zu, %zu), but needs (%zu, %zu)", name, weight.rows, weight.cols, rows,
                 cols);
    *parameter = found;
    return MGPT_OK;
}

static void note_that_it_mixes_rows(mgpt_layer *layer) {
    for (; layer; layer = layer->parent) layer->mixes_rows = true;
}

static mgpt_status declare_kv_cache(mgpt_layer *layer, kv_cache_shape shape, size_t *ring) {
    MGPT_TRY(check_declaring(layer, false));
    MGPT_REQUIRE(is_dimension(shape.width), "a KV cache's width is %zu, but sizes run from 1 to %d", shape.width,
                 MGPT_MAX_SIZE);
    *ring = layer->model->kv_caches.count;
    note_that_it_mixes_rows(layer);
    return mgi_array_append(layer->context, &layer->model->kv_caches, &shape, 1, sizeof shape);
}

mgpt_status mgpt_declare_kv_cache(mgpt_layer *layer, size_t window, size_t heads, size_t head_size, size_t *ring) {
    return declare_kv_cache(layer, (kv_cache_shape){window, size_multiply(heads, head_size), heads}, ring);
}

mgpt_status mgpt_declare_ring(mgpt_layer *layer, size_t window, size_t width, size_t *ring) {
    return declare_kv_cache(layer, (kv_cache_shape){.window = window, .width = width}, ring);
}

mgpt_status mgpt_declare_whole_sequences(mgpt_layer *layer) {
    MGPT_TRY(check_declaring(layer, false));
    layer->model->needs_whole_sequences = layer;
    note_that_it_mixes_rows(layer);
    return MGPT_OK;
}

mgpt_status mgpt_declare_pooling(mgpt_layer *layer) {
    MGPT_TRY(mgpt_declare_whole_sequences(layer));
    mgpt_model *model = layer->model;
    MGPT_REQUIRE(layer->parent == model->root, "pooling must be in the model's own sequence, not inside another layer");
    MGPT_REQUIRE(!model->pooling, "layer %s has pooled each sequence already", model->pooling->path);
    model->pooling = layer;
    return MGPT_OK;
}

static mgpt_status declare(mgpt_layer *layer) {
    if (layer->parent) MGPT_TRY(mgi_join_names(layer->parent->path, layer->name, layer->path));
    MGPT_TRY(mgi_check_settings(layer));
    MGPT_REQUIRE(is_dimension(layer->input.width) && layer->input.symbols <= MGPT_MAX_SIZE,
                 "its input has a width of %zu and %zu symbols, but sizes run from 1 to %d", layer->input.width,
                 layer->input.symbols, MGPT_MAX_SIZE);
    MGPT_TRY(layer->vtable.declare(layer, layer->input, &layer->output));
    MGPT_REQUIRE(is_dimension(layer->output.width) && layer->output.symbols == 0,
                 "its output has a width of %zu, but must be from 1 to %d real numbers", layer->output.width,
                 MGPT_MAX_SIZE);
    for (size_t i = 0; i < mgpt_part_count(layer); i++) {
        const mgpt_layer *part = mgpt_part(layer, i);
        MGPT_REQUIRE(part->state == DECLARED, "it has no use for its part \"%s\"", part->name);
    }
    return check_declaring(layer, layer->model->parameter_count >= layer->first_parameter);
}

mgpt_status mgpt_declare_part(mgpt_layer *part, mgpt_shape input, mgpt_shape *output) {
    MGPT_REQUIRE(part && part->model && part->state == UNDECLARED,
                 "a part is declared once, by its parent's `declare`");
    mgpt_model *model = part->model;
    part->state = DECLARING;
    part->input = input;
    part->number = model->layer_count++;
    part->first_parameter = model->parameter_count + 1;
    const mgpt_status status = declare(part);
    if (status != MGPT_OK && part->parent && !model->explained) {
        mgpt_set_error("layer %s (%s): %s", part->path, part->type->name, mgpt_last_error());
        model->explained = true;
    }
    part->end_parameter = model->parameter_count + 1;
    part->state = DECLARED;
    *output = part->output;
    return status;
}
