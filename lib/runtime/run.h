/* The inside of runs: the memory plan, and the state of one pass. */
#ifndef MINIGPT_RUNTIME_RUN_H
#define MINIGPT_RUNTIME_RUN_H

#include "runtime/model.h"

#include <minigpt/run.h>

/* Activations lie in one arena, in three regions: one for each lifetime. */
typedef struct plan_slot {
    size_t offset, width; /* The offset is within its region. A slot with a width of 0 is absent. */
    mgpt_lifetime lifetime;
} plan_slot;

/* Where each activation lies. It never changes once it is made, so several runs may share it. */
struct mgpt_plan {
    const mgpt_model *model;
    mgpt_run_options options;
    size_t rows;      /* The most that the layer being planned is given, and in the end the most in the output. */
    mgi_array *slots; /* Each layer's plan_slots, by its number. */
    size_t used[3], size[3], start[3];     /* Of each region, in elements. */
    size_t output, losses, input_gradient; /* Offsets in the region that is kept for the backward pass. */
    size_t chunk_input, chunk_gradient;    /* Offsets there too, for a chunked head. */
    size_t total;                          /* Elements in the arena. */

    /* The output may have fewer rows than the batch: after pooling, with `last_only`, or from a chunked head. */
    size_t first_reduced;             /* Layers from this number on are given only as many rows as the output has. */
    const mgpt_layer *last_only_part; /* With `last_only`, the root's last part. Otherwise NULL. */
    const mgpt_layer *chunked_head;   /* The root's last part, if head.c runs it. Otherwise NULL. */
    size_t chunk_rows;                /* The most rows that such a head takes at once. */
};

/* Fills in the defaults of `options`, and plans the run. Destroy the plan whether or not this fails.
 * `chunk_rows` is 0, or asks for a chunked head: only for cross-entropy, and a last part that treats each row alone. */
mgpt_status mgi_plan_create(const mgpt_model *model, const mgpt_run_options *options, size_t chunk_rows,
                            mgpt_plan *plan);
void mgi_plan_destroy(mgpt_plan *plan);

/* The bytes that one run on this plan takes. */
size_t mgi_run_bytes(const mgpt_plan *plan);

/* As mgpt_run_create, on a plan that must outlive the run. */
mgpt_status mgi_run_create_on(const mgpt_plan *plan, mgpt_run **run);

/* How far the last batch has come. */
typedef enum run_stage { NO_PASS, PREDICTED, FORWARDED, SCORED, HIDDEN_GRADIENT_DONE, FINISHED } run_stage;

struct mgpt_run {
    const mgpt_model *model;
    const mgpt_plan *plan;
    mgpt_plan own_plan; /* Empty if the run shares another's. */
    mgpt_queue *queue;
    mgpt_tensor arena;
    mgpt_tensor inputs, target_ids; /* These have room for the largest batch. */
    mgpt_tensor real_targets;       /* This has room for a few rows, which are scored in turn. */
    mgpt_tensor chunk_places;       /* For a chunked head: the row of the batch that each row of the chunk is. */
    int32_t *chunk_ids;             /* Those in host memory, and then the chunk's targets. */
    mgi_slab gradients;
    mgpt_loss_total pending; /* The loss of the batches whose gradients have added up. */
    double (*seconds)[MGPT_METHOD_COUNT];
    bool is_timed;
    bool has_seen_floats; /* Some batch's targets were plainly not doubles. */
    uint64_t passes;      /* Training passes so far, which key the dropout masks. */

    /* The last pass. */
    run_stage stage;
    mgpt_sequences sequences; /* Its length is 0 if the sequences have `lengths`. */
    const size_t *lengths;
    size_t rows, output_rows;
    mgpt_loss_total loss;
    mgpt_noise noise;
    uint64_t first_sequence; /* Takes the place of noise.first_row in layers that have one row for each sequence. */
    bool noise_is_set;
    const mgpt_layer *active;             /* The layer whose method is running, or NULL. */
    const mgpt_layer *assumed_one_length; /* A layer that asked for the length of sequences that have several. */
};

static inline bool is_reduced(const mgpt_plan *plan, const mgpt_layer *layer) {
    return layer->number >= plan->first_reduced;
}

/* The rows of a layer's input in the last pass. */
static inline size_t layer_rows(const mgpt_run *run, const mgpt_layer *layer) {
    return is_reduced(run->plan, layer) ? run->output_rows : run->rows;
}

