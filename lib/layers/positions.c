/* Learned positions: each row gets the vector of its place in its sequence. */
#include "layers/types.h"

#include <minigpt/stream.h>

typedef struct positions {
    mgpt_positions_options options;
    mgpt_parameter table; /* (length, width) */
} positions;

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    positions *self = mgpt_layer_data(layer);
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_REQUIRE(self->options.length > 0, "length is 0");
    *output = input;
    const mgpt_parameter_spec table = {.name = "table",
                                       .rows = self->options.length,
                                       .cols = input.width,
                                       .role = MGPT_ROLE_EMBEDDING,
                                       .deviation = self->options.deviation != 0 ? self->options.deviation : 0.02};
    return mgpt_declare_parameter(layer, &table, &self->table);
}

/* Sequences with no streams all start at 0, and form one group. Each stream is a group of its own. */
static size_t group_count(mgpt_sequences sequences) { return sequences.streams ? sequences.count : 1; }

static mgpt_tensor group_rows(mgpt_sequences sequences, size_t group, mgpt_tensor x) {
    return sequences.streams ? mgpt_rows(x, group * sequences.length, sequences.length) : x;
}

static uint64_t group_start(mgpt_sequences sequences, size_t group) {
    return sequences.streams ? mgpt_stream_position(sequences.streams[group]) : 0;
}

/* y = x + table[position] */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const positions *self = mgpt_layer_data(layer);
    const mgpt_sequences sequences = mgpt_run_sequences(run);
    for (size_t group = 0; group < group_count(sequences); group++) {
        const uint64_t start = group_start(sequences, group);
        MGPT_REQUIRE(start < self->options.length && start + sequences.length <= self->options.length,
                     "a sequence reaches a length of %llu, but the model has learned only %zu positions",
                     (unsigned long long)(start + sequences.length), self->options.length);
        const mgpt_tensor vectors = mgpt_rows(mgpt_weight(run, self->table), start, sequences.length);
        MGPT_TRY(
            mgpt_add(mgpt_run_queue(run), group_rows(sequences, group, x), vectors, group_rows(sequences, group, y)));
    }
    return MGPT_OK;
}

/* dx = dy */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)layer, (void)x;
    return mgpt_copy(mgpt_run_queue(run), dy, dx);
}

/* dtable[position] += dy, over all sequences. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    (void)x;
    const positions *self = mgpt_layer_data(layer);
    const mgpt_sequences sequences = mgpt_run_sequences(run);
    for (size_t group = 0; group < group_count(sequences); group++) {
        const mgpt_tensor dvectors =
            mgpt_rows(mgpt_gradient(run, self->table), group_start(sequences, group), sequences.length);
        MGPT_TRY(mgpt_add_row_sums(mgpt_run_queue(run), group_rows(sequences, group, dy), dvectors));
    }
    return MGPT_OK;
}

static mgpt_status update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const positions *self = mgpt_layer_data(layer);
    return mgpt_update_parameter(optimizer, run, self->table);
}

static const mgpt_setting settings[] = {SETTING("", 0, mgpt_positions_options, length, SIZE),
                                        SETTING("", 0, mgpt_positions_options, deviation, REAL), END_OF_SETTINGS};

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
