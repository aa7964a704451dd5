/* The loop of generation: predict, draw, tell the caller. Texts go through it a batch at a time, each in a lane. */
#include "generate/predictor.h"
#include "generate/transcript.h"

#include <minigpt/random.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { DEFAULT_LENGTH = 200 };

/* ---- Prompts ---- */

static mgpt_context *context_of(const mgpt_language_model_info *model) {
    return mgpt_model_get_info(model->network).context;
}

/* Appends the ids of a text. To a model of lines, a line ends with its end token. */
static mgpt_status append_exactly(const mgpt_language_model_info *model, const char *text, mgi_array *ids) {
    MGPT_TRY(mgi_array_reserve(context_of(model), ids, ids->count + strlen(text), sizeof(int32_t)));
    int32_t *items = ids->items;
    for (size_t at = 0; text[at];) {
        const size_t line = strcspn(text + at, model->description.lines ? "\n" : "");
        const bool ends_line = text[at + line] == '\n';
        const size_t size = line - (ends_line && line > 0 && text[at + line - 1] == '\r');
        size_t count;
        MGPT_TRY(mgpt_tokenizer_encode_piece(model->tokenizer, text + at, size, at, items + ids->count, &count));
        ids->count += count;
        if (ends_line) items[ids->count++] = model->end_token;
        at += line + ends_line;
    }
    return MGPT_OK;
}

/* An accented letter looks the same as one character (NFC) and as a letter with a combining accent (NFD). A text that
 * the vocabulary cannot spell as it was typed is given the form that it can, and the line ends that training gives. */
static mgpt_status append_text(const mgpt_language_model_info *model, const char *text, mgi_array *ids) {
    const size_t before = ids->count;
    const mgpt_status typed = append_exactly(model, text, ids);
    if (typed != MGPT_ERROR_ARGUMENT) return typed;
    for (int composed = 0; composed < 2; composed++) {
        const utf8proc_option_t options =
            UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_NLF2LF | (composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE);
        utf8proc_uint8_t *form = NULL;
        const bool mapped = utf8proc_map((const utf8proc_uint8_t *)text, 0, &form, options) >= 0;
        ids->count = before;
        const mgpt_status status = mapped ? append_exactly(model, (const char *)form, ids) : typed;
        free(form);
        if (status != MGPT_ERROR_ARGUMENT) return status;
    }
    return append_exactly(model, text, ids); /* For a message about the text as it was typed. */
}

/* Gives at least one id, for the first prediction to start from. */
static mgpt_status encode_prompt(const mgpt_language_model_info *model, const char *prompt, mgi_array *ids) {
    mgpt_context *context = context_of(model);
    if (model->description.lines) MGPT_TRY(mgi_array_append(context, ids, &model->start_token, 1, sizeof(int32_t)));
    const mgpt_status status = append_text(model, prompt ? prompt : "", ids);
    if (status != MGPT_OK) return MGPT_FAIL(status, "in the prompt, %s", mgpt_last_error());
    return ids->count > 0 ? MGPT_OK : mgi_array_append(context, ids, &model->start_token, 1, sizeof(int32_t));
}

/* ---- Generating ---- */

typedef struct lane {
    mgi_array ids; /* The prompt's, and then its own. */
    mgi_transcript transcript;
    mgpt_ending ending;
    bool ended;
} lane;

typedef struct generator {
    mgpt_context *context;
    mgpt_language_model_info model;
    mgpt_generate_options options;
    mgi_stops stops;
    mgi_array prompt;
    mgpt_sampler *sampler;
    mgi_predictor predictor;
    lane lanes[MGI_MAX_LANES];
    bool cancelled;
    mgi_array results; /* Bytes: every mgpt_generation, and then the ids and the text of each. */
} generator;

static mgpt_status read_stops(generator *self) {
    const mgpt_generate_options *options = &self->options;
    MGPT_REQUIRE(options->stop_count <= MGPT_MAX_STOPS, "there are %zu stop strings, and the limit is %d",
                 options->stop_count, MGPT_MAX_STOPS);
    for (size_t i = 0; i < options->stop_count; i++) {
        const char *stop = options->stops ? options->stops[i] : NULL;
        const size_t size = stop ? strlen(stop) : 0;
        MGPT_REQUIRE(size >= 1 && size <= MGPT_MAX_STOP_SIZE, "a stop string has %zu bytes; it must have from 1 to %d",
                     size, MGPT_MAX_STOP_SIZE);
        MGPT_REQUIRE(mgpt_utf8_check(stop, size, 0) == MGPT_OK, "in a stop string, %s", mgpt_last_error());
        self->stops.strings[self->stops.count++] = (mgpt_bytes){stop, size};
    }
    /* Bytes and BPE have tokens for a newline, although no line has one. */
    if (self->model.description.lines && !options->ignore_end) {
        self->stops.strings[self->stops.count++] = (mgpt_bytes){"\n", 1};
    }
    return MGPT_OK;
}

