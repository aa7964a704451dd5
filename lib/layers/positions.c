/* Learned positions: each row gets the vector of its place in its sequence. The loops, which add rows that repeat and
 * sum their gradients, are in lib/devices/reference/sums.c. */
#include "layers/built_in.h"

#include <minigpt/stream.h>

typedef struct positions {
    mgpt_positions_options options;
    mgpt_parameter table;      /* (length, width) */
    mgpt_parameter type_table; /* (types, width), or none. Every row of a batch has type 0. */
} positions;

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    positions *self = mgpt_layer_data(layer);
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_REQUIRE(self->options.length > 0, "length is 0");
    *output = input;
    mgpt_parameter_spec spec = {.name = "table",
                                .rows = self->options.length,
                                .cols = input.width,
                                .role = MGPT_ROLE_EMBEDDING,
                                .deviation = self->options.deviation != 0 ? self->options.deviation : 0.02};
    MGPT_TRY(mgpt_declare_parameter(layer, &spec, &self->table));
    spec.name = "type_table";
    spec.rows = self->options.types;
    return spec.rows ? mgpt_declare_parameter(layer, &spec, &self->type_table) : MGPT_OK;
}

/* Steps through sequences that take the same rows of the table: a bucket that starts at position 0, or one stream. */
static bool next_aligned(const mgpt_run *run, mgpt_bucket *bucket, uint64_t *start) {
    if (!mgpt_next_bucket(run, bucket)) return false;
    if (bucket->sequences.streams) bucket->sequences.count = 1;
    *start = bucket->sequences.streams ? mgpt_stream_position(bucket->sequences.streams[0]) : 0;
    return true;
}

/* y = x + table[position] + type_table[0] */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const positions *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    uint64_t start = 0;
    for (mgpt_bucket bucket = {0}; next_aligned(run, &bucket, &start);) {
        const size_t length = bucket.sequences.length;
        MGPT_REQUIRE(start < self->options.length && start + length <= self->options.length,
                     "a sequence reaches a length of %llu, but the model has learned only %zu positions",
                     (unsigned long long)(start + length), self->options.length);
        const mgpt_tensor vectors = mgpt_rows(mgpt_weight(run, self->table), (size_t)start, length);
        MGPT_TRY(mgpt_add(queue, mgpt_bucket_rows(bucket, x), vectors, mgpt_bucket_rows(bucket, y)));
    }
    return self->type_table ? mgpt_add(queue, y, mgpt_rows(mgpt_weight(run, self->type_table), 0, 1), y) : MGPT_OK;
}

/* dx = dy */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)layer, (void)x;
    return mgpt_copy(mgpt_run_queue(run), dy, dx);
}

/* dtable[position] += dy, over all sequences, and dtype_table[0] += Σ_rows dy. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    (void)x;
    const positions *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    uint64_t start = 0;
    for (mgpt_bucket bucket = {0}; next_aligned(run, &bucket, &start);) {
        const mgpt_tensor dvectors = mgpt_rows(mgpt_gradient(run, self->table), (size_t)start, bucket.sequences.length);
        MGPT_TRY(mgpt_add_row_sums(queue, mgpt_bucket_rows(bucket, dy), dvectors));
    }
    return mgpt_add_row_sums(queue, dy, mgpt_rows(mgpt_gradient(run, self->type_table), 0, 1));
}

static mgpt_status update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const positions *self = mgpt_layer_data(layer);
    MGPT_TRY(mgpt_update_parameter(optimizer, run, self->table));
    return mgpt_update_parameter(optimizer, run, self->type_table);
}

static const mgpt_setting settings[] = {SETTING("", 0, mgpt_positions_options, length, SIZE),
                                        SETTING("", 0, mgpt_positions_options, deviation, REAL),
                                        SETTING("", 0, mgpt_positions_options, types, SIZE), END_OF_SETTINGS};

const mgpt_layer_type mgi_positions_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "positions",
    .data_size = sizeof(positions),
    .settings_size = sizeof(mgpt_positions_options),
    .settings = settings,
    .declare = declare,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = calc_delta_weights,
    .update_weights = update_weights,
};

mgpt_status mgpt_add_positions(mgpt_layer *parent, const char *name, const mgpt_positions_options *options) {
    return mgpt_add_layer(parent, name, &mgi_positions_type, options);
}
