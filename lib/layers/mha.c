/* Causal multi-head attention: q, k, v = qkv(x); mixed = softmax(q·kᵀ / √head_size)·v for each head; y = output(mixed).
 * The same methods serve whole sequences, generation from a cache and streaming: the run's streams hold the past. */
#include "layers/types.h"

typedef struct mha {
    mgpt_mha_options options;
    size_t q_width, kv_width;
    size_t ring;
} mha;

enum { QKV_PART, OUTPUT_PART };
enum { QKV, MIXED, LOG_SUMS, DQKV, DMIXED, NORMED_QK, QK_STATISTICS };

static mgpt_status fill_defaults(mgpt_mha_options *options, size_t width) {
    if (!options->heads) options->heads = 1;
    if (!options->kv_heads) options->kv_heads = options->heads;
    MGPT_REQUIRE(options->head_size || width % options->heads == 0,
                 "%zu heads do not divide the width of %zu; change either, or set a head size", options->heads, width);
    if (!options->head_size) options->head_size = width / options->heads;
    MGPT_REQUIRE(options->head_size <= MGPT_MAX_HEAD_SIZE, "the head size is %zu, but the most is %d; use more heads",
                 options->head_size, MGPT_MAX_HEAD_SIZE);
    MGPT_REQUIRE(options->heads % options->kv_heads == 0, "%zu kv_heads do not divide %zu heads", options->kv_heads,
                 options->heads);
    MGPT_REQUIRE(options->rotary_base == 0 || options->rotary_base >= 1, "rotary_base is %g, but must be at least 1",
                 options->rotary_base);
    MGPT_REQUIRE(options->rotary_base == 0 || options->head_size % 2 == 0,
                 "rotary positions need an even head size, not %zu", options->head_size);
    return MGPT_OK;
}

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    mha *self = mgpt_layer_data(layer);
    const mgpt_projection_options *projections = &self->options.projections;
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_TRY(mgi_expect_no_parts(layer));
    MGPT_TRY(fill_defaults(&self->options, input.width));
    self->q_width = self->options.heads * self->options.head_size;
    self->kv_width = self->options.kv_heads * self->options.head_size;

    MGPT_TRY(mgi_add_projection(layer, "qkv", projections, self->q_width + 2 * self->kv_width,
                                projections->input_deviation));
    MGPT_TRY(mgi_add_projection(layer, "output", projections, input.width, projections->output_deviation));
    MGPT_TRY(mgpt_declare_part(mgpt_part(layer, QKV_PART), input, output));
    MGPT_TRY(mgpt_declare_ring(layer, self->options.window, self->kv_width, &self->ring));
    return mgpt_declare_part(mgpt_part(layer, OUTPUT_PART), (mgpt_shape){.width = self->q_width}, output);
}

static mgpt_status plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const mha *self = mgpt_layer_data(layer);
    const size_t qk_width = self->q_width + self->kv_width;
    MGPT_TRY(mgpt_plan_slot(plan, layer, QKV, qk_width + self->kv_width, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, MIXED, self->q_width, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, LOG_SUMS, self->options.heads, MGPT_FOR_BACKWARD));
    MGPT_TRY(mgpt_plan_slot(plan, layer, DQKV, qk_width + self->kv_width, MGPT_FOR_DELTA));
    MGPT_TRY(mgpt_plan_slot(plan, layer, DMIXED, self->q_width, MGPT_FOR_CALL));
    if (self->options.norm_qk) {
        MGPT_TRY(mgpt_plan_slot(plan, layer, NORMED_QK, qk_width, MGPT_FOR_BACKWARD));
        MGPT_TRY(mgpt_plan_slot(plan, layer, QK_STATISTICS, 2 * qk_width / self->options.head_size, MGPT_FOR_BACKWARD));
    }
    MGPT_TRY(mgpt_plan_part(plan, mgpt_part(layer, QKV_PART)));
    return mgpt_plan_part(plan, mgpt_part(layer, OUTPUT_PART));
}

static mgpt_tensor q_of(const mha *self, mgpt_tensor qkv) { return mgpt_cols(qkv, 0, self->q_width); }
static mgpt_tensor k_of(const mha *self, mgpt_tensor qkv) { return mgpt_cols(qkv, self->q_width, self->kv_width); }
static mgpt_tensor v_of(const mha *self, mgpt_tensor qkv) {
    return mgpt_cols(qkv, self->q_width + self->kv_width, self->kv_width);
}
static mgpt_tensor qk_of(const mha *self, mgpt_tensor qkv) { return mgpt_cols(qkv, 0, self->q_width + self->kv_width); }

