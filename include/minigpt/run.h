/* A run: the activations and gradients of one batch, in memory that is planned once. One thread uses it at a time,
 * and no function here but mgpt_run_create allocates. A training step by hand is:
 *
 *     mgpt_forward, mgpt_calc_loss, mgpt_calc_hidden_gradient, mgpt_calc_delta_weights, mgpt_begin_step,
 *     mgpt_update_weights */
#ifndef MINIGPT_RUN_H
#define MINIGPT_RUN_H

#include <minigpt/model.h>

MGPT_BEGIN_DECLS

typedef enum mgpt_run_mode {
    MGPT_INFER,          /**< Forward passes only. */
    MGPT_TRAIN,          /**< Goes backwards with mgpt_backward, and the layers share their gradients' memory. */
    MGPT_TRAIN_BY_METHOD /**< May also call each backward method once on the whole model: the same numbers. */
} mgpt_run_mode;

typedef struct mgpt_run_options {
    mgpt_run_mode mode;       /**< Which passes the run is for. Default: MGPT_INFER. */
    size_t sequences, length; /**< A batch may have any shape of up to sequences·length rows. Default: 1 each. */
    size_t threads;           /**< The most threads that one operation may use. Default: all of the context's. */
    uint64_t seed;            /**< The seed of the dropout masks. */
    /** Gives one output row for each sequence, its last, and saves the last layer's work on the others. For
     *  MGPT_INFER, batches of at most `sequences` sequences, and a last layer that treats each row alone. */
    bool last_only;
    bool input_gradient;      /**< Also computes the gradient of a real-valued input. */
    bool profile;             /**< Times every method of every layer. */
    mgpt_precision precision; /**< What its products may round. Default: the context's precision. */
    MGPT_RESERVED;
} mgpt_run_options;

/** Rows in host memory, one sequence after another. */
typedef struct mgpt_batch {
    const void *inputs; /**< int32 ids, or floats, as the model's input shape says. */
    /** For cross-entropy, an int32 id for each output row: classes start at 0, and −1 leaves a row unscored. For the
     *  other losses, a float for each output. */
    const void *targets;
    size_t sequences; /**< How many sequences there are. For a model with no attention, each is one example. */
    size_t length;    /**< The rows in each sequence. Default: 1. */
    mgpt_stream *const *streams; /**< NULL, or each sequence's KV cache. Keep the array until the backward pass. */
    bool nan_is_unscored;        /**< A NaN target is a missing value. By default it is an error. */
    /** In place of `length`: the rows in each sequence, which then follow one another with no padding. Sequences of
     *  equal length are fastest side by side. Keep the array until the backward pass. */
    const size_t *lengths;
    /** Optional: the sizes of `inputs` and `targets` in bytes, so that a wrong type or count can be refused. */
    size_t inputs_size, targets_size;
    MGPT_RESERVED;
} mgpt_batch;

/** A sum of losses, and how many targets were scored. The loss of a batch is their ratio. */
typedef struct mgpt_loss_total {
    double sum;   /**< The losses of the scored targets, added up. */
    size_t count; /**< How many targets were scored. */
} mgpt_loss_total;

/** sum / count, or 0 if nothing was scored. */
static inline double mgpt_mean_loss(mgpt_loss_total total) { return total.count ? total.sum / (double)total.count : 0; }

MGPT_API mgpt_status mgpt_run_create(const mgpt_model *model, const mgpt_run_options *options, mgpt_run **run);
MGPT_API void mgpt_run_destroy(mgpt_run *run);

/** The bytes of activations and gradients that mgpt_run_create would allocate. */
MGPT_API mgpt_status mgpt_run_size(const mgpt_model *model, const mgpt_run_options *options, size_t *bytes);

/** Calls `forward` on every layer. In a run that trains, dropout is on and a backward pass may follow. */
MGPT_API mgpt_status mgpt_forward(mgpt_run *run, const mgpt_batch *batch);

/** The same with dropout off and nothing to learn from, in any run. Copies the output to `outputs` unless NULL.
 *  @return MGPT_ERROR_NUMERIC if what it copies holds a NaN or an infinity. */
MGPT_API mgpt_status mgpt_predict(mgpt_run *run, const mgpt_batch *batch, void *outputs);

/** The last pass's output, and after a backward pass the gradient of its input. */
MGPT_API mgpt_tensor mgpt_run_output(const mgpt_run *run);
MGPT_API mgpt_tensor mgpt_run_input_gradient(const mgpt_run *run);

/** Scores the output against the batch's targets. In a pass that trains, the output then becomes its own gradient.
 *  @return MGPT_ERROR_NUMERIC for a loss that is not finite. If `total` is NULL, mgpt_begin_step reports that. */
MGPT_API mgpt_status mgpt_calc_loss(mgpt_run *run, mgpt_loss loss, const mgpt_batch *batch, mgpt_loss_total *total);

/** The loss of each row, (rows, 1), after mgpt_calc_loss. */
MGPT_API mgpt_tensor mgpt_run_row_losses(const mgpt_run *run);

/** In place of mgpt_calc_loss, for a loss of one's own: `gradient` is that of `total.sum` for each output. */
MGPT_API mgpt_status mgpt_set_loss(mgpt_run *run, const void *gradient, mgpt_loss_total total);

/** Call that method on every layer, in a run made with MGPT_TRAIN_BY_METHOD. Gradients add up over batches until an
 *  update, which then follows the mean loss over all their targets. */
MGPT_API mgpt_status mgpt_calc_hidden_gradient(mgpt_run *run);
MGPT_API mgpt_status mgpt_calc_delta_weights(mgpt_run *run);

/** Does both, on one layer after another from the last to the first, while each one's data is in cache. */
MGPT_API mgpt_status mgpt_backward(mgpt_run *run);

/** Forgets the gradients that have added up since the last update. */
MGPT_API mgpt_status mgpt_clear_gradients(mgpt_run *run);

/** Fixes the dropout masks of the next pass. Otherwise each pass draws new ones from the run's seed. */
MGPT_API void mgpt_run_set_noise(mgpt_run *run, mgpt_noise noise);

typedef enum mgpt_method {
    MGPT_FORWARD,
    MGPT_CALC_HIDDEN_GRADIENT,
    MGPT_CALC_DELTA_WEIGHTS,
    MGPT_UPDATE_WEIGHTS,
    MGPT_METHOD_COUNT
} mgpt_method;

/** The seconds that a run with a profile has spent in one method of a layer, its parts included. */
MGPT_API double mgpt_run_seconds(const mgpt_run *run, const mgpt_layer *layer, mgpt_method method);

MGPT_END_DECLS

#endif
