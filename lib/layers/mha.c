/* Multi-head attention, with grouped-query attention (GQA), RoPE and QK-norm as options:
 *
 *     q, k, v = qkv(x)
 *     q, k    = RoPE(q_norm(q)), RoPE(k_norm(k))
 *     mixed   = softmax(scale·q·kᵀ)·v, for each head
 *     y       = output(mixed)
 *
 * The same methods serve whole sequences, prefill, decoding and streaming: the run's streams hold the KV cache.
 * The loops are in lib/devices/reference/attention.c and rope.c. */
#include "core/sizes.h"
#include "layers/built_in.h"

typedef struct mha {
    mgpt_mha_options options;
    size_t q_width, kv_width;
    size_t kv_cache; /* Which of each stream's rings is this layer's. */
} mha;

enum { QKV_PART, OUTPUT_PART, Q_NORM_PART, K_NORM_PART };
enum { QKV, MIXED, LOG_SUMS, NORMED_QK, DQKV, DMIXED, DNORMED_QK }; /* Slots. A D marks a gradient. */

static mgpt_status fill_defaults(mgpt_mha_options *options, size_t width) {
    if (!options->heads) options->heads = 1;
    if (!options->kv_heads) options->kv_heads = options->heads;
    MGPT_REQUIRE(options->head_size || width % options->heads == 0,
                 "%zu heads do not divide the width of %zu; change either, or set a head size", options->heads, width);
    if (!options->head_size) options->head_size = width / options->heads;
    MGPT_REQUIRE(options->head_size <= MGPT_MAX_HEAD_SIZE, "the head size is %zu, but the most is %d; use more heads",
                 options->head_size, MGPT_MAX_HEAD_SIZE);
    MGPT_REQUIRE(size_multiply(options->heads, options->head_size) <= MGPT_MAX_SIZE,
                 "%zu heads of size %zu are wider than the limit of %d", options->heads, options->head_size,
                 MGPT_MAX_SIZE);
    MGPT_REQUIRE(options->heads % options->kv_heads == 0, "%zu kv_heads do not divide %zu heads", options->kv_heads,
                 options->heads);
    MGPT_REQUIRE(options->norm_qk || (!options->qk_gain && options->qk_epsilon == 0),
                 "the options of QK-norm need norm_qk");
    MGPT_REQUIRE(options->scale >= 0, "scale is %g, but must be above 0", options->scale);
    MGPT_REQUIRE(!options->bidirectional || !options->window, "bidirectional attention takes no window");
    return MGPT_OK;
}

static mgpt_status check_rope(const mgpt_mha_options *options) {
    const mgpt_rope_scaling *scaling = &options->rope_scaling;
    if (options->rotary_base == 0 && scaling->factor == 0) return MGPT_OK;
    MGPT_REQUIRE(options->rotary_base >= 1, "rotary_base is %g, but must be at least 1", options->rotary_base);
    MGPT_REQUIRE(options->head_size % 2 == 0, "rotary positions need an even head size, not %zu", options->head_size);
    MGPT_REQUIRE(scaling->factor == 0 || scaling->factor >= 1, "RoPE's scaling factor is %g, but must be at least 1",
                 scaling->factor);
    MGPT_REQUIRE(scaling->low_frequency_factor >= 0 && scaling->high_frequency_factor >= scaling->low_frequency_factor,
                 "RoPE's low_frequency_factor must be from 0 to its high_frequency_factor");
    return MGPT_OK;
}

static mgpt_status declare_qk_norm(mgpt_layer *layer, const char *name, size_t heads) {
    const mgpt_mha_options *options = mgpt_layer_data(layer);
    const mgpt_norm_options norm = {.rms = true,
                                    .no_gain = !options->qk_gain,
                                    .epsilon = options->qk_epsilon != 0 ? options->qk_epsilon : 1e-6,
                                    .groups = heads,
                                    .offset_gain = options->qk_offset_gain};
    mgpt_shape shape = {.width = heads * options->head_size};
    MGPT_TRY(mgpt_add_norm(layer, name, &norm));
    return mgpt_declare_part(mgpt_last_part(layer), shape, &shape);
}

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    mha *self = mgpt_layer_data(layer);
    const mgpt_mha_options *options = &self->options;
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_TRY(mgi_expect_no_parts(layer));
    MGPT_TRY(fill_defaults(&self->options, input.width));
    MGPT_TRY(check_rope(options));
    self->q_width = options->heads * options->head_size;
    self->kv_width = options->kv_heads * options->head_size;

    mgpt_projection_options projection = options->projections;
    MGPT_TRY(
        mgi_add_projection(layer, "qkv", &projection, self->q_width + 2 * self->kv_width, projection.input_deviation));
    projection.no_bias = projection.no_bias || options->no_output_bias;
    MGPT_TRY(mgi_add_projection(layer, "output", &projection, input.width, projection.output_deviation));
    MGPT_TRY(mgpt_declare_part(mgpt_part(layer, QKV_PART), input, output));
    if (options->norm_qk) {
        MGPT_TRY(declare_qk_norm(layer, "q_norm", options->heads));
        MGPT_TRY(declare_qk_norm(layer, "k_norm", options->kv_heads));
    }
    MGPT_TRY(options->bidirectional ? mgpt_declare_whole_sequences(layer)
                                    : mgpt_declare_kv_cache(layer, options->window, options->kv_heads,
                                                            options->head_size, &self->kv_cache));
    return mgpt_declare_part(mgpt_part(layer, OUTPUT_PART), (mgpt_shape){.width = self->q_width}, output);
}

