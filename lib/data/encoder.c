#include "data/encoder.h"

#include "tokenizer/encode.h"

#include <string.h>

/* Some templates state the date, but a resumed run needs the same ids. This is 26 July 2024, the day that Llama's
 * templates fall back on. */
static const int64_t template_time = 1721995200;

mgpt_status mgi_corpus_encoder_start(mgi_corpus_encoder *self, uint64_t bytes) {
    mgpt_corpus *corpus = self->corpus;
    mgpt_tokenizer_get_info(corpus->info.tokenizer, &self->tokenizer);
    corpus->info.vocabulary = self->tokenizer.vocabulary;
    corpus->ids = mgi_packed_make(corpus->context, self->tokenizer.vocabulary - 1);
    /* Positions take at least four bytes, so that the identity of a corpus does not depend on its line endings. */
    corpus->ends = corpus->answers = corpus->gaps = mgi_packed_make(corpus->context, bytes | UINT32_MAX);
    if (corpus->info.format == MGPT_CORPUS_TEXT) return MGPT_OK;
    MGPT_REQUIRE(self->tokenizer.end_of_text != MGPT_NO_TOKEN,
                 "the tokenizer has no end-of-text token to end an example with; read %s in the format text",
                 corpus->name);
    return mgi_packed_push(&corpus->ids, (uint64_t)self->tokenizer.end_of_text);
}

/* A character that the vocabulary lacks, or a conversation that the template rejects, is a fault of the file. */
static mgpt_status blame_the_file(mgpt_status status) {
    return status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status;
}

static mgpt_status append_text(mgi_corpus_encoder *self, const char *text, size_t size, mgpt_encode_options options) {
    self->ids.count = 0;
    MGPT_TRY(blame_the_file(mgi_tokenizer_append(self->corpus->info.tokenizer, text, size, &options, &self->ids)));
    return mgi_packed_push_ids(&self->corpus->ids, self->ids.items, self->ids.count);
}

mgpt_status mgi_encode_chunk(mgi_corpus_encoder *self, const char *text, size_t size, size_t origin) {
    const mgpt_encode_options options = {
        .literal = self->literal, .wrap = origin == 0, .continues = origin > 0, .origin = origin};
    return append_text(self, text, size, options);
}

/* ---- The bounds of an example ---- */

static int32_t id_at(const mgpt_corpus *corpus, size_t position) {
    return (int32_t)mgi_packed_at(&corpus->ids, position);
}

static mgpt_status add_gap(mgpt_corpus *corpus, size_t first, size_t end) {
    MGPT_TRY(mgi_packed_push(&corpus->gaps, first));
    return mgi_packed_push(&corpus->gaps, end);
}

static mgpt_status add_end_token(const mgi_corpus_encoder *self) {
    MGPT_TRY(mgi_packed_push(&self->corpus->ends, self->corpus->ids.count));
    return mgi_packed_push(&self->corpus->ids, (uint64_t)self->tokenizer.end_of_text);
}

static bool is_white_space(const mgpt_corpus *corpus, size_t position) {
    const mgpt_token token = mgpt_tokenizer_token(corpus->info.tokenizer, id_at(corpus, position));
    return token.type == MGPT_TOKEN_NORMAL && strspn(token.bytes, " \t\r\n") == token.size;
}

/* An answer that spells its own end, as in "Yes.<|im_end|>\n", must not learn to go on and end a second time. */
static mgpt_status end_answer(const mgi_corpus_encoder *self) {
    mgpt_corpus *corpus = self->corpus;
    const size_t answer = mgi_packed_at(&corpus->answers, corpus->answers.count - 1), count = corpus->ids.count;
    size_t end = count;
    while (end > answer && is_white_space(corpus, end - 1)) end--;
    const bool has_end = end > answer && mgpt_tokenizer_is_end(corpus->info.tokenizer, id_at(corpus, end - 1));
    if (has_end && end == count) return mgi_packed_push(&corpus->ends, end - 1);
    if (has_end) MGPT_TRY(add_gap(corpus, end, count + 1));
    return add_end_token(self);
}

