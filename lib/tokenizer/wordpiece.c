/* WordPiece, BERT's model: a word becomes the longest token that it starts with, and so on for the rest. If some rest
 * has no token, the whole word is the unknown token. In the file, "##" marks a token that continues a word. Here the
 * bytes of every other token start with a space, which is how they decode. */
#include "core/sizes.h"
#include "core/utf8.h"
#include "tokenizer/lookup.h"
#include "tokenizer/stages_json.h"

#include <string.h>

enum { LONGEST_WORD_LIMIT = 1 << 16 };

typedef struct wordpiece {
    mgi_pair_map lookup;
    size_t longest_word; /* A word of more characters than this is unknown. */
} wordpiece;

static const mgi_splitter splitter = {.rule = &mgi_split_rules[MGI_SPLIT_BERT]};

static void wordpiece_free_data(void *data) {
    mgpt_free(((wordpiece *)data)->lookup.slots);
    mgpt_free(data);
}

/* The longest token at `*at` in a word, which it then moves past. */
static int32_t take_longest(const mgpt_tokenizer *tokenizer, const char *word, size_t size, size_t *at) {
    const wordpiece *self = tokenizer->data;
    for (size_t end = size_min(size, *at + tokenizer->info.longest_token); end > *at; end--) {
        const int32_t id = mgi_lookup_find(tokenizer, &self->lookup, word + *at, end - *at, *at == 0);
        if (id == MGPT_NO_TOKEN) continue;
        *at = end;
        return id;
    }
    return MGPT_NO_TOKEN;
}

static mgpt_status encode_word(void *user, const char *word, size_t size) {
    mgi_encoder *encoder = user;
    const wordpiece *self = encoder->tokenizer->data;
    const size_t first = encoder->ids->count;
    size_t characters = 0;
    for (size_t i = 0; i < size; i++) characters += !mgi_utf8_continues(word[i]);
    for (size_t at = 0; at < size;) {
        const int32_t id =
            characters <= self->longest_word ? take_longest(encoder->tokenizer, word, size, &at) : MGPT_NO_TOKEN;
        if (id == MGPT_NO_TOKEN) {
            encoder->ids->count = first;
            mgi_encoder_put(encoder, encoder->tokenizer->unknown_token);
            break;
        }
        mgi_encoder_put(encoder, id);
    }
    return MGPT_OK;
}

static mgpt_status wordpiece_encode(mgi_encoder *encoder, const char *text, size_t size) {
    return mgi_split(encoder->tokenizer, &splitter, text, size, encode_word, encoder);
}

static size_t wordpiece_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    return mgi_split_cut(tokenizer, splitter.rule, text, size);
}

static mgpt_status set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size) {
    const bool starts_word = size <= 2 || strncmp(name, "##", 2) != 0;
    char spaced[1 + MGPT_MAX_TOKEN_NAME] = " ";
    memcpy(spaced + 1, name, size);
    const mgpt_token token = {MGPT_TOKEN_NORMAL, starts_word ? spaced : name + 2, starts_word ? size + 1 : size - 2,
                              name};
    MGPT_TRY(mgi_tokenizer_set_token(tokenizer, id, token));
    return mgi_lookup_add(tokenizer, &((wordpiece *)tokenizer->data)->lookup, (int32_t)id, starts_word);
}

static mgpt_status wordpiece_read(mgpt_tokenizer *tokenizer, json_t *root) {
    wordpiece *self = tokenizer->data = mgpt_allocate(tokenizer->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    json_t *model = json_object_get(root, "model");
    const json_t *prefix = json_object_get(model, "continuing_subword_prefix");
    const json_t *longest = json_object_get(model, "max_input_chars_per_word");
    if (!mgi_json_is_text(prefix, "##")) return mgi_refuse_setting("model.", "continuing_subword_prefix", prefix);
    if (!mgi_json_get_size(longest, LONGEST_WORD_LIMIT, &self->longest_word))
        return mgi_refuse_setting("model.", "max_input_chars_per_word", longest);
    MGPT_TRY(mgi_refuse_other_settings(
        model, "model.",
        (const char *[]){"type", "vocab", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word", NULL}));
    const mgi_split_rule *rule;
    MGPT_TRY(mgi_read_stages(tokenizer, root, &rule));
    MGPT_TRY(mgi_read_tokens(tokenizer, root, set_name));
    return tokenizer->unknown_token != MGPT_NO_TOKEN ? MGPT_OK
                                                     : MGI_DAMAGED_TOKENIZER("model.unk_token is not in model.vocab");
}

static json_t *wordpiece_write(const mgpt_tokenizer *tokenizer) {
    const wordpiece *self = tokenizer->data;
    json_t *model =
        json_pack("{ss ss ss si so}", "type", "WordPiece", "unk_token",
                  mgpt_tokenizer_token(tokenizer, tokenizer->unknown_token).name, "continuing_subword_prefix", "##",
                  "max_input_chars_per_word", (int)self->longest_word, "vocab", mgi_write_vocabulary(tokenizer));
    return mgi_write_stages(tokenizer, splitter.rule, model);
}

const mgi_tokenizer_type mgi_wordpiece_tokenizer = {
    .kind = MGPT_TOKENIZER_WORDPIECE,
    .name = "wordpiece",
    .read = wordpiece_read,
    .write = wordpiece_write,
    .encode = wordpiece_encode,
    .cut = wordpiece_cut,
    .free_data = wordpiece_free_data,
};
