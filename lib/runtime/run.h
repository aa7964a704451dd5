/* The inside of runs. */
#ifndef MINIGPT_RUNTIME_RUN_H
#define MINIGPT_RUNTIME_RUN_H

#include "runtime/model.h"

#include <minigpt/optimizer.h>

/* Activations lie in one arena, in three regions: one for each lifetime. */
typedef struct plan_slot {
    size_t offset, width; /* In its region. A width of 0 is a slot that is absent. */
    mgpt_lifetime lifetime;
} plan_slot;

typedef struct layer_slots {
    plan_slot *slots;
    size_t count;
} layer_slots;

struct mgpt_plan {
    const mgpt_model *model;
    mgpt_run_options options;
    size_t rows;         /* The most that the layer being planned is given. */
    layer_slots *layers; /* By number. */
    size_t used[3], size[3], start[3];
    size_t output, losses, input_gradient; /* Places in the region that is kept for the backward pass. */
    size_t carried[2]; /* There too: in MGPT_TRAIN, the gradients between the root's parts take turns in these. */
    size_t total;      /* Elements in the arena. */
};

/* Fills in the defaults of `options`, and plans the run. Destroy the plan whether or not this fails. */
mgpt_status mgi_plan_create(const mgpt_model *model, const mgpt_run_options *options, mgpt_plan *plan);
void mgi_plan_destroy(mgpt_plan *plan);

/* How far the last batch has come. */
typedef enum run_stage { NO_PASS, PREDICTED, FORWARDED, SCORED, HIDDEN_GRADIENT_DONE, FINISHED } run_stage;

struct mgpt_run {
    const mgpt_model *model;
    mgpt_queue *queue;
    mgpt_plan plan;
    mgpt_tensor arena;
    mgpt_tensor inputs, target_ids, targets; /* With room for the largest batch. */
    mgi_slab gradients;
    mgpt_loss_total pending; /* Of the batches whose gradients have added up. */
    double (*seconds)[MGPT_METHOD_COUNT];
    bool is_timed;

    run_stage stage;
    mgpt_sequences sequences;
    size_t output_rows;
    mgpt_loss_total loss;
    mgpt_noise noise;
    bool noise_is_set;
    uint64_t passes;
};

static inline size_t run_rows(const mgpt_run *run) { return run->sequences.count * run->sequences.length; }
static inline mgpt_tensor run_input(const mgpt_run *run) { return mgpt_rows(run->inputs, 0, run_rows(run)); }

static inline mgpt_tensor run_kept(const mgpt_run *run, size_t place, size_t rows, size_t cols) {
    return mgpt_carve(run->arena, run->plan.start[MGPT_FOR_BACKWARD] + place, rows, cols);
}

static inline void add_loss(mgpt_loss_total *total, mgpt_loss_total part) {
    total->sum += part.sum;
    total->count += part.count;
}

static inline size_t batch_length(const mgpt_batch *batch) { return batch->length ? batch->length : 1; }

mgpt_status mgi_check_inputs(const mgpt_model *model, const mgpt_batch *batch);

/* Also counts the targets of `rows` output rows that are scored. */
mgpt_status mgi_check_targets(const mgpt_model *model, mgpt_loss loss, const mgpt_batch *batch, size_t rows,
                              size_t *scored);

/* Fails unless each stream belongs to the model, and has room for the batch. */
mgpt_status mgi_check_streams(const mgpt_model *model, const mgpt_batch *batch);

/* Tells a stream how many rows the last pass wrote to it. */
void mgi_stream_set_pending(mgpt_stream *stream, const mgpt_run *run, size_t rows);

/* Fails unless the streams of the run's last pass, if it had any, are as that pass left them. */
mgpt_status mgi_check_streams_can_learn(const mgpt_run *run);

/* As mgpt_backward. If `sums` is not NULL, starts to sum each layer's gradients as soon as they are complete. */
struct mgi_team_sums;
mgpt_status mgi_backward_in_team(mgpt_run *run, struct mgi_team_sums *sums);

/* The bytes of moments, and of copies of weights, that mgpt_optimizer_create would allocate. */
mgpt_status mgi_optimizer_size(const mgpt_model *model, const mgpt_optimizer_options *options, size_t *bytes);

#endif
