#include "train/replicas.h"

#include "runtime/model.h"

enum {
    /* For each thread: enough to pay for reading the weights, few enough to stay in cache. */
    SMALL_PIECE_ROWS = 256,
    PIECE_ROWS = 512,
    SMALL_MODEL = 1 << 21,      /* In weights. */
    MAX_PIECE_ROWS = 4096,      /* So that memory does not grow with the threads. */
    DEVICE_PIECE_ROWS = 16384,  /* A GPU wants all the work that fits. */
    MAX_LANE_WEIGHTS = 1 << 25, /* Over all lanes, since each has its own gradients. */
    MIN_LANE_ROWS = 64,         /* Fewer do not pay for summing one more set of gradients. */
    SMALL_WORK = 1 << 26        /* Weights times rows, below which single operations are too short to share well. */
};

static size_t count_lanes(const mgpt_model *model, size_t sequences, size_t length, size_t threads) {
    const size_t rows = size_multiply(sequences, length);
    const size_t lanes = size_max(size_min(size_min(threads, sequences), rows / MIN_LANE_ROWS), 1);
    if (size_multiply(model->weights, lanes) > MAX_LANE_WEIGHTS) return 1;
    const double busy = (double)sequences / (double)(size_divide_up(sequences, lanes) * threads);
    return busy >= 0.85 || size_multiply(model->weights, rows) < (size_t)SMALL_WORK * threads ? lanes : 1;
}

mgi_lanes mgi_choose_lanes(const mgpt_model *model, const mgpt_trainer_options *options) {
    const size_t threads = model->context->options.threads;
    const bool on_host = model->context->options.device->runs_on_host;
    const size_t sequences = size_divide_up(options->sequences, options->team ? options->team->size : 1);
    const size_t count = on_host ? count_lanes(model, sequences, options->length, threads) : 1;

    const size_t lane_rows = model->weights <= SMALL_MODEL ? SMALL_PIECE_ROWS : PIECE_ROWS;
    const size_t host_rows = count > 1 ? lane_rows : size_min(PIECE_ROWS * threads, MAX_PIECE_ROWS);
    const size_t rows = on_host ? host_rows : DEVICE_PIECE_ROWS;
    const size_t share = size_divide_up(sequences, count),
                 pieces = size_divide_up(share, size_max(rows / options->length, 1));
    return (mgi_lanes){count,
                       {.mode = options->evaluate_only ? MGPT_INFER : MGPT_TRAIN,
                        .sequences = size_divide_up(share, pieces),
                        .length = options->length,
                        .threads = count > 1 ? 1 : 0,
                        .profile = options->profile}};
}
