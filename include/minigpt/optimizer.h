/* Optimizers: how gradients move weights. One thread uses an optimizer at a time. */
#ifndef MINIGPT_OPTIMIZER_H
#define MINIGPT_OPTIMIZER_H

#include <minigpt/run.h>

MGPT_BEGIN_DECLS

typedef enum mgpt_decay { MGPT_DECAY_NONE, MGPT_DECAY_COSINE, MGPT_DECAY_LINEAR } mgpt_decay;

/** The learning rate rises in a line over the warm-up, holds, and decays until `steps`. */
typedef struct mgpt_schedule {
    uint64_t warmup_steps; /**< The steps over which the rate rises. */
    uint64_t steps;        /**< All the steps, with the warm-up. Required for a decay. */
    mgpt_decay decay;      /**< The shape of the decay. Default: none. */
    double decay_share;    /**< The share of the steps after the warm-up that decay; they are the last. Default: 1. */
    double final_scale;    /**< What the rate is multiplied by after the decay. */
} mgpt_schedule;

/** What the rate is multiplied by at `step`, counted from 0. Above 0 for every step before `steps`. */
MGPT_API double mgpt_schedule_scale(const mgpt_schedule *schedule, uint64_t step);

typedef struct mgpt_optimizer_type mgpt_optimizer_type;

/** Adam with decoupled weight decay. */
MGPT_API const mgpt_optimizer_type *mgpt_adam(void);
/** Gradient descent with momentum: v = momentum·v + g, and w −= rate·v. */
MGPT_API const mgpt_optimizer_type *mgpt_sgd(void);
/** Muon, which steps along the orthogonalised momentum, for MGPT_ROLE_MATRIX; Adam, with no decay, for the rest. */
MGPT_API const mgpt_optimizer_type *mgpt_muon(void);

typedef struct mgpt_optimizer_options {
    const mgpt_optimizer_type *type; /**< The rule of the update. Default: Adam. */
    double learning_rate;            /**< The peak rate. Default: 0.001 for Adam, 0.01 for SGD, 0.02 for Muon. */
    /** The rates of the other roles. Default: `learning_rate`; under Muon 5, 0.3 and 0.3 times that. */
    double embedding_rate, head_rate, vector_rate;
    double weight_decay;    /**< Each step takes rate·weight_decay of every weight but biases and gains. */
    double beta1, beta2;    /**< The decay rates of Adam's moments. Default: 0.9 and 0.999; under Muon, 0.8 and 0.95. */
    double epsilon;         /**< Is added to Adam's divisor. Default: 1e-8. */
    double momentum;        /**< The share of the velocity that a step keeps. Default: 0.9 for SGD, 0.85 for Muon. */
    double clip_norm;       /**< Scales the gradient down to this global norm. Default: no clipping. */
    mgpt_schedule schedule; /**< How the rates change over the steps. Default: they are constant. */
    MGPT_RESERVED;
} mgpt_optimizer_options;

/** Also gives the model its own full-precision copy of each trainable weight that was borrowed or quantized. */
MGPT_API mgpt_status mgpt_optimizer_create(mgpt_model *model, const mgpt_optimizer_options *options,
                                           mgpt_optimizer **optimizer);
MGPT_API void mgpt_optimizer_destroy(mgpt_optimizer *optimizer);

typedef struct mgpt_step_report {
    uint64_t step;        /**< The steps taken so far, with this one. */
    double loss;          /**< The mean loss of the scored targets. */
    size_t scored;        /**< How many targets were scored. */
    double gradient_norm; /**< The norm of the mean loss's gradient, before clipping. */
    double learning_rate; /**< The rate at this step, as the schedule has scaled it. */
    MGPT_RESERVED;
} mgpt_step_report;

/** Sums the gradients of `runs` into the first, in order, and takes their norm. `report` may be NULL.
 *  If no target was scored, the step counts but moves nothing.
 *  @return MGPT_ERROR_NUMERIC for a NaN or an infinity: the gradients are cleared, and nothing else changes. */
MGPT_API mgpt_status mgpt_begin_step(mgpt_optimizer *optimizer, mgpt_run *const *runs, size_t count,
                                     mgpt_step_report *report);

/** Calls `update_weights` on every layer, with the first run given to mgpt_begin_step. */
MGPT_API mgpt_status mgpt_update_weights(mgpt_optimizer *optimizer, mgpt_run *run);

/** The options in force, with their defaults filled in. */
MGPT_API const mgpt_optimizer_options *mgpt_optimizer_get_options(const mgpt_optimizer *optimizer);

/** An optimizer's whole state is its count of steps and its moments; restore both to resume exactly. A moment has its
 *  parameter's shape, and is absent if the parameter is frozen or the optimizer keeps no such moment. */
MGPT_API uint64_t mgpt_optimizer_steps(const mgpt_optimizer *optimizer);
MGPT_API void mgpt_optimizer_set_steps(mgpt_optimizer *optimizer, uint64_t steps);
MGPT_API mgpt_tensor mgpt_optimizer_moment(const mgpt_optimizer *optimizer, mgpt_parameter parameter, size_t index);

/* ---- Writing an optimizer ---- */

enum { MGPT_MAX_MOMENTS = 4 };

/** One parameter at one step. */
typedef struct mgpt_update {
    mgpt_parameter parameter;                                /**< Its number in the model. */
    mgpt_role role;                                          /**< What it does in the model. */
    mgpt_tensor weight, gradient, moments[MGPT_MAX_MOMENTS]; /**< All of these have the parameter's shape. */
    double gradient_scale; /**< Turns `gradient`, which is of the summed loss, into that of the mean, clipped. */
    double rate;           /**< The learning rate for this role at this step. */
    double weight_decay;   /**< The weight decay for this role. */
    uint64_t step;         /**< The number of this step, from 1. */
    double corrections[2]; /**< 1 − beta1^step and 1 − beta2^step: the bias of averages that started at zero. */
    const mgpt_optimizer_options *options; /**< The optimizer's options, with their defaults filled in. */
} mgpt_update;

/** The vtable. Only `update` is required. */
struct mgpt_optimizer_type {
    size_t size;      /**< Set it to sizeof(mgpt_optimizer_type), so that a later library knows its members. */
    const char *name; /**< What checkpoints and messages call it. */
    size_t moments;   /**< How many tensors it keeps for each parameter. They start at zero. */

    /** Fills in the options whose defaults differ from Adam's. */
    void (*fill_defaults)(mgpt_optimizer_options *options);
    /** Makes working memory. What must survive a checkpoint belongs in the moments. */
    mgpt_status (*create)(const mgpt_model *model, void **state);
    /** Frees what `create` made. */
    void (*destroy)(void *state);
    /** Sees all the trainable parameters at once, after the gradients proved finite and before any weight moves. */
    mgpt_status (*begin_step)(void *state, mgpt_queue *queue, const mgpt_update *updates, size_t count);
    /** Moves one weight. It may overwrite the gradient. */
    mgpt_status (*update)(void *state, mgpt_queue *queue, const mgpt_update *update);
    bool clears_gradient; /**< `update` leaves the gradient at zero, which saves the library a pass over it. */
};

MGPT_END_DECLS

#endif
