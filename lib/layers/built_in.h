/* The built-in layer types, and the settings that several of them share. */
#ifndef MINIGPT_LAYERS_BUILT_IN_H
#define MINIGPT_LAYERS_BUILT_IN_H

#include <minigpt/layers.h>

extern const mgpt_layer_type mgi_activation_type, mgi_block_type, mgi_dropout_type, mgi_embedding_type,
    mgi_feed_forward_type, mgi_linear_type, mgi_mha_type, mgi_norm_type, mgi_pooling_type, mgi_positions_type,
    mgi_residual_type;

/* Rows of a schema (runtime/schema.h), for options of `type` that lie `at` bytes into a layer's data. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `prefix` is a string literal that is joined to the next. */
#define SETTING(prefix, at, type, member, kind)                                                                        \
    { prefix #member, MGPT_SETTING_##kind, (at) + offsetof(type, member), NULL }
/* NOLINTEND(bugprone-macro-parentheses) */
#define END_OF_SETTINGS                                                                                                \
    { NULL, MGPT_SETTING_SIZE, 0, NULL }

#define PROJECTION_SETTINGS(prefix, at)                                                                                \
    SETTING(prefix, at, mgpt_projection_options, no_bias, FLAG),                                                       \
        SETTING(prefix, at, mgpt_projection_options, input_deviation, REAL),                                           \
        SETTING(prefix, at, mgpt_projection_options, output_deviation, REAL),                                          \
        SETTING(prefix, at, mgpt_projection_options, lora.rank, SIZE),                                                 \
        SETTING(prefix, at, mgpt_projection_options, lora.scale, REAL)

#define MHA_SETTINGS(prefix, at)                                                                                       \
    SETTING(prefix, at, mgpt_mha_options, heads, SIZE), SETTING(prefix, at, mgpt_mha_options, kv_heads, SIZE),         \
        SETTING(prefix, at, mgpt_mha_options, head_size, SIZE), SETTING(prefix, at, mgpt_mha_options, window, SIZE),   \
        SETTING(prefix, at, mgpt_mha_options, rotary_base, REAL),                                                      \
        SETTING(prefix, at, mgpt_mha_options, no_output_bias, FLAG),                                                   \
        SETTING(prefix, at, mgpt_mha_options, qk_gain, FLAG), SETTING(prefix, at, mgpt_mha_options, qk_epsilon, REAL), \
        SETTING(prefix, at, mgpt_mha_options, qk_offset_gain, FLAG),                                                   \
        SETTING(prefix, at, mgpt_mha_options, bidirectional, FLAG),                                                    \
        SETTING(prefix, at, mgpt_mha_options, scale, REAL),                                                            \
        SETTING(prefix, at, mgpt_mha_options, rope_scaling.factor, REAL),                                              \
        SETTING(prefix, at, mgpt_mha_options, rope_scaling.low_frequency_factor, REAL),                                \
        SETTING(prefix, at, mgpt_mha_options, rope_scaling.high_frequency_factor, REAL),                               \
        SETTING(prefix, at, mgpt_mha_options, rope_scaling.original_context, SIZE),                                    \
        SETTING(prefix, at, mgpt_mha_options, norm_qk, FLAG),                                                          \
        PROJECTION_SETTINGS(prefix, (at) + offsetof(mgpt_mha_options, projections))

#define FEED_FORWARD_SETTINGS(prefix, at)                                                                              \
    SETTING(prefix, at, mgpt_feed_forward_options, hidden, SIZE),                                                      \
        {prefix "activation", MGPT_SETTING_CHOICE, (at) + offsetof(mgpt_feed_forward_options, activation),             \
         mgpt_activation_names},                                                                                       \
        PROJECTION_SETTINGS(prefix, (at) + offsetof(mgpt_feed_forward_options, projections))

#define NORM_SETTINGS(prefix, at)                                                                                      \
    SETTING(prefix, at, mgpt_norm_options, rms, FLAG), SETTING(prefix, at, mgpt_norm_options, no_gain, FLAG),          \
        SETTING(prefix, at, mgpt_norm_options, no_bias, FLAG), SETTING(prefix, at, mgpt_norm_options, epsilon, REAL),  \
        SETTING(prefix, at, mgpt_norm_options, groups, SIZE),                                                          \
        SETTING(prefix, at, mgpt_norm_options, offset_gain, FLAG)

/* For the `declare` of a layer that takes no ids. */
mgpt_status mgi_expect_reals(mgpt_shape input);

/* For the `declare` of a layer that makes all its own parts. */
mgpt_status mgi_expect_no_parts(const mgpt_layer *layer);

/* Adds one of the two Linear layers that `options` describes. */
mgpt_status mgi_add_projection(mgpt_layer *parent, const char *name, const mgpt_projection_options *options,
                               size_t outputs, double deviation);

/* Whether the type is the library's own. */
bool mgi_is_built_in(const mgpt_layer_type *type);

#endif
