/* A predictor's networks. Each ends in a Linear layer named "head". */
#include "core/tensor.h"
#include "formats/weights.h"
#include "models/gpt.h"
#include "models/network.h"
#include "train/labelled/predictor.h"

#include <math.h>
#include <string.h>

/* A head that starts from the classes' means has logits of this many times the cosine with each. */
static const double starting_sharpness = 20;

/* A dimension that hardly varies is scaled up no further than from this, so that its rounding errors stay small. */
static const double least_deviation = 0.01;

static mgpt_status add_head(mgpt_layer *layers, size_t outputs, double deviation) {
    return mgpt_add_linear(layers, "head",
                           &(mgpt_linear_options){.outputs = outputs, .is_head = true, .deviation = deviation});
}

/* ---- From nothing ---- */

typedef struct small_network {
    const mgpt_mlp_options *sizes;
    size_t outputs;
} small_network;

static mgpt_status add_feature_mlp(mgpt_layer *layers, const void *options) {
    static const char *const names[][3] = {{"hidden0", "activation0", "dropout0"},
                                           {"hidden1", "activation1", "dropout1"}};
    const small_network *self = options;
    for (size_t depth = 0; depth < sizeof names / sizeof *names; depth++) {
        MGPT_TRY(mgpt_add_linear(layers, names[depth][0], &(mgpt_linear_options){.outputs = self->sizes->hidden}));
        MGPT_TRY(mgpt_add_activation(layers, names[depth][1], self->sizes->activation));
        if (self->sizes->dropout > MGPT_ZERO) MGPT_TRY(mgpt_add_dropout(layers, names[depth][2], self->sizes->dropout));
    }
    return add_head(layers, self->outputs, MGPT_ZERO);
}

/* The embeddings start at zero, so that an n-gram which training never saw has no say. */
static mgpt_status add_ngram_bag(mgpt_layer *layers, const void *options) {
    const small_network *self = options;
    const mgpt_embedding_options embedding = {.width = self->sizes->width, .deviation = MGPT_ZERO};
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &embedding));
    MGPT_TRY(mgpt_add_pooling(layers, "pooling", MGPT_POOL_MEAN));
    return add_head(layers, self->outputs, 0);
}

mgpt_status mgi_small_network_create(const mgpt_predictor *predictor, const mgpt_training_settings *settings,
                                     mgpt_model **network) {
    const small_network options = {&settings->model.mlp, mgi_predictor_outputs(predictor)};
    const bool text = predictor->info.reads_text;
    const mgpt_shape input = {.width = text ? 1 : predictor->width, .symbols = text ? options.sizes->vocabulary : 0};
    return mgi_build_network(predictor->context, text ? add_ngram_bag : add_feature_mlp, &options, input,
                             &(mgpt_model_options){.seed = settings->seed}, network);
}

/* ---- From a pretrained model ---- */

typedef struct pretrained_network {
    mgpt_gpt_options body;
    mgpt_pooling pooling;
    size_t outputs;
} pretrained_network;

/* An RMSNorm with no gain gives every vector the same length, whatever the scale of the body's states. */
static mgpt_status add_pretrained(mgpt_layer *layers, const void *options) {
    const pretrained_network *self = options;
    MGPT_TRY(mgi_add_gpt_body(layers, &self->body));
    MGPT_TRY(mgpt_add_pooling(layers, "pooling", self->pooling));
    MGPT_TRY(mgpt_add_norm(layers, "vector_norm", &(mgpt_norm_options){.rms = true, .no_gain = true, .no_bias = true}));
    return self->outputs ? add_head(layers, self->outputs, MGPT_ZERO) : MGPT_OK;
}

