/* The operations that layers and optimizers are written with. Every device implements all of them, and
 * lib/devices/reference has each as plain loops.
 *
 * Each checks its shapes. One whose result is the absent tensor does nothing, so the gradient of a frozen parameter,
 * or of an input that needs none, costs nothing. A result may be the very tensor of an operand, except in products
 * and attention. */
#ifndef MINIGPT_OPS_H
#define MINIGPT_OPS_H

#include <minigpt/tensor.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_stream mgpt_stream;

/** c = alpha·a·b + beta·c + bias. `a` and `b` may be transposed; `b` may hold bfloat16 or quantized weights.
 *  With a beta of 0, c is not read. */
typedef struct mgpt_product {
    mgpt_tensor a, b, c; /**< Their shapes are (m, k), (k, n) and (m, n). */
    mgpt_tensor bias;    /**< Is added to every row of c. It has one row, or is absent. */
    double alpha, beta;  /**< Scale the product, and what c held before. */
    /** Says what this product may round. MGPT_PRECISION_AUTO leaves that to the queue. */
    mgpt_precision precision;
} mgpt_product;

MGPT_API mgpt_status mgpt_multiply(mgpt_queue *queue, const mgpt_product *product);

/** c = a·b */
MGPT_API mgpt_status mgpt_matmul(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor c);

/** c += a·b */
MGPT_API mgpt_status mgpt_matmul_add(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor c);

/** y = alpha·a + beta·b. `b` may be absent, or have fewer rows, which then repeat. */
MGPT_API mgpt_status mgpt_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b,
                                  mgpt_tensor y);

/** y = a + b, where the rows of `b` may repeat. */
MGPT_API mgpt_status mgpt_add(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor y);
MGPT_API mgpt_status mgpt_copy(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor y);
MGPT_API mgpt_status mgpt_clear(mgpt_queue *queue, mgpt_tensor y);

/** sums[row mod sums.rows] += x[row]: the gradient of rows that were repeated. */
MGPT_API mgpt_status mgpt_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums);

/** Adds each of `others` to `total` and clears it, then gives Σ total². All are one row, and `count` may be 0. */
MGPT_API mgpt_status mgpt_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                                  double *sum_of_squares);

typedef enum mgpt_activation {
    MGPT_IDENTITY = 1, /**< 0 is left to mean an option's default. */
    MGPT_TANH,
    MGPT_SIGMOID,
    MGPT_RELU,
    MGPT_RELU_SQUARED,
    MGPT_GELU, /**< The tanh form. */
    MGPT_SWISH,
    MGPT_SWIGLU,   /**< swish(left half of a row) ⊙ right half. */
    MGPT_GELU_ERF, /**< The exact form, x·Φ(x), as in BERT. */
    MGPT_GEGLU     /**< GELU(left half of a row) ⊙ right half, in the tanh form. */
} mgpt_activation;

/** Whether one half of a row gates the other, so that y is half as wide as x. */
static inline bool mgpt_activation_is_gated(mgpt_activation f) { return f == MGPT_SWIGLU || f == MGPT_GEGLU; }

/** y = f(x), and dx = dy ⊙ f′(x). */
MGPT_API mgpt_status mgpt_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y);
MGPT_API mgpt_status mgpt_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                            mgpt_tensor dx);

/** Which elements to drop. Row r of a tensor draws from `key` and `first_row + r`. */
typedef struct mgpt_noise {
    uint64_t key, first_row; /**< The seed of the masks, and the number of the first row in the whole batch. */
} mgpt_noise;

/** y = 0 with the given probability, and x / (1 − probability) otherwise. */
MGPT_API mgpt_status mgpt_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y);

/** x̂ = (x − mean) / √(variance + epsilon), over each of `groups` equal parts of a row. */
typedef struct mgpt_normalization {
    mgpt_tensor x;          /**< The input of the forward pass. */
    mgpt_tensor gain, bias; /**< Each is one row as wide as x, or absent. */
    mgpt_tensor statistics; /**< (rows, 2·groups): each mean and 1/deviation, from mgpt_normalize for the others. */
    size_t groups;          /**< Is 1 for a whole row, or the number of heads for QK-norm. */
    double epsilon;         /**< Is added to the variance, so that a constant row is not divided by 0. */
    bool centred;           /**< False takes the mean as 0, which is RMSNorm. */
    bool shares_gain;       /**< The gain and the bias are as wide as one group, and serve every group. */
    double gain_offset;     /**< Is added to the gain, if there is one, wherever the formulas below have it. */
} mgpt_normalization;

/** y = x̂ ⊙ gain + bias */
MGPT_API mgpt_status mgpt_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y);

/** dx = (g − mean(g) − x̂·mean(g ⊙ x̂)) / deviation, with g = dy ⊙ gain; without mean(g) if not centred. */
MGPT_API mgpt_status mgpt_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                             mgpt_tensor dx);

