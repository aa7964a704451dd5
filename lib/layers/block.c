/* The GPT block: attention and then a feed-forward layer, each with a residual connection and a norm.
 * It is a chain, so its four methods are those of a sequence, in lib/runtime/sequence.c. Its parts are in mha.c,
 * feed_forward.c, norm.c and residual.c. */
#include "layers/built_in.h"

#include <stdio.h>

static mgpt_status add_norm(mgpt_layer *parent, const char *half, const char *role, const mgpt_block_options *options) {
    char name[MGPT_NAME_SIZE];
    snprintf(name, sizeof name, "%s_%s", half, role);
    return mgpt_add_norm(parent, name, &options->norm);
}

/* Adds x + f(norm(x)); with norm_after, norm(x + f(x)); with norm_both, x + output_norm(f(norm(x))). */
static mgpt_status add_half(mgpt_layer *block, const char *name, const mgpt_layer_type *f, const void *f_options) {
    const mgpt_block_options *options = mgpt_layer_data(block);
    MGPT_TRY(mgpt_add_residual(block, ""));
    mgpt_layer *branch = mgpt_last_part(block);
    if (!options->norm_after) MGPT_TRY(add_norm(branch, name, "norm", options));
    MGPT_TRY(mgpt_add_layer(branch, name, f, f_options));
    if (options->norm_both) MGPT_TRY(add_norm(branch, name, "output_norm", options));
    if (options->dropout != 0) MGPT_TRY(mgpt_add_dropout(branch, "dropout", options->dropout));
    return options->norm_after ? add_norm(block, name, "norm", options) : MGPT_OK;
}

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    const mgpt_block_options *options = mgpt_layer_data(layer);
    MGPT_TRY(mgi_expect_no_parts(layer));
    MGPT_REQUIRE(!options->norm_after || !options->norm_both, "norm_after and norm_both exclude each other");
    MGPT_TRY(add_half(layer, "attention", &mgi_mha_type, &options->attention));
    MGPT_TRY(add_half(layer, "feed_forward", &mgi_feed_forward_type, &options->feed_forward));
    return mgpt_sequence_declare(layer, input, output);
}

static const mgpt_setting settings[] = {
    MHA_SETTINGS("attention.", offsetof(mgpt_block_options, attention)),
    FEED_FORWARD_SETTINGS("feed_forward.", offsetof(mgpt_block_options, feed_forward)),
    NORM_SETTINGS("norm.", offsetof(mgpt_block_options, norm)),
    SETTING("", 0, mgpt_block_options, norm_after, FLAG),
    SETTING("", 0, mgpt_block_options, dropout, REAL),
    SETTING("", 0, mgpt_block_options, norm_both, FLAG),
    END_OF_SETTINGS};

const mgpt_layer_type mgi_block_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "block",
    .data_size = sizeof(mgpt_block_options),
    .settings_size = sizeof(mgpt_block_options),
    .settings = settings,
    .declare = declare,
    .plan = mgpt_sequence_plan,
    .forward = mgpt_sequence_forward,
    .calc_hidden_gradient = mgpt_sequence_calc_hidden_gradient,
    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_block(mgpt_layer *parent, const char *name, const mgpt_block_options *options) {
    return mgpt_add_layer(parent, name, &mgi_block_type, options);
}