/* Builds the layers, with no weights yet. */
static mgpt_status build_pretrained(const mgpt_language_model *from, mgpt_lora_options lora, double dropout,
                                    size_t outputs, mgpt_model **network) {
    const mgpt_language_model_info base = mgpt_language_model_get_info(from);
    const mgpt_pooling stated = base.description.sentence.pooling;
    pretrained_network options = {base.description.gpt, stated ? stated : MGPT_POOL_MEAN, outputs};
    options.body.lora = lora;
    options.body.dropout = dropout;
    MGPT_TRY(mgpt_gpt_fill_defaults(&options.body));
    const mgpt_shape input = {.width = 1, .symbols = options.body.vocabulary};
    return mgi_build_network(mgpt_model_get_info(base.network).context, add_pretrained, &options, input,
                             &(mgpt_model_options){.no_weights = true}, network);
}

/* Gives a parameter a copy of its own of the weight that has its name in `source`. */
static mgpt_status copy_weight(mgpt_model *network, mgpt_parameter parameter, const mgpt_model *source,
                               mgpt_dtype quantization) {
    MGPT_TRY(mgi_share_parameter(network, parameter, source));
    return mgi_load_tensor(network, parameter, mgpt_model_parameter(network, parameter).weight, quantization);
}

/* The embeddings never train: they are half of a small encoder's weights, and a few rows show few of its tokens. Nor
 * does anything before the first block that trains, so that the backward pass can end there. */
mgpt_status mgi_pretrained_network_create(const mgpt_language_model *from, const mgpt_training_settings *settings,
                                          mgi_body_plan body, size_t outputs, mgpt_model **network) {
    MGPT_TRY(build_pretrained(from, settings->model.gpt.lora, settings->model.gpt.dropout, outputs, network));
    bool trains = false;
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(*network).parameter_count; parameter++) {
        const char *name = mgpt_model_parameter(*network, parameter).name;
        if (strncmp(name, "head.", strlen("head.")) == 0 || mgi_is_adapter(name)) {
            MGPT_TRY(mgpt_model_initialize(*network, parameter, settings->seed));
            continue;
        }
        MGPT_TRY(copy_weight(*network, parameter, mgpt_language_model_get_info(from).network, body.quantization));
        trains = trains || mgi_blocks_up_to(name) > body.frozen_blocks;
        MGPT_TRY(mgpt_model_freeze(*network, name, !trains));
    }
    return MGPT_OK;
}

mgpt_status mgi_body_create(const mgpt_language_model *from, const mgpt_model *network, mgpt_model **body) {
    MGPT_TRY(build_pretrained(from, (mgpt_lora_options){0}, 0, 0, body));
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(*body).parameter_count; parameter++) {
        MGPT_TRY(mgi_share_parameter(*body, parameter, network));
    }
    return MGPT_OK;
}

/* ---- The head ---- */

static mgpt_status add_only_head(mgpt_layer *layers, const void *outputs) {
    return add_head(layers, *(const size_t *)outputs, MGPT_ZERO);
}

mgpt_status mgi_head_create(mgpt_context *context, size_t width, size_t outputs, mgpt_model **network) {
    return mgi_build_network(context, add_only_head, &outputs, (mgpt_shape){.width = width}, NULL, network);
}

mgpt_status mgi_head_start_from_means(mgpt_model *network, const mgi_inputs *vectors) {
    const size_t width = vectors->width, classes = mgpt_model_get_info(network).output.width;
    float *weights = mgpt_allocate(mgpt_model_get_info(network).context, classes, width * sizeof *weights);
    if (!weights) return MGPT_ERROR_MEMORY;
    for (size_t row = 0; row < vectors->count; row++) {
        const float *vector = (const float *)vectors->values.items + row * width;
        float *sum = weights + (size_t)((const int32_t *)vectors->targets.items)[row] * width;
        for (size_t i = 0; i < width; i++) sum[i] += vector[i];
    }
    /* A vector's length is √width. */
    for (float *sum = weights; sum < weights + classes * width; sum += width) {
        double squares = 0;
        for (size_t i = 0; i < width; i++) squares += (double)sum[i] * sum[i];
        for (size_t i = 0; squares > 0 && i < width; i++)
            sum[i] *= (float)(starting_sharpness / sqrt(squares * (double)width));
    }
    const mgpt_status status = mgpt_model_write(network, mgpt_model_find(network, "head.weight"), MGPT_F32, weights);
    mgpt_free(weights);
    return status;
}

