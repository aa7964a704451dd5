/* The trainer: steps a model on batches in host memory, on all the context's threads. One thread uses it at a time.
 * The same seed, CPU and thread count give the same bits. */
#ifndef MINIGPT_TRAINER_H
#define MINIGPT_TRAINER_H

#include <minigpt/optimizer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_trainer mgpt_trainer;

/** Processes that train copies of one model together. Each passes the trainer the same batches, and works on its share
 *  of them; the gradients and losses are then summed, so the copies stay equal. Only for the CPU. */
typedef struct mgpt_team {
    size_t rank, size; /**< This process, from 0, and how many there are. */
    /** Starts to replace `values` (MGPT_F32 or MGPT_F64) by their sums over all ranks. Every rank makes the same calls
     *  in the same order, on the thread that called the trainer. */
    mgpt_status (*start_sum)(void *user, mgpt_dtype dtype, void *values, size_t count);
    /** Waits for every sum that has been started. */
    mgpt_status (*finish_sums)(void *user);
    void *user;
    MGPT_RESERVED;
} mgpt_team;

typedef struct mgpt_trainer_options {
    mgpt_loss loss;   /**< Required. */
    size_t sequences; /**< In a usual batch; a larger one is worked through in pieces. Default: 32. */
    size_t length;    /**< Of the longest sequence. Default: 1. */
    mgpt_optimizer_options optimizer;
    uint64_t seed;         /**< Of dropout. */
    bool evaluate_only;    /**< Allocates no gradients and no optimizer, and never changes the model. */
    bool profile;          /**< Keeps the times for mgpt_trainer_seconds. */
    const mgpt_team *team; /**< Shares steps and evaluations. It must outlive the trainer. Default: none. */
    MGPT_RESERVED;
} mgpt_trainer_options;

MGPT_API mgpt_status mgpt_trainer_create(mgpt_model *model, const mgpt_trainer_options *options,
                                         mgpt_trainer **trainer);
MGPT_API void mgpt_trainer_destroy(mgpt_trainer *trainer);

/** The bytes of activations, gradients and moments that mgpt_trainer_create would allocate. */
MGPT_API mgpt_status mgpt_trainer_size(const mgpt_model *model, const mgpt_trainer_options *options, size_t *bytes);

/** One update, from the mean loss over every scored target of `count` batches, whose lengths may differ. It allocates
 *  nothing, and after a failure the weights and moments are as they were. `report` may be NULL. */
MGPT_API mgpt_status mgpt_trainer_step(mgpt_trainer *trainer, const mgpt_batch *batches, size_t count,
                                       mgpt_step_report *report);

/** Adds the loss of a batch of any size to `total`, with dropout off. Training goes on as if it had not been called. */
MGPT_API mgpt_status mgpt_trainer_evaluate(mgpt_trainer *trainer, const mgpt_batch *batch, mgpt_loss_total *total);

/** Copies the outputs for a batch of any size to `outputs`, with dropout off. */
MGPT_API mgpt_status mgpt_trainer_predict(mgpt_trainer *trainer, const mgpt_batch *batch, void *outputs);

/** The trainer's own optimizer, which holds all the state that a resume needs beside the weights. */
MGPT_API mgpt_optimizer *mgpt_trainer_optimizer(const mgpt_trainer *trainer);

/** The seconds that training steps have spent in one method of a layer, its parts included. Threads that work side by
 *  side count once. */
MGPT_API double mgpt_trainer_seconds(const mgpt_trainer *trainer, const mgpt_layer *layer, mgpt_method method);

MGPT_END_DECLS

#endif
