#include "layers/built_in.h"

#include "runtime/model.h"

#include <string.h>

static const mgpt_layer_type *find_among(const mgpt_layer_type *const *types, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(types[i]->name, name) == 0) return types[i];
    }
    return NULL;
}

static const mgpt_layer_type *find_built_in(const char *name) {
    static const mgpt_layer_type *const built_in[] = {&mgi_activation_type, &mgi_block_type,        &mgi_dropout_type,
                                                      &mgi_embedding_type,  &mgi_feed_forward_type, &mgi_linear_type,
                                                      &mgi_mha_type,        &mgi_norm_type,         &mgi_pooling_type,
                                                      &mgi_positions_type,  &mgi_residual_type,     &mgi_sequence_type};
    return find_among(built_in, sizeof built_in / sizeof *built_in, name);
}

bool mgi_is_built_in(const mgpt_layer_type *type) { return find_built_in(type->name) == type; }

const mgpt_layer_type *mgpt_find_layer_type(const mgpt_context *context, const char *name) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    const mgpt_layer_type *own = find_among(info.layer_types, info.layer_type_count, name);
    return own ? own : find_built_in(name);
}

mgpt_status mgi_expect_reals(mgpt_shape input) {
    MGPT_REQUIRE(input.symbols == 0, "it takes real numbers, but is given ids; put an embedding before it");
    return MGPT_OK;
}

mgpt_status mgi_expect_no_parts(const mgpt_layer *layer) {
    MGPT_REQUIRE(mgpt_part_count(layer) == 0, "it makes its own parts, and takes no others");
    return MGPT_OK;
}
