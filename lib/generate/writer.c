/* Writing a text in a session, one token for each step: predict, draw, and turn the token into text. */
#include "core/checks.h"
#include "core/sizes.h"
#include "generate/prompt.h"
#include "generate/session.h"

#include <minigpt/random.h>
#include <string.h>

enum {
    DEFAULT_LENGTH = 200,
    PARALLEL_LOGITS = 1 << 15 /* With fewer logits in a batch, waking the threads costs more than the draws. */
};

const char *const mgpt_ending_names[] = {"length", "model", "stop", "callback", NULL};

void mgi_writer_free(mgi_writer *self) {
    mgi_stops_free(&self->stops);
    mgpt_sampler_destroy(self->drawer.sampler);
    mgi_matcher_destroy(self->drawer.matcher);
    mgpt_free(self->drawer.masked_logits);
    mgpt_free(self->drawer.first_bytes);
    mgpt_free(self->ids.items);
    mgi_transcript_free(&self->transcript);
}

/* ---- Beginning ---- */

static mgpt_status prepare_writer(mgpt_session *session, mgi_writer *self) {
    mgpt_generate_options *options = &self->options;
    MGPT_REQUIRE(options->count <= 1, "count is %zu, but a session writes one text at a time", options->count);
    MGPT_REQUIRE(!options->constraint || (options->stop_count == 0 && !options->ignore_end),
                 "a constraint decides where its text ends, so it cannot go with stop strings or ignore_end");
    if (options->length == 0) options->length = DEFAULT_LENGTH;
    /* Bytes and BPE have tokens for a newline, although no line has one. */
    const bool ends_at_newline = session->model.description.lines && !options->ignore_end && !options->constraint;
    MGPT_TRY(mgi_stops_init(session->context, options->stops, options->stop_count, ends_at_newline, &self->stops));

    /* Rows of the model's table beyond the tokenizer's are padding, and are never drawn. */
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(session->model.tokenizer, &tokenizer);
    MGPT_TRY(mgpt_sampler_create(session->context, &options->sampling, tokenizer.vocabulary, &self->drawer.sampler));
    if (options->constraint) MGPT_TRY(mgi_matcher_create(session->context, options->constraint, &self->drawer.matcher));

    const char *prompt = options->prompt ? options->prompt : "";
    const size_t size = mgi_healed_size(&session->model, prompt);
    self->drawer.owes_space = prompt[size] == ' ';
    return mgi_in_prompt(mgpt_session_add_text(session, prompt, size, options->literal));
}

