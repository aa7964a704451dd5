/* The probability of a given text, and of each of several choices. */
#include "core/checks.h"
#include "generate/prompt.h"

#include <math.h>
#include <minigpt/session.h>
#include <stdio.h>
#include <string.h>

static mgpt_language_model_info model_of(const mgpt_session *session) {
    return mgpt_language_model_get_info(mgpt_session_get_info(session).model);
}

static mgpt_context *context_of(const mgpt_session *session) {
    return mgpt_model_get_info(model_of(session).network).context;
}

/* Appends `text`, tokenized together with the `space` that healing took from the prompt, and scores both. */
static mgpt_status add_and_score(mgpt_session *session, const char *space, const char *text, bool literal,
                                 double *log_probability) {
    const size_t first = mgpt_session_get_info(session).tokens, size = strlen(space) + strlen(text);
    char *joined = mgpt_allocate(context_of(session), size + 1, 1);
    if (!joined) return MGPT_ERROR_MEMORY;
    snprintf(joined, size + 1, "%s%s", space, text);
    const mgpt_status status = mgpt_session_add_text(session, joined, size, literal);
    mgpt_free(joined);
    MGPT_TRY(status);
    return mgpt_session_score(session, first, log_probability);
}

mgpt_status mgpt_log_probability(const mgpt_language_model *model, const char *prompt, const char *text,
                                 double *log_probability, size_t *tokens) {
    MGPT_REQUIRE(model && text && log_probability, "scoring needs a model, a text and a place for the result");
    if (!prompt) prompt = "";
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    const size_t size = *text ? mgi_healed_size(&info, prompt) : strlen(prompt);
    mgpt_session *session = NULL;
    MGPT_TRY(mgpt_session_create(model, NULL, &session));
    mgpt_status status = mgi_in_prompt(mgpt_session_add_text(session, prompt, size, false));
    const size_t first = mgpt_session_get_info(session).tokens;
    if (status == MGPT_OK) status = add_and_score(session, prompt + size, text, false, log_probability);
    if (status == MGPT_OK && tokens) *tokens = mgpt_session_get_info(session).tokens - first;
    mgpt_session_destroy(session);
    return status;
}

/* ---- Choices ---- */

typedef struct choice {
    size_t first, count; /* Where its tokens are in the chooser's `ids`. */
    double log_probability, weight;
} choice;

typedef struct chooser {
    mgpt_session *session;
    const mgpt_choice_options *options;
    bool whole;
    choice *choices;
    mgi_array ids;
} chooser;

static double log_sum_exp(const float *logits, const int32_t *ids, size_t count) {
    float highest = -INFINITY;
    for (size_t i = 0; i < count; i++) highest = fmaxf(highest, logits[ids ? (size_t)ids[i] : i]);
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += expf(logits[ids ? (size_t)ids[i] : i] - highest);
    return highest + log(sum);
}

/* Adds the logarithm of the probability that any of the end tokens comes next. */
static mgpt_status add_ending(mgpt_session *session, double *log_probability) {
    const mgpt_language_model_info model = model_of(session);
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model.tokenizer, &tokenizer);
    MGPT_REQUIRE(tokenizer.end_token_count > 0, "the model has no end token, so no choice can be a whole text");
    const float *logits;
    MGPT_TRY(mgpt_session_logits(session, &logits));
    *log_probability += log_sum_exp(logits, tokenizer.end_tokens, tokenizer.end_token_count) -
                        log_sum_exp(logits, NULL, model.vocabulary);
    return MGPT_OK;
}

