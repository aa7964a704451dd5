/* Answering examples in batches, and counting the answers that are exactly right. */
#include "core/checks.h"
#include "core/sizes.h"
#include "generate/batch.h"
#include "generate/prompt.h"
#include "generate/turns.h"

#include <string.h>

enum {
    BYTES_PER_TOKEN = 3, /* A cautious guess, for judging the size of a KV cache before its text is tokenized. */
    SPARE_TOKENS = 16    /* An exact answer may take this many more tokens than it has bytes: blanks, and its end. */
};

static bool has_answer(const mgpt_example *example) {
    return strcmp(example->messages[example->count - 1].role, "assistant") == 0;
}

static const char *answer_of(const mgpt_example *example) { return example->messages[example->count - 1].content; }

static size_t longest_exact_answer(const mgpt_example *example) { return strlen(answer_of(example)) + SPARE_TOKENS; }

/* What is wrong with an example is a fault of its file. */
static mgpt_status in_example(const mgpt_example *example, mgpt_status status) {
    if (status == MGPT_OK || !example->source) return status;
    return MGPT_FAIL(status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status, "%s, line %zu: %s", example->source,
                     example->line, mgpt_last_error());
}

static mgpt_status set_raw_prompt(mgpt_session *session, const mgpt_language_model_info *model,
                                  const mgpt_example *example) {
    const char *prompt = example->messages[0].content;
    mgi_array ids = {0};
    mgpt_status status = mgi_append_text(model, prompt, strlen(prompt), example->literal, &ids);
    if (status == MGPT_OK) status = mgpt_session_set_ids(session, ids.items, ids.count);
    mgpt_free(ids.items);
    return status == MGPT_OK ? mgpt_session_pin(session, 0) : status;
}

static mgpt_status set_question(mgpt_session *session, const mgpt_example *example,
                                const mgpt_conversation_options *options) {
    MGPT_REQUIRE(example->kind != MGPT_EXAMPLE_TEXT, "the example is a plain text, with no question to answer");
    const mgpt_language_model_info model = mgpt_language_model_get_info(mgpt_session_get_info(session).model);
    if (!mgpt_example_is_chat(example, model.tokenizer)) {
        MGPT_REQUIRE(!options->system, "the prompt goes through no chat template, so it cannot take a system prompt");
        return set_raw_prompt(session, &model, example);
    }
    mgi_turns turns = mgi_split_turns(example->messages, example->count - has_answer(example), options->think);
    const mgpt_message system = {"system", options->system};
    if (turns.system_count == 0 && options->system) {
        turns.system = &system;
        turns.system_count = 1;
    }
    return mgi_set_turns(session, turns);
}

static mgpt_status check_examples(const mgpt_example *examples, size_t count) {
    MGPT_REQUIRE(examples && count > 0, "there is no example");
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(examples[i].messages && examples[i].count > 0, "example %zu has no message", i);
        for (const mgpt_message *message = examples[i].messages; message < examples[i].messages + examples[i].count;
             message++) {
            MGPT_REQUIRE(message->role && message->content, "example %zu has a message with no role or no content", i);
        }
    }
    return MGPT_OK;
}

mgpt_status mgpt_session_set_question(mgpt_session *session, const mgpt_example *example,
                                      const mgpt_conversation_options *options) {
    MGPT_REQUIRE(session, "session is NULL");
    MGPT_TRY(check_examples(example, 1));
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    return in_example(example, set_question(session, example, options ? options : &(mgpt_conversation_options){0}));
}

/* ---- Batches ---- */

typedef struct questions {
    const mgpt_example *examples;
    size_t count, replies_each;
    const mgpt_conversation_options *options;
    bool stops_early; /* A reply ends once it is too long to be the example's own answer. */
} questions;

/* A session keeps the KV cache of what this question shares with its last one, such as the system prompt. */
static mgpt_status prepare_question(void *user, mgpt_session *session, size_t index, mgpt_generate_options *writing) {
    const questions *self = user;
    const mgpt_example *example = &self->examples[index / self->replies_each];
    if (self->stops_early) writing->length = longest_exact_answer(example);
    return mgpt_session_set_question(session, example, self->options);
}

