#include "writing.h"

#include "input.h"
#include "model.h"
#include "output.h"
#include "system.h"

#include <minigpt/exchange.h>

#include <string.h>

/* ---- Reading the flags ---- */

typedef struct resources {
    char *prompt_text;
    mgpt_constraint *constraint;
    mgpt_language_model *base, *adapted;
} resources;

static mgpt_status check_flags(const cli_call *call, const cli_writing_flags *flags) {
    MGPT_REQUIRE(!flags->prompt || !flags->prompt_file, "give either --prompt or --prompt-file");
    MGPT_REQUIRE((flags->choice.count > 0) + (flags->pattern != NULL) + (flags->schema != NULL) <= 1,
                 "give only one of --choice, --pattern and --schema");
    MGPT_REQUIRE(flags->stop.count == 0 || (flags->choice.count == 0 && !flags->pattern && !flags->schema),
                 "--stop would cut an answer that must be whole; it cannot go with --choice, --pattern or --schema");
    MGPT_REQUIRE(flags->choice.count == 0 || flags->count <= 1,
                 "--choice always takes the likeliest, so --count would only repeat it");
    for (size_t i = 0; i < flags->stop.count; i++) {
        const char *stop = flags->stop.items[i];
        if (!strstr(stop, "\\n") && !strstr(stop, "\\t") && !strstr(stop, "\\r")) continue;
        fprintf(
            stderr,
            "%s: --stop '%s' looks for a backslash and a letter, as typed. For a real newline or tab, let the shell "
            "make it: --stop $'%s' in bash or zsh.\n",
            call->program->name, stop, stop);
    }
    return MGPT_OK;
}

static mgpt_status blame_file(const char *path, mgpt_status status) {
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "%s: %s", cli_input_name(path), mgpt_last_error());
}

/* Gives the prompt as it would have been typed: with no byte-order mark, and with plain newlines. */
static mgpt_status read_prompt(const cli_call *call, const char *path, char **text) {
    size_t size = 0, kept = 0;
    MGPT_TRY(cli_read_all(call->context, path, call->encoding, text, &size));
    char *bytes = *text;
    MGPT_TRY(blame_file(path, cli_check_text(bytes, size)));
    for (size_t at = mgpt_utf8_bom_size(bytes, size); at <= size; at++) {
        if (bytes[at] == '\r' && bytes[at + 1] == '\n') continue;
        bytes[kept++] = (char)(bytes[at] == '\r' ? '\n' : bytes[at]);
    }
    return MGPT_OK;
}

static mgpt_status read_schema(const cli_call *call, const char *path, mgpt_constraint **constraint) {
    char *text = NULL;
    size_t size = 0;
    MGPT_TRY(cli_read_all(call->context, path, NULL, &text, &size));
    mgpt_status status = mgpt_utf8_check(text, size, 0);
    if (status == MGPT_OK) status = mgpt_constraint_from_schema(call->context, text, size, constraint);
    mgpt_free(text);
    return blame_file(path, status);
}

/* The model comes last, so that a slip in a flag is found before a long load. */
static mgpt_status acquire(const cli_call *call, const cli_writing_flags *flags, resources *held) {
    MGPT_TRY(check_flags(call, flags));
    if (flags->prompt_file) MGPT_TRY(read_prompt(call, flags->prompt_file, &held->prompt_text));
    if (flags->pattern) MGPT_TRY(mgpt_constraint_from_pattern(call->context, flags->pattern, &held->constraint));
    if (flags->schema) MGPT_TRY(read_schema(call, flags->schema, &held->constraint));
    MGPT_TRY(cli_open_model(call, &held->base));
    return flags->adapter ? mgpt_language_model_open_adapter(held->base, flags->adapter, &held->adapted) : MGPT_OK;
}