static mgpt_status score_choice(chooser *self, size_t index, const char *space) {
    const size_t first = mgpt_session_get_info(self->session).tokens;
    choice *scored = &self->choices[index];
    const mgpt_status status =
        add_and_score(self->session, space, self->options->choices[index], true, &scored->log_probability);
    if (status != MGPT_OK) return MGPT_FAIL(status, "in choice %zu, %s", index + 1, mgpt_last_error());
    if (self->whole) MGPT_TRY(add_ending(self->session, &scored->log_probability));
    const mgpt_session_info info = mgpt_session_get_info(self->session);
    scored->first = self->ids.count;
    scored->count = info.tokens - first;
    MGPT_TRY(mgi_array_append(context_of(self->session), &self->ids, info.ids + first, scored->count, sizeof(int32_t)));
    return mgpt_session_rewind(self->session, first);
}

static bool extends(const chooser *self, const choice *longer, const choice *shorter) {
    const int32_t *ids = self->ids.items;
    return longer->count > shorter->count && mgi_common_prefix(ids + longer->first, longer->count, ids + shorter->first,
                                                               shorter->count) == shorter->count;
}

/* Every text that starts with "cat food" also starts with "cat". Unless a choice is whole, its probability thus holds
 * those of the choices that extend it, and each of these is taken from the longest choice that it extends. */
static void weigh_choices(chooser *self) {
    const size_t count = self->options->count;
    choice *choices = self->choices;
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++) highest = fmax(highest, choices[i].log_probability);
    for (size_t i = 0; i < count; i++) {
        const double weight = exp(choices[i].log_probability - highest);
        choice *parent = NULL;
        for (size_t j = 0; j < count && !self->whole; j++) {
            if (extends(self, &choices[i], &choices[j]) && (!parent || choices[j].count > parent->count)) {
                parent = &choices[j];
            }
        }
        choices[i].weight += weight;
        if (parent) parent->weight -= weight;
    }
}

static mgpt_status choose(chooser *self, size_t *best, double *probabilities) {
    const mgpt_choice_options *options = self->options;
    const mgpt_language_model_info model = model_of(self->session);
    const char *prompt = options->prompt ? options->prompt : "";
    const size_t size = mgi_healed_size(&model, prompt);
    self->whole = options->whole || model.description.lines || model.description.pairs;
    MGPT_TRY(mgi_in_prompt(mgpt_session_add_text(self->session, prompt, size, options->literal)));
    for (size_t i = 0; i < options->count; i++) MGPT_TRY(score_choice(self, i, prompt + size));
    MGPT_TRY(mgpt_session_add_text(self->session, prompt + size, strlen(prompt + size), true));
    weigh_choices(self);

    double total = 0;
    *best = 0;
    for (size_t i = 0; i < options->count; i++) {
        total += self->choices[i].weight = fmax(self->choices[i].weight, 0); /* Rounding can leave less than nothing. */
        if (self->choices[i].weight > self->choices[*best].weight) *best = i;
    }
    for (size_t i = 0; probabilities && i < options->count; i++) probabilities[i] = self->choices[i].weight / total;
    return MGPT_OK;
}

mgpt_status mgpt_session_choose(mgpt_session *session, const mgpt_choice_options *options, size_t *best,
                                double *probabilities) {
    MGPT_REQUIRE(session && options && best, "choosing needs a session, options and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE(options->choices && options->count >= 1 && options->count <= MGPT_MAX_CHOICES,
                 "there must be from 1 to %d choices", MGPT_MAX_CHOICES);
    for (size_t i = 0; i < options->count; i++) {
        MGPT_REQUIRE(options->choices[i] && *options->choices[i], "choice %zu is empty", i + 1);
        for (size_t j = 0; j < i; j++) {
            MGPT_REQUIRE(strcmp(options->choices[i], options->choices[j]) != 0, "choices %zu and %zu are the same",
                         j + 1, i + 1);
        }
    }
    const size_t before = mgpt_session_get_info(session).tokens;
    chooser self = {session, options, .choices = mgpt_allocate(context_of(session), options->count, sizeof(choice))};
    const mgpt_status status = self.choices ? choose(&self, best, probabilities) : MGPT_ERROR_MEMORY;
    if (status != MGPT_OK) mgpt_session_rewind(session, before);
    mgpt_free(self.choices);
    mgpt_free(self.ids.items);
    return status;
}
