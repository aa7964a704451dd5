#include "train/replicas.h"

#include "runtime/model.h"

enum {
    /* Rows in a micro-batch for each thread: enough to pay for reading the weights, few enough to stay in cache. */
    MICRO_BATCH_ROWS = 512,
    SMALL_MICRO_BATCH_ROWS = 256,
    SMALL_MODEL = 1 << 21,           /* Models with at most this many weights take the small micro-batch. */
    MAX_MICRO_BATCH_ROWS = 4096,     /* This limit keeps memory from growing with the threads. */
    DEVICE_MICRO_BATCH_ROWS = 16384, /* A GPU wants all the work that fits. */
    MAX_REPLICA_WEIGHTS = 1 << 25,   /* This limit is over all the replicas, since each has its own gradients. */
    MIN_REPLICA_ROWS = 64,           /* Fewer rows do not pay for summing one more set of gradients. */
    SMALL_WORK = 1 << 26             /* Weights times rows, below which single operations are too short to share. */
};

static size_t count_replicas(const mgpt_model *model, size_t sequences, size_t length, size_t threads) {
    const size_t rows = size_multiply(sequences, length);
    const size_t replicas = size_max(size_min(size_min(threads, sequences), rows / MIN_REPLICA_ROWS), 1);
    if (size_multiply(model->weights, replicas) > MAX_REPLICA_WEIGHTS) return 1;
    const double busy = (double)sequences / (double)(size_divide_up(sequences, replicas) * threads);
    return busy >= 0.85 || size_multiply(model->weights, rows) < (size_t)SMALL_WORK * threads ? replicas : 1;
}

mgi_replicas mgi_choose_replicas(const mgpt_model *model, const mgpt_trainer_options *options) {
    const size_t threads = model->context->options.threads;
    const bool on_host = model->context->options.device->runs_on_host;
    const size_t sequences = size_divide_up(options->sequences, options->team ? options->team->size : 1);
    const size_t count = on_host ? count_replicas(model, sequences, options->length, threads) : 1;

    const size_t replica_rows = model->weights <= SMALL_MODEL ? SMALL_MICRO_BATCH_ROWS : MICRO_BATCH_ROWS;
    const size_t host_rows = count > 1 ? replica_rows : size_min(MICRO_BATCH_ROWS * threads, MAX_MICRO_BATCH_ROWS);
    const size_t rows = on_host ? host_rows : DEVICE_MICRO_BATCH_ROWS;
    const size_t share = size_divide_up(sequences, count),
                 micro_batches = size_divide_up(share, size_max(rows / options->length, 1));
    return (mgi_replicas){count,
                          {.mode = options->evaluate_only ? MGPT_INFER : MGPT_TRAIN,
                           .sequences = size_divide_up(share, micro_batches),
                           .length = options->length,
                           .threads = count > 1 ? 1 : 0,
                           .profile = options->profile}};
}