/** dgain += Σ_rows dy ⊙ x̂, for one group. */
MGPT_API mgpt_status mgpt_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                            mgpt_tensor dgain);

/** How the rows of a batch form sequences: `count` of them, one after another, of `length` rows each. */
typedef struct mgpt_sequences {
    size_t count, length;        /**< The number of sequences, and of rows in each. */
    mgpt_stream *const *streams; /**< The KV cache of each sequence; NULL if they all start at position 0. */
} mgpt_sequences;

enum { MGPT_MAX_HEAD_SIZE = 512, MGPT_MAX_RING_SLOTS = 65536 };

/** Stretches RoPE over a longer context, as Llama 3 does. A pair that makes fewer than `low_frequency_factor` turns in
 *  the original context is slowed by `factor`, one that makes more than `high_frequency_factor` is left alone, and
 *  those between are blended. */
typedef struct mgpt_rope_scaling {
    double factor; /**< What the slow frequencies are divided by. 0 means no scaling. */
    double low_frequency_factor, high_frequency_factor; /**< The turns at which the blend starts and ends. */
    size_t original_context; /**< The context before the stretch. With 0 every pair is slowed: linear scaling. */
} mgpt_rope_scaling;

/** Rotary positions (RoPE): turns elements i and i + head_size/2 of every head by the angle
 *  position·base^(−2i/head_size). */
typedef struct mgpt_rotation {
    mgpt_sequences sequences;  /**< Gives the position of each row. */
    size_t head_size;          /**< The elements in each head, an even number. */
    double base;               /**< Sets the frequencies; Hugging Face calls it rope_theta. */
    bool backwards;            /**< The opposite angle, which gives the gradient. */
    mgpt_rope_scaling scaling; /**< Slows the angles down. Default: none. */
} mgpt_rotation;

MGPT_API mgpt_status mgpt_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y);

/** Causal attention: for each head, output = softmax(q·kᵀ / √head_size)·v, where a row sees itself and the
 *  `window` − 1 rows before it. With streams, k and v are first written to each stream's KV cache, and q attends to
 *  that. */
typedef struct mgpt_attention {
    mgpt_sequences sequences; /**< Says which rows belong together, and gives their KV caches. */
    mgpt_tensor q, output;    /**< The queries and the result, each (rows, heads·head_size). */
    mgpt_tensor k, v;         /**< Each is (rows, kv_heads·head_size); consecutive heads of q share one (GQA). */
    mgpt_tensor log_sums;     /**< (rows, heads): log Σ exp(score), from which the gradient rebuilds the softmax. */
    size_t head_size;         /**< The elements in each head. */
    size_t window;            /**< The most rows that a row sees (a sliding window), or 0 for no limit. */
    size_t ring;              /**< Picks this layer's KV cache in each stream. See mgpt_declare_kv_cache. */
    double scale;             /**< Multiplies the scores in place of 1/√head_size, unless it is 0. */
    bool bidirectional; /**< Each row sees its whole sequence. There is then no window, and there are no streams. */
} mgpt_attention;

MGPT_API mgpt_status mgpt_attend(mgpt_queue *queue, const mgpt_attention *attention);

/** Overwrites dq, dk and dv. With streams, sequences have one row, and earlier keys and values count as constants. */
MGPT_API mgpt_status mgpt_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                          mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv);

/** A row of y is the rows of `table` that its ids name, side by side. The ids must be rows of the table. */
MGPT_API mgpt_status mgpt_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y);

/** dtable[id] += that id's part of dy, for every id in order. */
MGPT_API mgpt_status mgpt_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable);

typedef enum mgpt_loss {
    MGPT_CROSS_ENTROPY = 1, /**< Of softmax(y), in nats. The target is one id for each row. */
    MGPT_MSE,               /**< This and those below have one real target for each element of y. */
    MGPT_MAE,
    MGPT_BINARY_CROSS_ENTROPY /**< Of sigmoid(y), for targets from 0 to 1. */
} mgpt_loss;

/** The target id of a row that is not scored. */
enum { MGPT_UNSCORED = -1 };

/** Writes each row's loss to `losses` (rows, 1), and to dy, unless it is absent, the gradient of their sum.
 *  A target that is MGPT_UNSCORED or NaN adds nothing to either. */
MGPT_API mgpt_status mgpt_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets,
                                mgpt_tensor losses, mgpt_tensor dy);

/** With g = gradient_scale·gradient:  mean = beta1·mean + (1 − beta1)·g,  square = beta2·square + (1 − beta2)·g²,
 *  weight = keep·weight − rate·mean / (√square + epsilon),  gradient = 0.  No tensor has gaps between its rows. */
typedef struct mgpt_adam_update {
    mgpt_tensor weight, gradient, mean, square;               /**< All four have one shape, and all are written. */
    double gradient_scale, beta1, beta2, epsilon, rate, keep; /**< `rate` and `epsilon` include the bias correction. */
} mgpt_adam_update;

MGPT_API mgpt_status mgpt_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update);

MGPT_END_DECLS

#endif
