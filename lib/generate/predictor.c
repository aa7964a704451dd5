#include "generate/predictor.h"

#include "core/sizes.h"

#include <minigpt/ops.h>
#include <minigpt/run.h>
#include <string.h>

enum {
    MOST_ROWS = 512,        /* Enough for products to run at full speed. */
    MOST_SCORED_ROWS = 128, /* Each of these has logits. */
    STREAM_BUDGET = 1 << 29 /* Bytes of keys and values, past which no lane is added. */
};

static bool has_streams(const mgi_predictor *self) { return self->model.description.kind == MGPT_GPT; }

static mgpt_status create_streams(mgi_predictor *self, size_t capacity) {
    for (size_t lane = 0; lane < self->lanes; lane++) {
        MGPT_TRY(mgpt_stream_create(self->model.network, capacity, &self->streams[lane]));
        self->lanes = size_min(self->lanes, 1 + STREAM_BUDGET / (1 + mgpt_stream_state_size(self->streams[0])));
    }
    return MGPT_OK;
}

/* The rows of the largest pass that is worth making. */
static size_t count_rows(const mgi_predictor *self, const mgi_predictor_options *options) {
    const size_t context = self->model.context;
    if (options->scores) return size_min(options->longest, MOST_SCORED_ROWS);
    if (!has_streams(self)) return self->lanes;
    const size_t prompt = size_min(options->prompt, context);
    const size_t later = self->lanes * (options->longest > context ? (context + 1) / 2 : 1);
    return size_min(size_max(prompt, later), MOST_ROWS);
}

mgpt_status mgi_predictor_init(mgi_predictor *self, const mgpt_language_model *model,
                               const mgi_predictor_options *options) {
    self->model = mgpt_language_model_get_info(model);
    /* Some models claim a longer context than a stream holds. Their window slides sooner. */
    if (has_streams(self)) self->model.context = size_min(self->model.context, MGPT_MAX_RING_SLOTS);
    const mgpt_model_info network = mgpt_model_get_info(self->model.network);
    self->lanes = size_min(options->lanes, MGI_MAX_LANES);
    if (has_streams(self)) MGPT_TRY(create_streams(self, size_min(options->longest, self->model.context)));
    self->rows = count_rows(self, options);

    const size_t sequences = has_streams(self) ? self->lanes : self->rows;
    const mgpt_run_options run = {.sequences = sequences,
                                  .length = (self->rows + sequences - 1) / sequences,
                                  .threads = options->threads,
                                  .last_only = has_streams(self) && !options->scores};
    MGPT_TRY(mgpt_run_create(self->model.network, &run, &self->run));
    self->inputs = mgpt_allocate(network.context, self->rows, network.input.width * sizeof *self->inputs);
    if (options->scores) {
        self->targets = mgpt_allocate(network.context, self->rows, sizeof *self->targets);
    } else {
        self->logits = mgpt_allocate(network.context, self->lanes, self->model.vocabulary * sizeof *self->logits);
    }
    return self->inputs && (self->targets || self->logits) ? MGPT_OK : MGPT_ERROR_MEMORY;
}

void mgi_predictor_free(mgi_predictor *self) {
    mgpt_run_destroy(self->run);
    for (size_t lane = 0; lane < MGI_MAX_LANES; lane++) mgpt_stream_destroy(self->streams[lane]);
    mgpt_free(self->inputs);
    mgpt_free(self->targets);
    mgpt_free(self->logits);
}

/* An MLP's row: the last of `count` tokens, after as many start tokens as it takes to fill the context. */
static void fill_row(mgi_predictor *self, size_t row, const int32_t *ids, size_t count) {
    const size_t context = self->model.context;
    for (size_t i = 0; i < context; i++) {
        self->inputs[row * context + i] = count + i >= context ? ids[count + i - context] : self->model.start_token;
    }
}

/* Empties the streams if they are new to their texts, or could not hold them up to `count` tokens. */
static mgpt_status slide(mgi_predictor *self, mgpt_stream *const *streams, size_t stream_count, size_t count) {
    const size_t context = self->model.context;
    if (self->fed > 0 && count - self->start <= context) return MGPT_OK;
    self->start = count - (self->fed == 0 ? size_min(count, context) : (context + 1) / 2);
    self->fed = self->start;
    for (size_t i = 0; i < stream_count; i++) MGPT_TRY(mgpt_stream_reset(streams[i], 0));
    return MGPT_OK;
}

