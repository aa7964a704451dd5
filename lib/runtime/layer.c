/* Trees of layers. */
#include "layers/types.h"
#include "runtime/model.h"

#include <stdio.h>
#include <string.h>

void *mgi_make_room(mgpt_context *context, void *array, size_t count, size_t item_size) {
    const bool is_full = (count & (count - 1)) == 0; /* Capacities are powers of two. */
    return is_full ? mgpt_reallocate(context, array, size_max(2 * count, 1), item_size) : array;
}

static mgpt_status create_layer(mgpt_context *context, const mgpt_layer_type *type, const void *settings,
                                mgpt_layer **layer) {
    const size_t data_offset = size_round_up(sizeof **layer, 64);
    mgpt_layer *self = mgpt_allocate(context, 1, size_add(data_offset, type->data_size));
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_layer){.type = type, .data = (char *)self + data_offset, .context = context, .family_size = 1};
    if (settings) memcpy(self->data, settings, type->settings_size);
    *layer = self;
    return MGPT_OK;
}

void mgi_layer_destroy(mgpt_layer *layer) {
    if (!layer) return;
    if (layer->type->destroy) layer->type->destroy(layer);
    for (size_t i = 0; i < layer->part_count; i++) mgi_layer_destroy(layer->parts[i]);
    mgpt_free(layer->parts);
    mgpt_free(layer);
}

mgpt_status mgpt_sequence_create(mgpt_context *context, mgpt_layer **sequence) {
    MGPT_REQUIRE(context && sequence, "context or sequence is NULL");
    return create_layer(context, &mgi_sequence_type, NULL, sequence);
}

void mgpt_sequence_destroy(mgpt_layer *sequence) { mgi_layer_destroy(sequence); }

static mgpt_status check_type(const mgpt_layer_type *type) {
    MGPT_REQUIRE(type && type->size >= sizeof *type && type->name,
                 "a layer type needs a name, and a size of sizeof(mgpt_layer_type)");
    MGPT_REQUIRE(type->declare && type->forward && type->calc_hidden_gradient,
                 "the layer type %s lacks declare, forward or calc_hidden_gradient", type->name);
    MGPT_REQUIRE(type->settings_size <= type->data_size, "the layer type %s has a settings_size above its data_size",
                 type->name);
    return MGPT_OK;
}

static mgpt_status check_room(const mgpt_layer *parent) {
    MGPT_REQUIRE(parent->state != DECLARED, "cannot add a layer to a model that is already made");
    size_t depth = 1;
    for (; parent->parent; parent = parent->parent) depth++;
    MGPT_REQUIRE(depth < MGPT_MAX_DEPTH, "layers are nested more than %d deep", MGPT_MAX_DEPTH);
    MGPT_REQUIRE(parent->family_size < MGPT_MAX_LAYERS, "a model has at most %d layers, counting their parts",
                 MGPT_MAX_LAYERS);
    return MGPT_OK;
}

mgpt_status mgi_join_names(const char *prefix, const char *name, char joined[MGPT_NAME_SIZE]) {
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    MGPT_REQUIRE(!name[strspn(name, allowed)], "the name \"%s\" may hold only letters, digits, _ and .", name);
    const int length = snprintf(joined, MGPT_NAME_SIZE, "%s%s%s", prefix, *prefix && *name ? "." : "", name);
    MGPT_REQUIRE(length < MGPT_NAME_SIZE, "the name %s... is longer than %d bytes", joined, MGPT_NAME_SIZE - 1);
    return MGPT_OK;
}

mgpt_status mgpt_add_layer(mgpt_layer *parent, const char *name, const mgpt_layer_type *type, const void *settings) {
    MGPT_REQUIRE(parent, "parent is NULL");
    MGPT_TRY(check_type(type));
    MGPT_TRY(check_room(parent));
    char own_name[MGPT_NAME_SIZE] = "";
    if (name) {
        MGPT_TRY(mgi_join_names("", name, own_name));
    } else {
        snprintf(own_name, sizeof own_name, "%zu", parent->part_count);
    }
    mgpt_layer **parts = mgi_make_room(parent->context, parent->parts, parent->part_count, sizeof *parts);
    if (!parts) return MGPT_ERROR_MEMORY;
    parent->parts = parts;

    mgpt_layer *part = NULL;
    MGPT_TRY(create_layer(parent->context, type, settings, &part));
    memcpy(part->name, own_name, sizeof own_name);
    part->parent = parent;
    part->model = parent->model;
    parts[parent->part_count++] = part;
    if (parent->state == UNDECLARED) parent->given_parts++;
    for (mgpt_layer *above = parent; above; above = above->parent) above->family_size++;
    return MGPT_OK;
}

static mgpt_status copy_parts(const mgpt_layer *source, mgpt_layer *target) {
    for (size_t i = 0; i < source->given_parts; i++) {
        const mgpt_layer *part = source->parts[i];
        MGPT_TRY(mgpt_add_layer(target, part->name, part->type, part->data));
        MGPT_TRY(copy_parts(part, mgpt_last_part(target)));
    }
    return MGPT_OK;
}

mgpt_status mgi_layer_copy(const mgpt_layer *source, mgpt_model *model, mgpt_layer **copy) {
    MGPT_TRY(create_layer(source->context, source->type, source->data, copy));
    (*copy)->model = model;
    return copy_parts(source, *copy);
}

size_t mgpt_part_count(const mgpt_layer *layer) { return layer->part_count; }
mgpt_layer *mgpt_part(const mgpt_layer *layer, size_t index) {
    return index < layer->part_count ? layer->parts[index] : NULL;
}
mgpt_layer *mgpt_last_part(const mgpt_layer *layer) { return mgpt_part(layer, layer->part_count - 1); }
void *mgpt_layer_data(const mgpt_layer *layer) { return layer->data; }
mgpt_context *mgpt_layer_context(const mgpt_layer *layer) { return layer->context; }

mgpt_layer_info mgpt_layer_get_info(const mgpt_layer *layer) {
    return (mgpt_layer_info){layer->type, layer->name, layer->path, layer->input, layer->output, layer->given_parts};
}