static mgpt_status prepare(generator *self, const mgpt_language_model *model) {
    mgpt_generate_options *options = &self->options;
    if (options->length == 0) options->length = DEFAULT_LENGTH;
    if (options->count == 0) options->count = 1;
    MGPT_REQUIRE(options->count <= INT32_MAX, "count is %zu, and the limit is %d", options->count, INT32_MAX);
    MGPT_TRY(read_stops(self));

    /* Rows of the model's table beyond the tokenizer's are padding. */
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(self->model.tokenizer, &tokenizer);
    MGPT_TRY(mgpt_sampler_create(self->context, &options->sampling, tokenizer.vocabulary, &self->sampler));
    MGPT_TRY(encode_prompt(&self->model, options->prompt, &self->prompt));

    const size_t prompt = self->prompt.count;
    const mgi_predictor_options sizes = {.lanes = options->count,
                                         .prompt = prompt,
                                         .longest = options->length < SIZE_MAX - prompt ? prompt + options->length - 1
                                                                                        : SIZE_MAX,
                                         .threads = options->threads};
    return mgi_predictor_init(&self->predictor, model, &sizes);
}

static void end_lane(lane *text, mgpt_ending ending) {
    if (!text->ended) text->ending = ending;
    text->ended = true;
}

static mgpt_status take_token(generator *self, lane *text, int32_t id) {
    MGPT_TRY(mgi_array_append(self->context, &text->ids, &id, 1, sizeof id));
    const bool is_end = id == self->model.end_token;
    if (is_end && !self->options.ignore_end) {
        end_lane(text, MGPT_ENDED_BY_MODEL);
        return MGPT_OK;
    }
    mgpt_token token = mgpt_tokenizer_token(self->model.tokenizer, id);
    if (is_end && self->model.description.lines) token = (mgpt_token){.bytes = "\n", .size = 1};
    size_t stop;
    MGPT_TRY(mgi_transcript_append(self->context, &text->transcript, &self->stops, token.bytes, token.size, &stop));
    if (stop != SIZE_MAX) end_lane(text, stop < self->options.stop_count ? MGPT_ENDED_BY_STOP : MGPT_ENDED_BY_MODEL);
    if (text->ids.count - self->prompt.count == self->options.length) end_lane(text, MGPT_ENDED_BY_LENGTH);
    return MGPT_OK;
}

/* Gives text number `index` its next token. */
static mgpt_status extend(generator *self, lane *text, size_t index, const float *logits) {
    const mgpt_generate_options *options = &self->options;
    const double uniform = mgpt_random_uniform(mgpt_random(options->seed, index), text->ids.count - self->prompt.count);
    int32_t id;
    MGPT_TRY(mgpt_sample(self->sampler, logits, text->ids.items, text->ids.count, uniform, &id));
    MGPT_TRY(take_token(self, text, id));
    if (options->on_text) {
        const mgpt_bytes piece = mgi_transcript_release(&text->transcript, text->ended ? NULL : &self->stops);
        self->cancelled = !options->on_text(options->user, index, piece.data, piece.size);
    }
    return MGPT_OK;
}

/* Generates `count` texts from number `first` on, one in each lane. */
static mgpt_status run_batch(generator *self, size_t first, size_t count) {
    size_t active[MGI_MAX_LANES]; /* The lane of each row of logits. */
    for (size_t i = 0; i < count; i++) {
        lane *text = &self->lanes[i];
        active[i] = i;
        text->ended = false;
        text->ids.count = 0;
        mgi_transcript_clear(&text->transcript);
        MGPT_TRY(mgi_array_append(self->context, &text->ids, self->prompt.items, self->prompt.count, sizeof(int32_t)));
    }
    if (self->cancelled) return MGPT_OK;
    MGPT_TRY(mgi_predictor_begin(&self->predictor, self->prompt.items, self->prompt.count, count));

    for (size_t tokens = self->prompt.count + 1;; tokens++) {
        const int32_t *ids[MGI_MAX_LANES];
        size_t remaining = 0;
        for (size_t row = 0; row < count && !self->cancelled; row++) {
            lane *text = &self->lanes[active[row]];
            MGPT_TRY(extend(self, text, first + active[row], self->predictor.logits + row * self->model.vocabulary));
            if (text->ended) continue;
            ids[remaining] = text->ids.items;
            active[remaining++] = active[row];
        }
        count = remaining;
        if (count == 0 || self->cancelled) return MGPT_OK;
        MGPT_TRY(mgi_predictor_next(&self->predictor, ids, active, count, tokens));
    }
}