static void scale_vectors(const mgi_scaling *scalings, mgi_inputs *vectors) {
    float *value = vectors->values.items;
    for (size_t row = 0; row < vectors->count; row++) {
        for (size_t i = 0; i < vectors->width; i++, value++)
            *value = (float)((*value - scalings[i].mean) / scalings[i].scale);
    }
}

mgpt_status mgi_standardize(mgpt_context *context, mgi_inputs *training, mgi_inputs *validation,
                            mgi_scaling **scalings) {
    const size_t width = training->width, rows = training->count;
    mgi_scaling *found = *scalings = mgpt_allocate(context, width, sizeof *found);
    if (!found) return MGPT_ERROR_MEMORY;
    const float *values = training->values.items;
    for (size_t at = 0; at < rows * width; at++) found[at % width].mean += values[at] / (double)rows;
    for (size_t at = 0; at < rows * width; at++) found[at % width].scale += pow(values[at] - found[at % width].mean, 2);
    for (size_t i = 0; i < width; i++) found[i].scale = fmax(sqrt(found[i].scale / (double)rows), least_deviation);
    scale_vectors(found, training);
    scale_vectors(found, validation);
    return MGPT_OK;
}

/* w · (x − mean) / scale + b = (w / scale) · x + (b − (w / scale) · mean). `weights` has room for the biases too. */
static mgpt_status absorb_scalings(mgpt_model *network, const mgi_scaling *scalings, size_t width, size_t outputs,
                                   float *weights) {
    const mgpt_parameter weight = mgpt_model_find(network, "head.weight"), bias = mgpt_model_find(network, "head.bias");
    float *biases = weights + outputs * width;
    MGPT_TRY(mgpt_model_read(network, weight, MGPT_F32, weights));
    MGPT_TRY(mgpt_model_read(network, bias, MGPT_F32, biases));
    for (size_t output = 0; output < outputs; output++) {
        float *row = weights + output * width;
        double shift = 0;
        for (size_t i = 0; i < width; i++) {
            row[i] = (float)(row[i] / scalings[i].scale);
            shift += row[i] * scalings[i].mean;
        }
        biases[output] = (float)(biases[output] - shift);
    }
    MGPT_TRY(mgpt_model_write(network, weight, MGPT_F32, weights));
    return mgpt_model_write(network, bias, MGPT_F32, biases);
}

mgpt_status mgi_head_absorb(mgpt_model *network, const mgi_scaling *scalings) {
    if (!scalings) return MGPT_OK;
    const mgpt_tensor head = mgpt_model_parameter(network, mgpt_model_find(network, "head.weight")).weight;
    float *weights = mgpt_allocate(mgpt_model_get_info(network).context, head.rows, (head.cols + 1) * sizeof *weights);
    if (!weights) return MGPT_ERROR_MEMORY;
    const mgpt_status status = absorb_scalings(network, scalings, head.cols, head.rows, weights);
    mgpt_free(weights);
    return status;
}

mgpt_status mgi_head_copy(const mgpt_model *head, const mgpt_snapshot *best, const mgi_scaling *scalings,
                          mgpt_model *network) {
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(head).parameter_count; parameter++) {
        const mgpt_parameter_info info = mgpt_model_parameter(head, parameter);
        const mgpt_tensor weight = best ? mgpt_snapshot_weight(best, parameter) : info.weight;
        MGPT_TRY(mgi_write_parameter(network, mgpt_model_find(network, info.name), weight));
    }
    return mgi_head_absorb(network, scalings);
}