static mgpt_status plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const mha *self = mgpt_layer_data(layer);
    const size_t qk_width = self->q_width + self->kv_width;
    MGPT_TRY(mgpt_plan_slot(plan, layer, QKV, qk_width + self->kv_width, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, MIXED, self->q_width, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, LOG_SUMS, self->options.heads, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, DQKV, qk_width + self->kv_width, MGPT_FOR_DELTA));
    if (mgpt_plan_trains(plan)) MGPT_TRY(mgpt_plan_slot(plan, layer, DMIXED, self->q_width, MGPT_FOR_CALL));
    /* QK-norm works in place, unless a gradient needs what it would overwrite: its input, or for a gain its dy. */
    if (self->options.norm_qk && mgpt_plan_trains(plan))
        MGPT_TRY(mgpt_plan_slot(plan, layer, NORMED_QK, qk_width, MGPT_FOR_BACKWARD));
    if (self->options.qk_gain) MGPT_TRY(mgpt_plan_slot(plan, layer, DNORMED_QK, qk_width, MGPT_FOR_DELTA));
    for (size_t i = 0; i < mgpt_part_count(layer); i++) MGPT_TRY(mgpt_plan_part(plan, mgpt_part(layer, i)));
    return MGPT_OK;
}

/* Queries, keys and values lie side by side. `qk` is the first two together. */
typedef struct projected {
    mgpt_tensor q, k, v, qk;
} projected;

/* The columns of the slot `qkv`. If the run has the slot `normed_qk`, q and k are in that one. */
static projected split(const mgpt_layer *layer, const mgpt_run *run, size_t qkv, size_t normed_qk) {
    const mha *self = mgpt_layer_data(layer);
    const size_t qk_width = self->q_width + self->kv_width;
    const mgpt_tensor all = mgpt_slot(run, layer, qkv), normed = mgpt_slot(run, layer, normed_qk);
    const mgpt_tensor qk = mgpt_cols(mgpt_present(normed) ? normed : all, 0, qk_width);
    return (projected){mgpt_cols(qk, 0, self->q_width), mgpt_cols(qk, self->q_width, self->kv_width),
                       mgpt_cols(all, qk_width, self->kv_width), qk};
}

static projected before_norm(const mgpt_layer *layer, const mgpt_run *run, size_t qkv) {
    return split(layer, run, qkv, qkv);
}

static mgpt_status apply_rope(const mha *self, const mgpt_run *run, mgpt_bucket bucket, bool backwards,
                              mgpt_tensor qk) {
    if (self->options.rotary_base == 0) return MGPT_OK;
    const mgpt_rotation rotation = {.sequences = bucket.sequences,
                                    .head_size = self->options.head_size,
                                    .base = self->options.rotary_base,
                                    .backwards = backwards,
                                    .scaling = self->options.rope_scaling};
    return mgpt_rotate(mgpt_run_queue(run), &rotation, mgpt_bucket_rows(bucket, qk), mgpt_bucket_rows(bucket, qk));
}

static mgpt_attention attention_of(const mgpt_layer *layer, const mgpt_run *run, mgpt_bucket bucket) {
    const mha *self = mgpt_layer_data(layer);
    const projected ready = split(layer, run, QKV, NORMED_QK);
    return (mgpt_attention){.sequences = bucket.sequences,
                            .q = mgpt_bucket_rows(bucket, ready.q),
                            .k = mgpt_bucket_rows(bucket, ready.k),
                            .v = mgpt_bucket_rows(bucket, ready.v),
                            .output = mgpt_bucket_rows(bucket, mgpt_slot(run, layer, MIXED)),
                            .log_sums = mgpt_bucket_rows(bucket, mgpt_slot(run, layer, LOG_SUMS)),
                            .head_size = self->options.head_size,
                            .window = self->options.window,
                            .ring = self->kv_cache,
                            .scale = self->options.scale,
                            .bidirectional = self->options.bidirectional};
}