/* ---- The kinds of example ---- */

mgpt_status mgi_encode_line(mgi_corpus_encoder *self, const char *text, size_t size, size_t origin) {
    mgpt_corpus *corpus = self->corpus;
    if (self->tokenizer.adds_start_token) MGPT_TRY(mgi_packed_push(&corpus->answers, corpus->ids.count + 1));
    const mgpt_encode_options options = {.literal = !corpus->reads_as_0_1, .wrap = true, .origin = origin};
    MGPT_TRY(append_text(self, text, size, options));
    return add_end_token(self);
}

static mgpt_status append_member(mgi_corpus_encoder *self, const char *name, const char *text,
                                 mgpt_encode_options options) {
    const mgpt_status status = append_text(self, text, strlen(text), options);
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "in the %s: %s", name, mgpt_last_error());
}

/* The two are encoded apart, as they are when the model answers. */
static mgpt_status encode_pair(mgi_corpus_encoder *self, const char *prompt, const char *completion, bool literal) {
    MGPT_TRY(append_member(self, "prompt", prompt, (mgpt_encode_options){.literal = literal, .wrap = true}));
    MGPT_TRY(mgi_packed_push(&self->corpus->answers, self->corpus->ids.count));
    MGPT_TRY(append_member(self, "completion", completion,
                           (mgpt_encode_options){.literal = literal, .continues = *prompt != '\0'}));
    return end_answer(self);
}

/* A text is scored from its start, but for a start token. */
static mgpt_status encode_text(mgi_corpus_encoder *self, const char *text, bool literal) {
    mgpt_corpus *corpus = self->corpus;
    MGPT_TRY(mgi_packed_push(&corpus->answers, corpus->ids.count + self->tokenizer.adds_start_token));
    MGPT_TRY(append_member(self, "text", text, (mgpt_encode_options){.literal = literal, .wrap = true}));
    return end_answer(self);
}

/* Only the replies are scored, so whatever follows the last one is left out. */
static mgpt_status append_chat(mgi_corpus_encoder *self, const mgpt_chat_ids *chat) {
    mgpt_corpus *corpus = self->corpus;
    const size_t start = corpus->ids.count;
    size_t end = 0;
    for (const mgpt_token_span *reply = chat->replies; reply < chat->replies + chat->reply_count; reply++) {
        if (reply->count == 0) continue;
        MGPT_TRY(end ? add_gap(corpus, start + end, start + reply->first)
                     : mgi_packed_push(&corpus->answers, start + reply->first));
        end = reply->first + reply->count;
    }
    if (end == 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no assistant's turn, so there is nothing to learn from it");
    MGPT_TRY(mgi_packed_push_ids(&corpus->ids, chat->ids, end));
    return end_answer(self);
}

static mgpt_status encode_chat(mgi_corpus_encoder *self, const mgpt_example *example) {
    mgpt_chat_ids *chat = NULL;
    MGPT_TRY(blame_the_file(mgpt_chat_encode(self->corpus->info.tokenizer, example->messages, example->count,
                                             &(mgpt_chat_options){.now = template_time}, &chat)));
    const mgpt_status status = append_chat(self, chat);
    mgpt_free(chat);
    return status;
}

mgpt_status mgi_encode_example(mgi_corpus_encoder *self, const mgpt_example *given) {
    mgpt_corpus_info *info = &self->corpus->info;
    mgpt_example example = *given;
    example.literal = example.literal || self->literal;
    if (example.kind == MGPT_EXAMPLE_TEXT) return encode_text(self, example.messages[0].content, example.literal);
    if (example.kind == MGPT_EXAMPLE_PAIR && example.count < 2) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no string \"completion\"");
    }
    if (mgpt_example_is_chat(&example, info->tokenizer)) {
        info->chat_examples++;
        return encode_chat(self, &example);
    }
    info->raw_pairs++;
    return encode_pair(self, example.messages[0].content, example.messages[1].content, example.literal);
}