static mgpt_status prepare(cli_writing *self, const cli_writing_flags *flags, const resources *held) {
    const cli_call *call = self->call;
    self->model = held->adapted ? held->adapted : held->base;
    self->options = (mgpt_generate_options){
        .prompt = held->prompt_text ? held->prompt_text : flags->prompt,
        .length = flags->length,
        .count = flags->count ? flags->count : 1,
        .seed = cli_given(call, "seed") ? flags->seed : cli_fresh_seed(),
        .sampling = {.repeat_penalty = flags->repeat_penalty,
                     .temperature = flags->temp == 0 && cli_given(call, "temp") ? MGPT_ZERO : flags->temp,
                     .top_k = flags->topk,
                     .top_p = flags->topp},
        .stops = flags->stop.items,
        .stop_count = flags->stop.count,
        .literal = flags->literal,
        .constraint = held->constraint,
    };
    self->choices =
        (mgpt_choice_options){.choices = flags->choice.items, .count = flags->choice.count, .literal = flags->literal};
    self->probabilities = mgpt_allocate(call->context, flags->choice.count + 1, sizeof *self->probabilities);
    if (call->json) {
        self->texts = json_array();
        self->endings = json_array();
        self->all_probabilities = flags->choice.count ? json_array() : NULL;
    }
    self->started = mgpt_seconds();
    return self->probabilities ? MGPT_OK : MGPT_ERROR_MEMORY;
}

/* ---- The report ---- */

mgpt_status cli_record_text(cli_writing *writing, const mgpt_generation *text) {
    writing->tokens += text->tokens;
    writing->cut += text->ending == MGPT_ENDED_BY_LENGTH;
    if (text->dropped_tokens > writing->dropped_tokens) {
        writing->dropped_tokens = text->dropped_tokens;
        fprintf(stderr, "%s: the prompt is longer than the model's context, so %s of its oldest tokens were dropped\n",
                writing->call->program->name, cli_grouped(text->dropped_tokens).text);
    }
    if (!writing->call->json) return MGPT_OK;
    MGPT_TRY(cli_json_append(writing->texts, json_stringn(text->text, text->size)));
    return cli_json_append(writing->endings, json_string(mgpt_ending_names[text->ending]));
}

mgpt_status cli_record_choice(cli_writing *writing, const mgpt_session *session, size_t best) {
    const char *const *choices = writing->choices.choices;
    const mgpt_session_info info = mgpt_session_get_info(session);
    MGPT_TRY(cli_record_text(
        writing, &(mgpt_generation){.text = choices[best],
                                    .size = strlen(choices[best]),
                                    .ending = MGPT_ENDED_BY_MODEL,
                                    .dropped_tokens = info.tokens > info.context ? info.tokens - info.context : 0}));
    if (!writing->call->json) {
        for (size_t i = 0; i < writing->choices.count; i++) {
            fprintf(stderr, "%.4f  %s\n", writing->probabilities[i], choices[i]);
        }
        return MGPT_OK;
    }
    json_t *row = json_array();
    MGPT_TRY(cli_json_append(writing->all_probabilities, row));
    for (size_t i = 0; i < writing->choices.count; i++)
        MGPT_TRY(cli_json_append(row, json_real(writing->probabilities[i])));
    return MGPT_OK;
}

static mgpt_status report(const cli_writing *self, const char *key) {
    if (self->call->json) {
        const uint64_t seed = self->options.seed;
        return cli_print_json(json_pack("{sO sO sO* sI sI so sf}", key, self->texts, "endings", self->endings,
                                        "probabilities", self->all_probabilities, "tokens", (json_int_t)self->tokens,
                                        "dropped_tokens", (json_int_t)self->dropped_tokens, "seed",
                                        seed <= INT64_MAX ? json_integer((json_int_t)seed) : json_null(), "seconds",
                                        mgpt_seconds() - self->started));
    }
    /* With no `endings` to look at, a script must not take half of an answer for a valid one. */
    if (self->cut == 0 || !self->options.constraint) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "the length cut %zu of the answers short before a match; raise --length",
                     self->cut);
}

mgpt_status cli_write(const cli_call *call, const void *options, const char *key,
                      mgpt_status (*work)(cli_writing *writing, const void *options)) {
    resources held = {0};
    cli_writing self = {.call = call};
    mgpt_status status = acquire(call, options, &held);
    if (status == MGPT_OK) status = prepare(&self, options, &held);
    if (status == MGPT_OK) status = work(&self, options);
    if (status == MGPT_OK) status = report(&self, key);
    json_decref(self.texts);
    json_decref(self.endings);
    json_decref(self.all_probabilities);
    mgpt_free(self.probabilities);
    mgpt_language_model_destroy(held.adapted);
    mgpt_language_model_destroy(held.base);
    mgpt_constraint_destroy(held.constraint);
    mgpt_free(held.prompt_text);
    return status;
}