/* A text's bytes in the results: with its NUL, and enough more to align the next ids. */
static size_t stored_size(size_t size) { return (size / sizeof(int32_t) + 1) * sizeof(int32_t); }

static mgpt_status keep_result(generator *self, const lane *text, size_t index) {
    const mgpt_generation result = {.size = text->transcript.text.count,
                                    .tokens = text->ids.count - self->prompt.count,
                                    .ending = text->ended ? text->ending : MGPT_ENDED_BY_CALLBACK};
    const int32_t *ids = (const int32_t *)text->ids.items + self->prompt.count;
    mgi_array *results = &self->results;
    ((mgpt_generation *)results->items)[index] = result;
    MGPT_TRY(mgi_array_append(self->context, results, ids, result.tokens * sizeof *ids, 1));
    if (result.size) MGPT_TRY(mgi_array_append(self->context, results, text->transcript.text.items, result.size, 1));
    return mgi_array_append(self->context, results, "\0\0\0", stored_size(result.size) - result.size, 1);
}

/* Points each result at its ids and text, now that they have stopped moving. */
static mgpt_generation *take_results(generator *self) {
    mgpt_generation *results = self->results.items;
    const int32_t *at = (const int32_t *)(results + self->options.count);
    for (size_t i = 0; i < self->options.count; i++) {
        results[i].ids = at;
        results[i].text = (const char *)(at + results[i].tokens);
        at += results[i].tokens + stored_size(results[i].size) / sizeof *at;
    }
    self->results.items = NULL;
    return results;
}

static mgpt_status run_batches(generator *self, mgpt_generation **texts) {
    const size_t total = self->options.count, lanes = self->predictor.lanes;
    if (texts) {
        self->results.items = mgpt_allocate(self->context, total, sizeof **texts);
        if (!self->results.items) return MGPT_ERROR_MEMORY;
        self->results.count = self->results.capacity = total * sizeof **texts;
    }
    for (size_t first = 0; first < total && (texts || !self->cancelled); first += lanes) {
        const size_t count = total - first < lanes ? total - first : lanes;
        MGPT_TRY(run_batch(self, first, count));
        for (size_t i = 0; texts && i < count; i++) MGPT_TRY(keep_result(self, &self->lanes[i], first + i));
    }
    if (texts) *texts = take_results(self);
    return MGPT_OK;
}

mgpt_status mgpt_generate(const mgpt_language_model *model, const mgpt_generate_options *options,
                          mgpt_generation **texts) {
    MGPT_REQUIRE(model, "the model is NULL");
    generator self = {.model = mgpt_language_model_get_info(model)};
    self.context = context_of(&self.model);
    if (options) self.options = *options;
    mgpt_status status = prepare(&self, model);
    if (status == MGPT_OK) status = run_batches(&self, texts);

    for (size_t i = 0; i < MGI_MAX_LANES; i++) {
        mgpt_free(self.lanes[i].ids.items);
        mgi_transcript_free(&self.lanes[i].transcript);
    }
    mgi_predictor_free(&self.predictor);
    mgpt_sampler_destroy(self.sampler);
    mgpt_free(self.prompt.items);
    mgpt_free(self.results.items);
    return status;
}

/* ---- Scoring ---- */

static mgpt_status score(const mgpt_language_model *model, const mgi_array *ids, size_t first, double *loss) {
    if (first == ids->count) return MGPT_OK;
    const mgi_predictor_options sizes = {.lanes = 1, .prompt = first, .longest = ids->count - 1, .scores = true};
    mgi_predictor predictor = {0};
    mgpt_status status = mgi_predictor_init(&predictor, model, &sizes);
    if (status == MGPT_OK) status = mgi_predictor_score(&predictor, ids->items, first, ids->count, loss);
    mgi_predictor_free(&predictor);
    return status;
}

mgpt_status mgpt_log_probability(const mgpt_language_model *model, const char *prompt, const char *text,
                                 double *log_probability, size_t *tokens) {
    MGPT_REQUIRE(model && text && log_probability, "scoring needs a model, a text and a place for the result");
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    mgi_array ids = {0};
    double loss = 0;
    mgpt_status status = encode_prompt(&info, prompt, &ids);
    const size_t first = ids.count;
    if (status == MGPT_OK) status = append_text(&info, text, &ids);
    if (status == MGPT_OK) status = score(model, &ids, first, &loss);
    if (status == MGPT_OK) {
        *log_probability = 0 - loss;
        if (tokens) *tokens = ids.count - first;
    }
    mgpt_free(ids.items);
    return status;
}