static inline mgpt_tensor from_arena(const mgpt_run *run, mgpt_lifetime lifetime, size_t offset, size_t rows,
                                     size_t cols) {
    return mgpt_carve(run->arena, run->plan->start[lifetime] + offset, rows, cols);
}

static inline mgpt_tensor run_input(const mgpt_run *run) { return mgpt_rows(run->inputs, 0, run->rows); }

static inline void add_loss(mgpt_loss_total *total, mgpt_loss_total part) {
    total->sum += part.sum;
    total->count += part.count;
}

/* ---- Batches (batch_checks.c) ---- */

static inline size_t sequence_length(const mgpt_batch *batch, size_t sequence) {
    return batch->lengths ? batch->lengths[sequence] : size_max(batch->length, 1);
}

/* The rows of all the sequences, or SIZE_MAX if that overflows. */
size_t mgi_batch_rows(const mgpt_batch *batch);

/* The bytes of one row's input, and of one output row's targets. */
size_t mgi_input_bytes(const mgpt_model *model);
size_t mgi_target_bytes(const mgpt_model *model, mgpt_loss loss);

/* The first reads only the batch's sizes. The second reads its inputs and streams, and so comes after it. */
mgpt_status mgi_check_batch_shape(const mgpt_batch *batch);
mgpt_status mgi_check_inputs(const mgpt_model *model, const mgpt_batch *batch);

/* Fails unless the loss is a known one that suits the model's output. */
mgpt_status mgi_check_loss(const mgpt_model *model, mgpt_loss loss);

/* Fails unless the batch has targets of `row_bytes` for each of `rows` output rows, as far as it says. */
mgpt_status mgi_check_targets_size(const mgpt_batch *batch, size_t rows, size_t row_bytes);

/* These read the targets of `rows` output rows. */
mgpt_status mgi_check_targets(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch, size_t rows);
size_t mgi_count_scored(const mgpt_model *model, mgpt_loss loss, const mgpt_batch *batch, size_t rows);

/* ---- The passes, for a batch that has been checked ---- */

/* `stage` is FORWARDED for a pass that trains, and otherwise PREDICTED. */
mgpt_status mgi_forward(mgpt_run *run, const mgpt_batch *batch, run_stage stage);

/* Copies the output to host memory, and fails if it is not finite. */
mgpt_status mgi_read_output(const mgpt_run *run, void *outputs);

/* Adds the loss of the output's rows to `run->loss.sum`. In a pass that trains, the output becomes its gradient. */
mgpt_status mgi_add_loss_of_output(mgpt_run *run, mgpt_loss loss, const void *targets);

/* Leaves the whole pass's loss in `run->loss`. */
mgpt_status mgi_calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch);

/* Hears from the backward pass each time that the gradients of one of the root's parts are complete. */
typedef struct mgi_backward_hook {
    mgpt_status (*part_is_done)(void *user, size_t part);
    void *user;
} mgi_backward_hook;

/* As mgpt_backward. `hook` may be NULL. */
mgpt_status mgi_backward(mgpt_run *run, const mgi_backward_hook *hook);

/* Calls both backward methods on each part of a sequence in turn, from the last to the first. */
mgpt_status mgi_sequence_backward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy, mgpt_tensor dx,
                                  const mgi_backward_hook *hook);

/* Narrows `x` to the last row of each sequence, for a run made with `last_only`. */
mgpt_status mgi_keep_last_rows(const mgpt_run *run, mgpt_tensor *x);

/* ---- A chunked head (head.c) ---- */

/* The input of the root's last part, and the place for its gradient, which is absent if nothing needs it. */
mgpt_tensor mgi_head_input(const mgpt_run *run);
mgpt_tensor mgi_head_input_gradient(const mgpt_run *run);

/* These finish the forward pass. The first needs `run->loss.count`, the number of rows that are scored. */
mgpt_status mgi_score_head_in_chunks(mgpt_run *run, const int32_t *targets);
mgpt_status mgi_predict_head_in_chunks(mgpt_run *run, void *outputs);

/* ---- Streams (kv_cache.c) ---- */

/* Fails unless each stream belongs to the model, and has room for the batch. */
mgpt_status mgi_check_streams(const mgpt_model *model, const mgpt_batch *batch);

/* Tells a stream how many rows the last pass wrote to it. */
void mgi_stream_set_pending(mgpt_stream *stream, const mgpt_run *run, size_t rows);

/* Fails unless the streams of the run's last pass, if it had any, are as that pass left them. */
mgpt_status mgi_check_streams_can_learn(const mgpt_run *run);

#endif