static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const mha *self = mgpt_layer_data(layer);
    const projected raw = before_norm(layer, run, QKV), ready = split(layer, run, QKV, NORMED_QK);
    MGPT_TRY(mgpt_layer_forward(mgpt_part(layer, QKV_PART), run, x, mgpt_slot(run, layer, QKV)));
    if (self->options.norm_qk) {
        MGPT_TRY(mgpt_layer_forward(mgpt_part(layer, Q_NORM_PART), run, raw.q, ready.q));
        MGPT_TRY(mgpt_layer_forward(mgpt_part(layer, K_NORM_PART), run, raw.k, ready.k));
    }
    for (mgpt_bucket bucket = {0}; mgpt_next_bucket(run, &bucket);) {
        const mgpt_attention attention = attention_of(layer, run, bucket);
        MGPT_TRY(apply_rope(self, run, bucket, false, ready.qk));
        MGPT_TRY(mgpt_attend(mgpt_run_queue(run), &attention));
    }
    return mgpt_layer_forward(mgpt_part(layer, OUTPUT_PART), run, mgpt_slot(run, layer, MIXED), y);
}

/* The same steps in reverse. RoPE's gradient is the opposite rotation. For one head, with p = softmax(scale·q·kᵀ):
 *     dv = pᵀ·dmixed      dp = dmixed·vᵀ      ds = scale·p ⊙ (dp − Σ_keys p ⊙ dp)      dq = ds·k      dk = dsᵀ·q */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    const mha *self = mgpt_layer_data(layer);
    const mgpt_tensor mixed = mgpt_slot(run, layer, MIXED), dmixed = mgpt_slot(run, layer, DMIXED);
    const projected dready = split(layer, run, DQKV, DNORMED_QK);
    MGPT_TRY(mgpt_layer_calc_hidden_gradient(mgpt_part(layer, OUTPUT_PART), run, mixed, dy, dmixed));
    for (mgpt_bucket bucket = {0}; mgpt_next_bucket(run, &bucket);) {
        const mgpt_attention attention = attention_of(layer, run, bucket);
        MGPT_TRY(mgpt_attend_gradient(mgpt_run_queue(run), &attention, mgpt_bucket_rows(bucket, dmixed),
                                      mgpt_bucket_rows(bucket, dready.q), mgpt_bucket_rows(bucket, dready.k),
                                      mgpt_bucket_rows(bucket, dready.v)));
        MGPT_TRY(apply_rope(self, run, bucket, true, dready.qk));
    }
    if (self->options.norm_qk) {
        const projected raw = before_norm(layer, run, QKV), draw = before_norm(layer, run, DQKV);
        MGPT_TRY(mgpt_layer_calc_hidden_gradient(mgpt_part(layer, Q_NORM_PART), run, raw.q, dready.q, draw.q));
        MGPT_TRY(mgpt_layer_calc_hidden_gradient(mgpt_part(layer, K_NORM_PART), run, raw.k, dready.k, draw.k));
    }
    return mgpt_layer_calc_hidden_gradient(mgpt_part(layer, QKV_PART), run, x, mgpt_slot(run, layer, DQKV), dx);
}

/* All its parameters belong to its parts. Each is given its own x and dy, which the methods above have kept. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    const mha *self = mgpt_layer_data(layer);
    MGPT_TRY(mgpt_layer_calc_delta_weights(mgpt_part(layer, QKV_PART), run, x, mgpt_slot(run, layer, DQKV)));
    if (self->options.qk_gain) {
        const projected raw = before_norm(layer, run, QKV), dready = split(layer, run, DQKV, DNORMED_QK);
        MGPT_TRY(mgpt_layer_calc_delta_weights(mgpt_part(layer, Q_NORM_PART), run, raw.q, dready.q));
        MGPT_TRY(mgpt_layer_calc_delta_weights(mgpt_part(layer, K_NORM_PART), run, raw.k, dready.k));
    }
    return mgpt_layer_calc_delta_weights(mgpt_part(layer, OUTPUT_PART), run, mgpt_slot(run, layer, MIXED), dy);
}

static const mgpt_setting settings[] = {MHA_SETTINGS("", 0), END_OF_SETTINGS};

const mgpt_layer_type mgi_mha_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "mha",
    .data_size = sizeof(mha),
    .settings_size = sizeof(mgpt_mha_options),
    .settings = settings,
    .declare = declare,
    .plan = plan,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_mha(mgpt_layer *parent, const char *name, const mgpt_mha_options *options) {
    return mgpt_add_layer(parent, name, &mgi_mha_type, options);
}