mgpt_status mgpt_session_begin(mgpt_session *session, const mgpt_generate_options *options) {
    MGPT_REQUIRE(session, "session is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgi_writer writer = {.is_writing = true, .ending = MGPT_ENDED_BY_CALLBACK};
    if (options) writer.options = *options;
    const mgpt_status status = prepare_writer(session, &writer);
    mgi_writer_free(status == MGPT_OK ? &session->writer : &writer);
    if (status == MGPT_OK) session->writer = writer;
    return status;
}

bool mgpt_session_is_writing(const mgpt_session *session) { return session->writer.is_writing; }

mgpt_generation mgpt_session_text(const mgpt_session *session) {
    const mgi_writer *self = &session->writer;
    return (mgpt_generation){.text = mgi_transcript_text(&self->transcript),
                             .size = self->transcript.text.count,
                             .ids = self->ids.items,
                             .tokens = self->ids.count,
                             .ending = self->drawer.sampler ? self->ending : MGPT_ENDED_BY_CALLBACK,
                             .dropped_tokens = self->dropped_tokens};
}

/* ---- Steps ---- */

static mgpt_status draw(void *sessions, size_t index) {
    mgpt_session *session = ((mgpt_session **)sessions)[index];
    mgi_writer *self = &session->writer;
    if (self->ids.count == 0) self->dropped_tokens = session->dropped;
    const uint64_t key = mgpt_random(self->options.seed, self->options.first_index);
    return mgi_draw_token(&self->drawer, &session->model, session->logits, &session->ids, key, self->ids.count,
                          &self->drawn);
}

static mgpt_status draw_all(const mgpt_session *host, mgpt_session **sessions, size_t count) {
    if (count > 1 && host->options.threads != 1 && count * host->model.vocabulary >= PARALLEL_LOGITS) {
        return mgpt_parallel(host->context, count, draw, sessions);
    }
    for (size_t i = 0; i < count; i++) MGPT_TRY(draw(sessions, i));
    return MGPT_OK;
}

static void end_text(mgi_writer *self, mgpt_ending ending) {
    if (self->is_writing) self->ending = ending;
    self->is_writing = false;
}

static mgpt_status take_bytes(mgpt_context *context, mgi_writer *self, const char *bytes, size_t size) {
    size_t stop;
    MGPT_TRY(mgi_transcript_append(context, &self->transcript, &self->stops, bytes, size, &stop));
    if (stop != SIZE_MAX) end_text(self, stop < self->options.stop_count ? MGPT_ENDED_BY_STOP : MGPT_ENDED_BY_MODEL);
    mgi_matcher *matcher = self->drawer.matcher;
    if (!matcher) return MGPT_OK;
    MGPT_TRY(mgi_matcher_append(matcher, bytes, size));
    if (mgi_matcher_is_finished(matcher)) end_text(self, MGPT_ENDED_BY_MODEL);
    return mgi_matcher_status(matcher);
}

/* Appends the drawn token to the session and to the text. */
static mgpt_status take_token(mgpt_session *session) {
    mgi_writer *self = &session->writer;
    const int32_t id = self->drawn;
    if (id == MGPT_NO_TOKEN) {
        end_text(self, MGPT_ENDED_BY_MODEL);
        return MGPT_OK;
    }
    MGPT_TRY(mgi_array_append(session->context, &self->ids, &id, 1, sizeof id));
    MGPT_TRY(mgi_array_append(session->context, &session->ids, &id, 1, sizeof id));
    session->has_logits = false;

    const bool is_end = mgpt_tokenizer_is_end(session->model.tokenizer, id);
    if (is_end && !self->options.ignore_end) {
        end_text(self, MGPT_ENDED_BY_MODEL);
        return MGPT_OK;
    }
    mgpt_token token = mgpt_tokenizer_token(session->model.tokenizer, id);
    if (is_end && session->model.description.lines) token = (mgpt_token){.bytes = "\n", .size = 1};
    const size_t skipped = self->drawer.owes_space; /* The caller's prompt has that space already. */
    self->drawer.owes_space = false;
    MGPT_TRY(take_bytes(session->context, self, token.bytes + skipped, token.size - skipped));
    if (self->ids.count == self->options.length) end_text(self, MGPT_ENDED_BY_LENGTH);
    return MGPT_OK;
}

/* Sets `*goes_on` to false if the callback asks to end. */
static mgpt_status take_and_tell(mgpt_session *session, mgpt_bytes *piece, bool *goes_on) {
    mgi_writer *self = &session->writer;
    const mgpt_status status = take_token(session);
    if (status != MGPT_OK) end_text(self, MGPT_ENDED_BY_CALLBACK); /* Half of a token cannot be continued. */
    MGPT_TRY(status);
    const mgpt_bytes released = mgi_transcript_release(&self->transcript, self->is_writing ? &self->stops : NULL);
    if (piece) *piece = released;
    const mgpt_generate_options *options = &self->options;
    if (options->on_text)
        *goes_on = options->on_text(options->user, options->first_index, released.data, released.size);
    return MGPT_OK;
}

static mgpt_status step_batch(mgpt_session *host, mgpt_session *const *sessions, size_t count, mgpt_bytes *pieces,
                              bool *goes_on) {
    mgpt_session *writing[MGI_MAX_BATCH] = {0};
    size_t writing_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (sessions[i]->writer.is_writing) writing[writing_count++] = sessions[i];
    }
    MGPT_TRY(mgi_sessions_predict(host, writing, writing_count));
    MGPT_TRY(draw_all(host, writing, writing_count));
    for (size_t i = 0; i < count && *goes_on; i++) {
        if (sessions[i]->writer.is_writing) MGPT_TRY(take_and_tell(sessions[i], pieces ? &pieces[i] : NULL, goes_on));
    }
    return MGPT_OK;
}

mgpt_status mgpt_sessions_step(mgpt_session *const *sessions, size_t count, mgpt_bytes *pieces) {
    MGPT_TRY(mgi_check_sessions(sessions, count));
    for (size_t i = 0; pieces && i < count; i++) pieces[i] = (mgpt_bytes){"", 0};
    bool goes_on = true;
    for (size_t first = 0; first < count && goes_on; first += MGI_MAX_BATCH) {
        MGPT_TRY(step_batch(sessions[0], sessions + first, size_min(count - first, MGI_MAX_BATCH),
                            pieces ? pieces + first : NULL, &goes_on));
    }
    for (size_t i = 0; i < count && !goes_on; i++) end_text(&sessions[i]->writer, MGPT_ENDED_BY_CALLBACK);
    return MGPT_OK;
}

mgpt_status mgpt_session_step(mgpt_session *session, mgpt_bytes *piece) {
    return mgpt_sessions_step(&session, 1, piece);
}
