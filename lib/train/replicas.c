#include "train/replicas.h"

#include "core/dtype.h"
#include "layers/built_in.h"
#include "runtime/run.h"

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

enum {
    WIDE_HEAD = 1024,       /* From this many classes on, the head works in chunks. */
    CHUNK_LOGITS = 1 << 24, /* All the replicas' chunks have at most this many logits, down to FEWEST_ROWS each. */
    FEWEST_ROWS = 128       /* Saving memory stops here: with fewer rows, a product waits for its weights. */
};

/* `room` is the rows that may be under way at once. */
static size_t count_replicas(const mgpt_model *model, size_t sequences, size_t length, size_t threads, size_t room) {
    const size_t rows = size_multiply(sequences, length);
    const size_t replicas = size_max(size_min(size_min(threads, sequences), rows / MIN_REPLICA_ROWS), 1);
    if (size_multiply(model->trainable_weights, replicas) > MAX_REPLICA_WEIGHTS) return 1;
    /* Every replica of a large frozen model reads all of it from memory, which takes many rows to pay for. */
    const bool is_large = size_multiply(model->weights, replicas) > MAX_REPLICA_WEIGHTS;
    if (is_large && size_min(rows, room) / replicas < size_max(length, FEWEST_ROWS)) return 1;
    const double busy = (double)sequences / (double)(size_divide_up(sequences, replicas) * threads);
    return busy >= 0.85 || size_multiply(model->weights, rows) < (size_t)SMALL_WORK * threads ? replicas : 1;
}

static bool head_works_in_chunks(const mgpt_model *model, mgpt_loss loss) {
    const mgpt_layer *head = mgpt_last_part(model->root);
    return loss == MGPT_CROSS_ENTROPY && head->type == &mgi_linear_type && head->output.width >= WIDE_HEAD &&
           mgpt_part_count(model->root) > 1 && !model->pooling;
}

/* The bytes of the frozen weights that are quantized. */
static size_t quantized_bytes(const mgpt_model *model) {
    size_t bytes = 0;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        const mgpt_tensor weight = model->parameters[p].weight;
        if (model->parameters[p].frozen && mgi_element_type_of(weight.dtype)->block > 1)
            bytes += mgpt_dtype_bytes(weight.dtype, weight.rows * weight.cols);
    }
    return bytes;
}

/* Weights are quantized to save memory, which activations would soon spend again. So those of all the replicas get
 * about twice what the weights take. */
static mgpt_status limit_rows_to_weights(const mgpt_model *model, bool is_chunked, size_t *rows) {
    const size_t budget = size_multiply(quantized_bytes(model), 2);
    if (budget == 0) return MGPT_OK;
    mgpt_plan plan;
    const mgpt_run_options probe = {.mode = MGPT_TRAIN, .sequences = FEWEST_ROWS};
    const size_t one_row = is_chunked ? 1 : 0; /* A chunked head's memory does not grow with the rows. */
    const mgpt_status status = mgi_plan_create(model, &probe, one_row, &plan);
    const size_t row_bytes = size_divide_up(mgpt_dtype_bytes(model->dtype, plan.total), FEWEST_ROWS);
    if (status == MGPT_OK) *rows = size_min(*rows, budget / row_bytes);
    mgi_plan_destroy(&plan);
    return status;
}

mgpt_status mgi_choose_replicas(const mgpt_model *model, const mgpt_trainer_options *options, mgi_replicas *replicas) {
    const size_t threads = model->context->options.threads;
    const bool on_host = model->context->options.device->runs_on_host;
    const size_t sequences = size_divide_up(options->sequences, options->team ? options->team->size : 1);
    const bool is_chunked = head_works_in_chunks(model, options->loss);
    size_t room = on_host ? size_min(MICRO_BATCH_ROWS * threads, MAX_MICRO_BATCH_ROWS) : DEVICE_MICRO_BATCH_ROWS;
    if (!options->evaluate_only) MGPT_TRY(limit_rows_to_weights(model, is_chunked, &room));
    const size_t count = on_host ? count_replicas(model, sequences, options->length, threads, room) : 1;

    const size_t replica_rows = model->weights <= SMALL_MODEL ? SMALL_MICRO_BATCH_ROWS : MICRO_BATCH_ROWS;
    const size_t rows = size_max(count > 1 ? size_min(replica_rows, room / count) : room, FEWEST_ROWS);
    const size_t chunk_rows = size_max(CHUNK_LOGITS / count / model->root->output.width, FEWEST_ROWS);
    const size_t share = size_divide_up(sequences, count);
    *replicas = (mgi_replicas){.count = count,
                               .run = {.mode = options->evaluate_only ? MGPT_INFER : MGPT_TRAIN,
                                       .sequences = size_even_part(share, size_max(rows / options->length, 1)),
                                       .length = options->length,
                                       .threads = count > 1 ? 1 : 0,
                                       .profile = options->profile,
                                       .precision = options->precision},
                               .chunk_rows = is_chunked ? chunk_rows : 0};
    return MGPT_OK;
}
