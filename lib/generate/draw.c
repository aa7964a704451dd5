/* Drawing a token that obeys a constraint, or that heals a prompt.
 *
 * Testing the whole vocabulary would take longer than the network does. So a token is drawn first and tested after,
 * and one that fails is masked before the next draw: rejection sampling, which leaves the allowed tokens their odds.
 * Only when many draws fail are tokens masked wholesale, at first by their first byte alone. */
#include "generate/writer.h"

#include <math.h>
#include <minigpt/random.h>
#include <string.h>

enum {
    MASK_BY_FIRST_BYTE_AFTER = 4, /* These two count rejected draws. */
    MASK_ALL_AFTER = 12,
    BYTE_VALUES = 256,
    NOT_TEXT = BYTE_VALUES /* In place of the first byte of an end token, a marker or an unused id. */
};

static bool allows_bytes(mgi_drawer *self, const char *bytes, size_t size) {
    if (self->owes_space && bytes[0] != ' ') return false;
    const size_t skipped = self->owes_space;
    return !self->matcher || size == skipped || mgi_matcher_allows(self->matcher, bytes + skipped, size - skipped);
}

static bool is_text(const mgpt_language_model_info *model, int32_t id, mgpt_token token) {
    return token.size > 0 && token.type != MGPT_TOKEN_SPECIAL && !mgpt_tokenizer_is_end(model->tokenizer, id);
}

static bool allows_token(mgi_drawer *self, const mgpt_language_model_info *model, int32_t id) {
    if (!self->matcher && !self->owes_space) return true;
    const mgpt_token token = mgpt_tokenizer_token(model->tokenizer, id);
    if (is_text(model, id, token)) return allows_bytes(self, token.bytes, token.size);
    return !self->owes_space && mgpt_tokenizer_is_end(model->tokenizer, id) && mgi_matcher_is_complete(self->matcher);
}

static mgpt_status start_masking(mgi_drawer *self, const mgpt_language_model_info *model, const float *logits,
                                 size_t vocabulary) {
    mgpt_context *context = mgpt_model_get_info(model->network).context;
    if (!self->masked_logits) self->masked_logits = mgpt_allocate(context, vocabulary, sizeof *self->masked_logits);
    if (!self->masked_logits) return MGPT_ERROR_MEMORY;
    memcpy(self->masked_logits, logits, vocabulary * sizeof *logits);
    if (self->first_bytes) return MGPT_OK;
    self->first_bytes = mgpt_allocate(context, vocabulary, sizeof *self->first_bytes);
    if (!self->first_bytes) return MGPT_ERROR_MEMORY;
    for (int32_t id = 0; (size_t)id < vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(model->tokenizer, id);
        self->first_bytes[id] = (int16_t)(is_text(model, id, token) ? (unsigned char)token.bytes[0] : NOT_TEXT);
    }
    return MGPT_OK;
}

static void mask_by_first_byte(mgi_drawer *self, const mgpt_language_model_info *model, size_t vocabulary) {
    float penalties[BYTE_VALUES + 1] = {0};
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        if (!allows_bytes(self, &(char){(char)byte}, 1)) penalties[byte] = -INFINITY;
    }
    for (int32_t id = 0; (size_t)id < vocabulary; id++) {
        self->masked_logits[id] += penalties[self->first_bytes[id]];
        if (self->first_bytes[id] == NOT_TEXT && !allows_token(self, model, id)) self->masked_logits[id] = -INFINITY;
    }
}

/* Most tokens fail by their second byte, so each pair of first bytes is tested once. */
static void mask_all(mgi_drawer *self, const mgpt_language_model_info *model, size_t vocabulary) {
    uint64_t tested[BYTE_VALUES * BYTE_VALUES / 64] = {0}, allowed[BYTE_VALUES * BYTE_VALUES / 64] = {0};
    for (int32_t id = 0; (size_t)id < vocabulary; id++) {
        if (self->masked_logits[id] == -INFINITY) continue;
        const mgpt_token token = mgpt_tokenizer_token(model->tokenizer, id);
        if (token.size < 2 || self->first_bytes[id] == NOT_TEXT) continue;
        const size_t pair = (size_t)self->first_bytes[id] * BYTE_VALUES + (unsigned char)token.bytes[1];
        const uint64_t bit = UINT64_C(1) << pair % 64;
        if (!(tested[pair / 64] & bit) && allows_bytes(self, token.bytes, 2)) allowed[pair / 64] |= bit;
        tested[pair / 64] |= bit;
        if (!(allowed[pair / 64] & bit) || !allows_bytes(self, token.bytes, token.size)) {
            self->masked_logits[id] = -INFINITY;
        }
    }
}

static bool any_is_left(const float *logits, size_t vocabulary) {
    for (size_t id = 0; id < vocabulary; id++) {
        if (logits[id] != -INFINITY) return true;
    }
    return false;
}

mgpt_status mgi_draw_token(mgi_drawer *self, const mgpt_language_model_info *model, const float *logits,
                           const mgi_array *history, uint64_t key, uint64_t step, int32_t *token) {
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    const size_t vocabulary = tokenizer.vocabulary;
    double uniform = mgpt_random_uniform(key, step);
    for (uint64_t draws = 1;; draws++) {
        MGPT_TRY(mgpt_sample(self->sampler, logits, history->items, history->count, uniform, token));
        if (allows_token(self, model, *token)) return MGPT_OK;

        if (draws == 1) MGPT_TRY(start_masking(self, model, logits, vocabulary));
        logits = self->masked_logits;
        self->masked_logits[*token] = -INFINITY;
        if (draws == MASK_BY_FIRST_BYTE_AFTER) mask_by_first_byte(self, model, vocabulary);
        if (draws == MASK_ALL_AFTER) mask_all(self, model, vocabulary);
        if (self->matcher) MGPT_TRY(mgi_matcher_status(self->matcher));
        if (!any_is_left(logits, vocabulary)) {
            if (self->matcher && mgi_matcher_is_complete(self->matcher)) {
                *token = MGPT_NO_TOKEN;
                return MGPT_OK;
            }
            return MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                             "after %zu tokens, no token of this model can go on to match the constraint: it needs a "
                             "character that the vocabulary lacks, or it has a dead end",
                             (size_t)step);
        }
        uniform = mgpt_random_uniform(mgpt_random(key, step), draws);
    }
}