static mgpt_status advance(mgi_predictor *self, const mgpt_batch *batch) {
    for (size_t i = 0; i < batch->sequences; i++) MGPT_TRY(mgpt_stream_advance(batch->streams[i], batch->length));
    self->fed += batch->length;
    return MGPT_OK;
}

mgpt_status mgi_predictor_next(mgi_predictor *self, const int32_t *const *texts, const size_t *lanes, size_t text_count,
                               size_t count) {
    mgpt_batch batch = {.inputs = self->inputs, .sequences = text_count};
    if (!has_streams(self)) {
        for (size_t i = 0; i < text_count; i++) fill_row(self, i, texts[i], count);
        return mgpt_predict(self->run, &batch, self->logits);
    }
    mgpt_stream *streams[MGI_MAX_LANES];
    for (size_t i = 0; i < text_count; i++) streams[i] = self->streams[lanes[i]];
    batch.streams = streams;
    MGPT_TRY(slide(self, streams, text_count, count));
    while (self->fed < count) {
        batch.length = size_min(count - self->fed, self->rows / text_count);
        for (size_t i = 0; i < text_count; i++) {
            memcpy(self->inputs + i * batch.length, texts[i] + self->fed, batch.length * sizeof *self->inputs);
        }
        MGPT_TRY(mgpt_predict(self->run, &batch, self->logits));
        MGPT_TRY(advance(self, &batch));
    }
    return MGPT_OK;
}

mgpt_status mgi_predictor_begin(mgi_predictor *self, const int32_t *prompt, size_t count, size_t lanes) {
    const size_t first_lane = 0, vocabulary = self->model.vocabulary;
    self->fed = 0;
    MGPT_TRY(mgi_predictor_next(self, &prompt, &first_lane, 1, count));
    for (size_t lane = 1; lane < lanes; lane++) {
        if (has_streams(self)) MGPT_TRY(mgpt_stream_copy(self->streams[0], self->streams[lane]));
        memcpy(self->logits + lane * vocabulary, self->logits, vocabulary * sizeof *self->logits);
    }
    return MGPT_OK;
}

static mgpt_status add_loss(mgi_predictor *self, const mgpt_batch *batch, double *loss) {
    mgpt_loss_total total;
    MGPT_TRY(mgpt_forward(self->run, batch));
    MGPT_TRY(mgpt_calc_loss(self->run, MGPT_CROSS_ENTROPY, batch, &total));
    *loss += total.sum;
    return MGPT_OK;
}

/* Scores from token `*next` on, as far as one pass reaches. */
static mgpt_status score_rows(mgi_predictor *self, const int32_t *ids, size_t count, size_t *next, double *loss) {
    const mgpt_batch batch = {
        .inputs = self->inputs, .targets = ids + *next, .sequences = size_min(count - *next, self->rows)};
    for (size_t row = 0; row < batch.sequences; row++) fill_row(self, row, ids, (*next)++);
    return add_loss(self, &batch, loss);
}

static mgpt_status score_stream(mgi_predictor *self, const int32_t *ids, size_t count, size_t *next, double *loss) {
    MGPT_TRY(slide(self, self->streams, 1, *next));
    for (const size_t end = size_min(count - 1, self->start + self->model.context); self->fed < end;) {
        const mgpt_batch batch = {.inputs = ids + self->fed,
                                  .targets = self->targets,
                                  .sequences = 1,
                                  .length = size_min(end - self->fed, self->rows),
                                  .streams = self->streams};
        for (size_t row = 0, target = self->fed + 1; row < batch.length; row++, target++) {
            self->targets[row] = target < *next ? MGPT_UNSCORED : ids[target];
        }
        MGPT_TRY(add_loss(self, &batch, loss));
        MGPT_TRY(advance(self, &batch));
    }
    *next = self->fed + 1;
    return MGPT_OK;
}

mgpt_status mgi_predictor_score(mgi_predictor *self, const int32_t *ids, size_t first, size_t count, double *loss) {
    for (size_t next = first; next < count;) {
        MGPT_TRY((has_streams(self) ? score_stream : score_rows)(self, ids, count, &next, loss));
    }
    return MGPT_OK;
}
