/* The trainer: steps a model on batches in host memory, on all the context's threads. One thread uses it at a time.
 * The same seed, CPU and thread count give the same bits. */
#ifndef MINIGPT_TRAINER_H
#define MINIGPT_TRAINER_H

#include <minigpt/optimizer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_trainer mgpt_trainer;

/** Processes that train copies of one model together. Each passes the trainer the same batches, and works on its share
 *  of them; an all-reduce then sums the gradients and losses, so the copies stay equal. The processes may differ in
 *  their threads. A team trains only on the CPU. */
typedef struct mgpt_team {
    size_t rank, size; /**< The number of this process, from 0, and how many there are. */
    /** Starts to replace `values` (MGPT_F32 or MGPT_F64) by their sums over all ranks. Every rank makes the same calls
     *  in the same order, on the thread that called the trainer. */
    mgpt_status (*start_sum)(void *user, mgpt_dtype dtype, void *values, size_t count);
    /** Waits for every sum that has been started. */
    mgpt_status (*finish_sums)(void *user);
    void *user; /**< Is passed to both functions. */
    MGPT_RESERVED;
} mgpt_team;

/** A loss of one's own, which is a sum over the rows of the output. */
typedef struct mgpt_custom_loss {
    /** Sets `total` for `rows` rows of `outputs` and `targets`. Unless `gradient` is NULL, as in an evaluation, it also
     *  writes there the derivative of `total->sum` for each output; `gradient` starts as zeros. The trainer calls it
     *  for one micro-batch of whole sequences at a time, on several threads at once. */
    mgpt_status (*calc)(void *user, const void *outputs, const void *targets, size_t rows, void *gradient,
                        mgpt_loss_total *total);
    size_t target_size; /**< The bytes of a batch's `targets` for each row of the output. They may hold anything. */
    void *user;         /**< Is passed to `calc`. */
} mgpt_custom_loss;

typedef struct mgpt_trainer_options {
    mgpt_loss loss;   /**< What training makes smaller. Either this or `custom_loss` is required. */
    size_t sequences; /**< How many a usual batch has. A larger one takes more micro-batches. Default: 32. */
    size_t length;    /**< The rows in the longest sequence. Default: 1. */
    mgpt_optimizer_options optimizer; /**< How the gradients move the weights. Default: Adam. */
    uint64_t seed;                    /**< The seed of the dropout masks. */
    bool evaluate_only;               /**< Allocates no gradients and no optimizer, and never changes the model. */
    bool profile;                     /**< Keeps the times for mgpt_trainer_seconds. */
    const mgpt_team *team;            /**< Shares steps and evaluations. It must outlive the trainer. Default: none. */
    mgpt_custom_loss custom_loss;     /**< Takes the place of `loss`. */
    /** What the passes may round. MGPT_PRECISION_BF16 is mixed precision: products take bfloat16, while weights, sums
     *  and moments stay float32. It needs mgpt_can_train_in_bf16. Default: the context's precision. */
    mgpt_precision precision;
    MGPT_RESERVED;
} mgpt_trainer_options;

/** Whether the device has bfloat16 instructions, or is the reference device, which rounds as they do. */
MGPT_API bool mgpt_can_train_in_bf16(const mgpt_context *context);

MGPT_API mgpt_status mgpt_trainer_create(mgpt_model *model, const mgpt_trainer_options *options,
                                         mgpt_trainer **trainer);
MGPT_API void mgpt_trainer_destroy(mgpt_trainer *trainer);

/** The bytes of activations, gradients and moments that mgpt_trainer_create would allocate. */
MGPT_API mgpt_status mgpt_trainer_size(const mgpt_model *model, const mgpt_trainer_options *options, size_t *bytes);

/** One update, from the mean loss over every scored target of `count` batches, whose lengths may differ. It allocates
 *  nothing, and after a failure the weights and moments are as they were. `report` may be NULL.
 *  A step whose target ids are all MGPT_UNSCORED is refused. */
MGPT_API mgpt_status mgpt_trainer_step(mgpt_trainer *trainer, const mgpt_batch *batches, size_t count,
                                       mgpt_step_report *report);

/** Adds the loss of a batch of any size to `total`, with dropout off. Training goes on as if it had not been called.
 *  @return MGPT_ERROR_NUMERIC if the loss is a NaN or an infinity. */
MGPT_API mgpt_status mgpt_trainer_evaluate(mgpt_trainer *trainer, const mgpt_batch *batch, mgpt_loss_total *total);

/** Copies the outputs for a batch of any size to `outputs`, with dropout off.
 *  @return MGPT_ERROR_NUMERIC if one is a NaN or an infinity. */
MGPT_API mgpt_status mgpt_trainer_predict(mgpt_trainer *trainer, const mgpt_batch *batch, void *outputs);

/** The trainer's own optimizer, which holds all the state that a resume needs beside the weights. */
MGPT_API mgpt_optimizer *mgpt_trainer_optimizer(const mgpt_trainer *trainer);

/** The seconds that training steps have spent in one method of a layer, its parts included. Threads that work side by
 *  side count once. */
MGPT_API double mgpt_trainer_seconds(const mgpt_trainer *trainer, const mgpt_layer *layer, mgpt_method method);

MGPT_END_DECLS

#endif
