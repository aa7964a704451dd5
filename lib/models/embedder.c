/* An embedder is a GPT's body with a pooling layer in place of its head. It shares the model's weights. */
#include "core/checks.h"
#include "models/gpt.h"
#include "models/language_model.h"
#include "models/network.h"
#include "models/text_runner.h"

#include <minigpt/embedder.h>

#include <math.h>
#include <string.h>

struct mgpt_embedder {
    const mgpt_language_model *model;
    mgpt_embedder_info info;
    mgpt_model *network;
    mgi_text_runner *runner;
};

static mgpt_status add_layers(mgpt_layer *layers, const void *user) {
    const mgpt_embedder *self = user;
    MGPT_TRY(mgi_add_gpt_body(layers, &self->model->description.gpt));
    return mgpt_add_pooling(layers, "pooling", self->info.pooling);
}

static mgpt_status choose_settings(const mgpt_description *description, mgpt_embedder_options options,
                                   mgpt_embedder_info *info) {
    const mgpt_gpt_options *gpt = &description->gpt;
    MGPT_REQUIRE(description->kind == MGPT_GPT, "a model of the kind %s has no hidden states to embed with; use a GPT",
                 mgpt_network_kind_names[description->kind - MGPT_GPT]);
    if (!options.pooling) options.pooling = description->sentence.pooling;
    if (!options.pooling) options.pooling = MGPT_POOL_MEAN;
    mgi_default_size(&options.max_tokens, description->sentence.max_tokens);
    mgi_default_size(&options.max_tokens, gpt->context);
    MGPT_REQUIRE(options.max_tokens <= gpt->context, "max_tokens is %zu, but the model's context is only %zu",
                 options.max_tokens, gpt->context);
    *info = (mgpt_embedder_info){.width = gpt->width, .pooling = options.pooling, .max_tokens = options.max_tokens};
    return MGPT_OK;
}

/* A matrix that is rounded once is also packed once, which makes even a single short text fast. */
static mgpt_status round_to_bf16(mgpt_model *network, mgpt_parameter parameter) {
    const mgpt_parameter_info info = mgpt_model_parameter(network, parameter);
    if (info.role != MGPT_ROLE_MATRIX || info.weight.dtype != MGPT_F32 || mgi_is_adapter(info.name)) return MGPT_OK;
    uint16_t *values =
        mgpt_allocate(mgpt_model_get_info(network).context, info.weight.rows * info.weight.cols, sizeof *values);
    if (!values) return MGPT_ERROR_MEMORY;
    mgpt_status status = mgpt_model_read(network, parameter, MGPT_BF16, values);
    if (status == MGPT_OK) status = mgpt_model_write(network, parameter, MGPT_BF16, values);
    mgpt_free(values);
    return status;
}

static bool wants_bf16(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.precision == MGPT_PRECISION_AUTO ? info.has_fast_bf16 : info.precision == MGPT_PRECISION_BF16;
}

static mgpt_status build(mgpt_embedder *self, const mgpt_embedder_options *options) {
    const mgpt_model_info source = mgpt_model_get_info(self->model->network);
    MGPT_TRY(choose_settings(&self->model->description, options ? *options : (mgpt_embedder_options){0}, &self->info));
    MGPT_TRY(mgi_build_network(source.context, add_layers, self, source.input,
                               &(mgpt_model_options){.no_weights = true}, &self->network));
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(self->network).parameter_count; p++) {
        MGPT_TRY(mgi_share_parameter(self->network, p, self->model->network));
        if (wants_bf16(source.context)) MGPT_TRY(round_to_bf16(self->network, p));
    }
    return mgi_text_runner_create(self->network, &self->runner);
}

mgpt_status mgpt_embedder_create(const mgpt_language_model *model, const mgpt_embedder_options *options,
                                 mgpt_embedder **embedder) {
    MGPT_REQUIRE(model && embedder, "an embedder needs a model and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_embedder *self = mgpt_allocate(mgpt_model_get_info(model->network).context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    const mgpt_status status = build(self, options);
    if (status != MGPT_OK) {
        mgpt_embedder_destroy(self);
        return status;
    }
    *embedder = self;
    return MGPT_OK;
}

void mgpt_embedder_destroy(mgpt_embedder *embedder) {
    if (!embedder) return;
    mgi_text_runner_destroy(embedder->runner);
    mgpt_model_destroy(embedder->network);
    mgpt_free(embedder);
}

mgpt_embedder_info mgpt_embedder_get_info(const mgpt_embedder *embedder) { return embedder->info; }

static mgpt_status encode_all(const mgpt_embedder *self, const char *const *texts, size_t count, mgi_texts *encoded) {
    mgpt_context *context = mgpt_model_get_info(self->network).context;
    const mgi_text_encoding encoding = {self->model->tokenizer, self->info.max_tokens, self->model->start_token};
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(texts[i], "text %zu is NULL", i + 1);
        const mgpt_status status = mgi_texts_add(context, encoded, encoding, texts[i], strlen(texts[i]));
        if (status != MGPT_OK) return MGPT_FAIL(status, "text %zu: %s", i + 1, mgpt_last_error());
    }
    return MGPT_OK;
}

/* A vector of zeros has no direction, and stays as it is. */
static void normalize(float *vector, size_t width) {
    double squares = 0;
    for (size_t i = 0; i < width; i++) squares += (double)vector[i] * vector[i];
    const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < width; i++) vector[i] = (float)(vector[i] * scale);
}

mgpt_status mgpt_embed(mgpt_embedder *embedder, const char *const *texts, size_t count, float *vectors) {
    MGPT_REQUIRE(embedder && (count == 0 || (texts && vectors)), "embedder, texts or vectors is NULL");
    mgi_texts encoded = {0};
    mgpt_status status = encode_all(embedder, texts, count, &encoded);
    if (status == MGPT_OK) status = mgi_text_runner_predict(embedder->runner, &encoded, vectors);
    if (status == MGPT_OK) embedder->info.cut_texts += encoded.cut;
    mgi_texts_clear(&encoded);
    MGPT_TRY(status);
    for (size_t i = 0; i < count; i++) normalize(vectors + i * embedder->info.width, embedder->info.width);
    return MGPT_OK;
}
