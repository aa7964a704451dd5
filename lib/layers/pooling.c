/* Pooling: each sequence of x (rows, width) becomes one row of y (sequences, width). That row is the mean of the rows
 * that are chosen: the last, the first, or all of them. The loops are in lib/devices/reference/sums.c. */
#include "layers/built_in.h"

static mgpt_pooling kind_of(const mgpt_layer *layer) { return *(const mgpt_pooling *)mgpt_layer_data(layer); }

/* The rows of `x` that sequence `index` of a bucket pools. */
static mgpt_tensor chosen_rows(const mgpt_layer *layer, mgpt_bucket bucket, size_t index, mgpt_tensor x) {
    const size_t length = bucket.sequences.length, first = bucket.first_row + index * length;
    if (kind_of(layer) == MGPT_POOL_MEAN) return mgpt_rows(x, first, length);
    return mgpt_rows(x, kind_of(layer) == MGPT_POOL_FIRST ? first : first + length - 1, 1);
}

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_REQUIRE(kind_of(layer) >= MGPT_POOL_LAST, "no kind of pooling is chosen");
    *output = input;
    return mgpt_declare_pooling(layer);
}

/* y = Σ chosen rows of x / their count */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    mgpt_queue *queue = mgpt_run_queue(run);
    MGPT_TRY(mgpt_clear(queue, y));
    for (mgpt_bucket bucket = {0}; mgpt_next_bucket(run, &bucket);) {
        for (size_t i = 0; i < bucket.sequences.count; i++) {
            const mgpt_tensor chosen = chosen_rows(layer, bucket, i, x);
            const mgpt_tensor mean = mgpt_rows(y, bucket.first_sequence + i, 1);
            MGPT_TRY(mgpt_add_row_sums(queue, chosen, mean));
            MGPT_TRY(mgpt_combine(queue, 1 / (double)chosen.rows, mean, 0, mgpt_absent(), mean));
        }
    }
    return MGPT_OK;
}

/* dx = dy / count in each chosen row, and 0 in the others. */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)x;
    mgpt_queue *queue = mgpt_run_queue(run);
    MGPT_TRY(mgpt_clear(queue, dx));
    for (mgpt_bucket bucket = {0}; mgpt_next_bucket(run, &bucket);) {
        for (size_t i = 0; i < bucket.sequences.count; i++) {
            const mgpt_tensor dchosen = chosen_rows(layer, bucket, i, dx);
            const mgpt_tensor dmean = mgpt_rows(dy, bucket.first_sequence + i, 1);
            MGPT_TRY(mgpt_combine(queue, 1, dchosen, 1 / (double)dchosen.rows, dmean, dchosen));
        }
    }
    return MGPT_OK;
}

const char *const mgpt_pooling_names[] = {"last", "first", "mean", NULL};
static const mgpt_setting settings[] = {{"kind", MGPT_SETTING_CHOICE, 0, mgpt_pooling_names}, END_OF_SETTINGS};

/* It has no parameters, so calc_delta_weights and update_weights have nothing to do. */
const mgpt_layer_type mgi_pooling_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "pooling",
    .data_size = sizeof(mgpt_pooling),
    .settings_size = sizeof(mgpt_pooling),
    .settings = settings,
    .declare = declare,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
};

mgpt_status mgpt_add_pooling(mgpt_layer *parent, const char *name, mgpt_pooling kind) {
    return mgpt_add_layer(parent, name, &mgi_pooling_type, &kind);
}