static mgpt_status answer(const mgpt_language_model *model, questions *self, const mgpt_generate_options *writing,
                          mgpt_generation **replies) {
    MGPT_REQUIRE(model, "the model is NULL");
    MGPT_REQUIRE(!writing || !writing->prompt, "the examples are the questions, so the options must have no prompt");
    mgi_batch_request request = {.model = model, .prepare = prepare_question, .user = self};
    MGPT_TRY(mgi_reply_options(writing, self->options && self->options->think, &request.options));
    if (self->options) request.session = self->options->session;
    if (request.session.threads == 0) request.session.threads = request.options.threads;
    self->replies_each = size_max(request.options.count, 1);
    request.options.count = size_multiply(self->count, self->replies_each);
    for (size_t i = 0; i < self->count; i++) {
        size_t bytes = 0;
        for (size_t j = 0; j < self->examples[i].count; j++) bytes += strlen(self->examples[i].messages[j].content);
        request.prompt_tokens = size_max(request.prompt_tokens, bytes / BYTES_PER_TOKEN);
    }
    return mgi_write_texts(&request, replies);
}

mgpt_status mgpt_answer_examples(const mgpt_language_model *model, const mgpt_example *examples, size_t count,
                                 const mgpt_conversation_options *options, const mgpt_generate_options *writing,
                                 mgpt_generation **replies) {
    MGPT_TRY(check_examples(examples, count));
    return answer(model, &(questions){examples, count, .options = options}, writing, replies);
}

/* ---- Exact matches ---- */

static mgpt_bytes trimmed(const char *text, size_t size) {
    static const char blanks[] = " \t\n\v\f\r";
    const size_t start = strspn(text, blanks);
    while (size > start && memchr(blanks, text[size - 1], sizeof blanks - 1)) size--;
    return (mgpt_bytes){text + start, size - start};
}

/* The example's answer as the model would write it: through its tokenizer, which may normalise it, and without an end
 * token that a pair spells out. */
static mgpt_status spell_answer(const mgpt_tokenizer *tokenizer, const mgpt_example *example, char **text,
                                size_t *size) {
    const mgpt_bytes written = trimmed(answer_of(example), strlen(answer_of(example)));
    const mgpt_encode_options options = {.literal = example->literal || mgpt_example_is_chat(example, tokenizer),
                                         .continues = true};
    int32_t *ids = NULL;
    size_t count = 0;
    MGPT_TRY(mgpt_tokenizer_encode_with(tokenizer, written.data, written.size, &options, &ids, &count));
    if (count > 0 && mgpt_tokenizer_is_end(tokenizer, ids[count - 1])) count--;
    const mgpt_status status = mgpt_tokenizer_decode(tokenizer, ids, count, text, size);
    mgpt_free(ids);
    return status;
}

static mgpt_status count_match(const mgpt_tokenizer *tokenizer, const mgpt_example *example,
                               const mgpt_generation *reply, size_t *matches) {
    char *text = NULL;
    size_t size = 0;
    const mgpt_status status = spell_answer(tokenizer, example, &text, &size);
    /* An answer with a character that the vocabulary lacks is simply one that the model did not give. */
    if (status != MGPT_OK) return status == MGPT_ERROR_ARGUMENT ? MGPT_OK : in_example(example, status);
    const mgpt_bytes expected = trimmed(text, size), given = trimmed(reply->text, reply->size);
    *matches += reply->ending == MGPT_ENDED_BY_MODEL && given.size == expected.size &&
                memcmp(given.data, expected.data, given.size) == 0;
    mgpt_free(text);
    return MGPT_OK;
}

mgpt_status mgpt_exact_match(const mgpt_language_model *model, const mgpt_example *examples, size_t count,
                             const mgpt_conversation_options *options, double *share) {
    MGPT_REQUIRE(share, "share is NULL");
    MGPT_TRY(check_examples(examples, count));
    mgpt_generate_options greedy = {.sampling.temperature = MGPT_ZERO};
    for (size_t i = 0; i < count; i++) {
        if (!has_answer(&examples[i])) {
            return in_example(&examples[i], MGPT_FAIL(MGPT_ERROR_FORMAT, "the example has no answer to compare with"));
        }
        greedy.length = size_max(greedy.length, longest_exact_answer(&examples[i]));
    }
    mgpt_generation *replies = NULL;
    MGPT_TRY(answer(model, &(questions){examples, count, .options = options, .stops_early = true}, &greedy, &replies));
    const mgpt_tokenizer *tokenizer = mgpt_language_model_get_info(model).tokenizer;
    size_t matches = 0;
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < count && status == MGPT_OK; i++) {
        status = count_match(tokenizer, &examples[i], &replies[i], &matches);
    }
    mgpt_free(replies);
    MGPT_TRY(status);
    *share = (double)matches / (double)count;
    return MGPT_OK;
}
