/* Trees of layers. */
#include "core/checks.h"
#include "runtime/model.h"

#include <minigpt/sequence.h>
#include <stdio.h>
#include <string.h>

static mgpt_status copy_type(const mgpt_layer_type *type, mgpt_layer_type *vtable) {
    MGPT_TRY(mgi_copy_vtable("the layer type", type, vtable, sizeof *vtable));
    MGPT_REQUIRE(vtable->name, "a layer type needs a name");
    MGPT_REQUIRE(vtable->declare && vtable->forward && vtable->calc_hidden_gradient,
                 "the layer type %s lacks declare, forward or calc_hidden_gradient", vtable->name);
    MGPT_REQUIRE(vtable->settings_size <= vtable->data_size,
                 "the layer type %s has a settings_size above its data_size", vtable->name);
    return MGPT_OK;
}

static mgpt_status create_layer(mgpt_context *context, const mgpt_layer_type *type, const void *settings,
                                mgpt_layer **layer) {
    mgpt_layer_type vtable;
    MGPT_TRY(copy_type(type, &vtable));
    const size_t data_offset = size_round_up(sizeof **layer, 64);
    mgpt_layer *self = mgpt_allocate(context, 1, size_add(data_offset, vtable.data_size));
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_layer){
        .type = type, .vtable = vtable, .data = (char *)self + data_offset, .context = context, .tree_size = 1};
    if (settings) memcpy(self->data, settings, vtable.settings_size);
    *layer = self;
    return MGPT_OK;
}

void mgi_layer_destroy(mgpt_layer *layer) {
    if (!layer) return;
    if (layer->vtable.destroy) layer->vtable.destroy(layer);
    for (size_t i = 0; i < layer->parts.count; i++) mgi_layer_destroy(mgpt_part(layer, i));
    mgpt_free(layer->parts.items);
    mgpt_free(layer);
}

mgpt_status mgpt_sequence_create(mgpt_context *context, mgpt_layer **sequence) {
    MGPT_REQUIRE(context && sequence, "context or sequence is NULL");
    return create_layer(context, &mgi_sequence_type, NULL, sequence);
}

void mgpt_sequence_destroy(mgpt_layer *sequence) { mgi_layer_destroy(sequence); }

static mgpt_status check_room(const mgpt_layer *parent) {
    MGPT_REQUIRE(parent->state != DECLARED, "cannot add a layer to a model that is already made");
    size_t depth = 1;
    for (; parent->parent; parent = parent->parent) depth++;
    MGPT_REQUIRE(depth < MGPT_MAX_DEPTH, "layers are nested more than %d deep", MGPT_MAX_DEPTH);
    MGPT_REQUIRE(parent->tree_size < MGPT_MAX_LAYERS, "a model has at most %d layers, counting their parts",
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
    MGPT_TRY(check_room(parent));
    char own_name[MGPT_NAME_SIZE] = "";
    if (name) {
        MGPT_TRY(mgi_join_names("", name, own_name));
    } else {
        snprintf(own_name, sizeof own_name, "%zu", parent->parts.count);
    }
    mgpt_layer *part = NULL;
    MGPT_TRY(mgi_array_reserve(parent->context, &parent->parts, parent->parts.count + 1, sizeof part));
    MGPT_TRY(create_layer(parent->context, type, settings, &part));
    memcpy(part->name, own_name, sizeof own_name);
    part->parent = parent;
    part->model = parent->model;
    ((mgpt_layer **)parent->parts.items)[parent->parts.count++] = part;
    if (parent->state == UNDECLARED) parent->given_parts++;
    for (mgpt_layer *above = parent; above; above = above->parent) above->tree_size++;
    return MGPT_OK;
}

static mgpt_status copy_parts(const mgpt_layer *source, mgpt_layer *target) {
    for (size_t i = 0; i < source->given_parts; i++) {
        const mgpt_layer *part = mgpt_part(source, i);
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

size_t mgpt_part_count(const mgpt_layer *layer) { return layer->parts.count; }
mgpt_layer *mgpt_part(const mgpt_layer *layer, size_t index) {
    return index < layer->parts.count ? ((mgpt_layer **)layer->parts.items)[index] : NULL;
}
mgpt_layer *mgpt_last_part(const mgpt_layer *layer) { return mgpt_part(layer, layer->parts.count - 1); }
void *mgpt_layer_data(const mgpt_layer *layer) { return layer->data; }
mgpt_context *mgpt_layer_context(const mgpt_layer *layer) { return layer->context; }

mgpt_layer_info mgpt_layer_get_info(const mgpt_layer *layer) {
    return (mgpt_layer_info){layer->type, layer->name, layer->path, layer->input, layer->output, layer->given_parts};
}