/* Where the queries and keys are once they are ready. The norm's gradient needs its input, so it writes elsewhere. */
static mgpt_tensor ready_qk(const mgpt_layer *layer, const mgpt_run *run) {
    const mha *self = mgpt_layer_data(layer);
    return qk_of(self, mgpt_slot(run, layer, self->options.norm_qk ? NORMED_QK : QKV));
}

static mgpt_normalization qk_norm(const mgpt_layer *layer, const mgpt_run *run) {
    const mha *self = mgpt_layer_data(layer);
    return (mgpt_normalization){.x = qk_of(self, mgpt_slot(run, layer, QKV)),
                                .statistics = mgpt_slot(run, layer, QK_STATISTICS),
                                .groups = self->options.heads + self->options.kv_heads,
                                .epsilon = 1e-6};
}

static mgpt_status rotate(const mha *self, const mgpt_run *run, bool backwards, mgpt_tensor qk) {
    if (self->options.rotary_base == 0) return MGPT_OK;
    const mgpt_rotation rotation = {mgpt_run_sequences(run), self->options.head_size, self->options.rotary_base,
                                    backwards};
    return mgpt_rotate(mgpt_run_queue(run), &rotation, qk, qk);
}

static mgpt_attention attention_of(const mgpt_layer *layer, const mgpt_run *run) {
    const mha *self = mgpt_layer_data(layer);
    const mgpt_tensor qk = ready_qk(layer, run);
    return (mgpt_attention){.sequences = mgpt_run_sequences(run),
                            .q = q_of(self, qk),
                            .k = k_of(self, qk),
                            .v = v_of(self, mgpt_slot(run, layer, QKV)),
                            .output = mgpt_slot(run, layer, MIXED),
                            .log_sums = mgpt_slot(run, layer, LOG_SUMS),
                            .head_size = self->options.head_size,
                            .window = self->options.window,
                            .ring = self->ring};
}

static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const mha *self = mgpt_layer_data(layer);
    const mgpt_attention attention = attention_of(layer, run);
    MGPT_TRY(mgpt_layer_forward(mgpt_part(layer, QKV_PART), run, x, mgpt_slot(run, layer, QKV)));
    if (self->options.norm_qk) {
        const mgpt_normalization norm = qk_norm(layer, run);
        MGPT_TRY(mgpt_normalize(mgpt_run_queue(run), &norm, ready_qk(layer, run)));
    }
    MGPT_TRY(rotate(self, run, false, ready_qk(layer, run)));
    MGPT_TRY(mgpt_attend(mgpt_run_queue(run), &attention));
    return mgpt_layer_forward(mgpt_part(layer, OUTPUT_PART), run, attention.output, y);
}

/* The same steps in reverse. For one head, with p = softmax(q·kᵀ / √d):
 *     dv = pᵀ·dmixed      dp = dmixed·vᵀ      ds = p ⊙ (dp − Σ_keys p ⊙ dp) / √d      dq = ds·k      dk = dsᵀ·q */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    const mha *self = mgpt_layer_data(layer);
    const mgpt_attention attention = attention_of(layer, run);
    const mgpt_tensor dmixed = mgpt_slot(run, layer, DMIXED), dqkv = mgpt_slot(run, layer, DQKV),
                      dqk = qk_of(self, dqkv);
    MGPT_TRY(mgpt_layer_calc_hidden_gradient(mgpt_part(layer, OUTPUT_PART), run, attention.output, dy, dmixed));
    MGPT_TRY(mgpt_attend_gradient(mgpt_run_queue(run), &attention, dmixed, q_of(self, dqkv), k_of(self, dqkv),
                                  v_of(self, dqkv)));
    MGPT_TRY(rotate(self, run, true, dqk));
    if (self->options.norm_qk) {
        const mgpt_normalization norm = qk_norm(layer, run);
        MGPT_TRY(mgpt_normalize_gradient(mgpt_run_queue(run), &norm, dqk, dqk));
    }
    return mgpt_layer_calc_hidden_gradient(mgpt_part(layer, QKV_PART), run, x, dqkv, dx);
}

static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    MGPT_TRY(mgpt_layer_calc_delta_weights(mgpt_part(layer, QKV_PART), run, x, mgpt_slot(run, layer, DQKV)));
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
