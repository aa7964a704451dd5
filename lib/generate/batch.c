#include "generate/batch.h"

#include "core/sizes.h"
#include "generate/session.h"

enum {
    CACHE_BUDGET = 1 << 29, /* Bytes of KV caches, past which no session is added. */
    USUAL_LENGTH = 256      /* The budget counts this many tokens for a text with no length of its own. */
};

static const size_t IDLE = SIZE_MAX;

typedef struct text_batch {
    const mgi_batch_request *request;
    mgpt_context *context;
    mgpt_session *sessions[MGI_MAX_BATCH];
    size_t indices[MGI_MAX_BATCH]; /* The text that each session is writing, or IDLE. */
    size_t size, begun;
    bool cancelled;
    /* Bytes: every mgpt_generation, and then the ids and the text of each, in the order in which they ended. */
    mgi_array results;
    size_t *offsets; /* Where each text's ids are in `results`. NULL if the caller wants no results. */
} text_batch;

static size_t count_sessions(const mgi_batch_request *request) {
    const mgpt_language_model_info model = mgpt_language_model_get_info(request->model);
    const size_t most = size_min(request->options.count, MGI_MAX_BATCH);
    if (model.description.kind != MGPT_GPT) return most;
    const mgpt_gpt_options *gpt = &model.description.gpt;
    const size_t length = request->options.length ? request->options.length : USUAL_LENGTH;
    const size_t tokens = size_min(size_add(request->prompt_tokens, length), model.context);
    const size_t bytes_per_token = 2 * gpt->blocks * gpt->kv_heads * gpt->head_size * sizeof(float);
    return size_min(most, 1 + CACHE_BUDGET / size_multiply(tokens, bytes_per_token));
}

/* ---- Results ---- */

static mgpt_status prepare_results(text_batch *self) {
    const size_t count = self->request->options.count;
    self->offsets = mgpt_allocate(self->context, count, sizeof *self->offsets);
    self->results.items = self->offsets ? mgpt_allocate(self->context, count, sizeof(mgpt_generation)) : NULL;
    if (!self->results.items) return MGPT_ERROR_MEMORY;
    self->results.count = self->results.capacity = count * sizeof(mgpt_generation);
    return MGPT_OK;
}

static mgpt_status keep_result(text_batch *self, size_t index, mgpt_generation text) {
    if (!self->offsets) return MGPT_OK;
    mgi_array *results = &self->results;
    ((mgpt_generation *)results->items)[index] = text;
    self->offsets[index] = results->count;
    if (text.tokens) MGPT_TRY(mgi_array_append(self->context, results, text.ids, text.tokens * sizeof *text.ids, 1));
    MGPT_TRY(mgi_array_append(self->context, results, text.text, text.size, 1));
    /* One NUL ends the text, and the others align the next ids. */
    return mgi_array_append(self->context, results, "\0\0\0", sizeof(int32_t) - text.size % sizeof(int32_t), 1);
}

/* Points each result at its ids and text, now that they have stopped moving. */
static mgpt_generation *take_results(text_batch *self) {
    mgpt_generation *results = self->results.items;
    for (size_t i = 0; i < self->request->options.count; i++) {
        results[i].ids = (const int32_t *)results + self->offsets[i] / sizeof(int32_t);
        results[i].text = (const char *)(results[i].ids + results[i].tokens);
    }
    self->results.items = NULL;
    return results;
}

/* ---- The loop ---- */

/* Passes a piece on, and remembers a request to end, so that no further text is begun. */
static bool tell_caller(void *user, size_t index, const char *piece, size_t size) {
    text_batch *self = user;
    const mgpt_generate_options *options = &self->request->options;
    self->cancelled = !options->on_text(options->user, index, piece, size);
    return !self->cancelled;
}

/* Keeps the text of a session that has ended one, and has it begin the next. */
static mgpt_status refill(text_batch *self, size_t slot) {
    const mgi_batch_request *request = self->request;
    mgpt_session *session = self->sessions[slot];
    if (self->indices[slot] != IDLE) MGPT_TRY(keep_result(self, self->indices[slot], mgpt_session_text(session)));
    self->indices[slot] = IDLE;
    if (self->cancelled || self->begun == request->options.count) return MGPT_OK;

    const size_t index = self->indices[slot] = self->begun++;
    mgpt_generate_options options = request->options;
    options.count = 1;
    options.first_index += index;
    options.on_text = options.on_text ? tell_caller : NULL;
    options.user = self;
    MGPT_TRY(request->prepare(request->user, session, index, &options));
    return mgpt_session_begin(session, &options);
}

static mgpt_status write_texts(text_batch *self) {
    for (size_t slot = 0; slot < self->size; slot++) {
        MGPT_TRY(mgpt_session_create(self->request->model, &self->request->session, &self->sessions[slot]));
        self->indices[slot] = IDLE;
    }
    for (bool any_is_writing = true; any_is_writing;) {
        MGPT_TRY(mgpt_sessions_step(self->sessions, self->size, NULL));
        any_is_writing = false;
        for (size_t slot = 0; slot < self->size; slot++) {
            if (!mgpt_session_is_writing(self->sessions[slot])) MGPT_TRY(refill(self, slot));
            any_is_writing |= self->indices[slot] != IDLE;
        }
    }
    for (size_t index = self->begun; self->offsets && index < self->request->options.count; index++) {
        MGPT_TRY(keep_result(self, index, (mgpt_generation){.text = "", .ending = MGPT_ENDED_BY_CALLBACK}));
    }
    return MGPT_OK;
}

mgpt_status mgi_write_texts(const mgi_batch_request *request, mgpt_generation **texts) {
    MGPT_REQUIRE(request->options.count <= INT32_MAX, "count is %zu, and the limit is %d", request->options.count,
                 INT32_MAX);
    text_batch self = {.request = request,
                       .context = mgpt_model_get_info(mgpt_language_model_get_info(request->model).network).context,
                       .size = count_sessions(request)};
    mgpt_status status = texts ? prepare_results(&self) : MGPT_OK;
    if (status == MGPT_OK) status = write_texts(&self);
    if (status == MGPT_OK && texts) *texts = take_results(&self);
    for (size_t slot = 0; slot < self.size; slot++) mgpt_session_destroy(self.sessions[slot]);
    mgpt_free(self.results.items);
    mgpt_free(self.offsets);
    return status;
}
