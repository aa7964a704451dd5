/* Reads the input as a tokenizer's JSON, and trains a tokenizer on it as a text. Whatever results must survive its own
 * JSON, and encode and decode the input. */
#include <minigpt/tokenizer.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition) abort();
}

/* The text, encoded in two pieces, gives `ids`. */
static void require_same_ids(const mgpt_tokenizer *tokenizer, const char *text, size_t size, size_t cut,
                             const int32_t *ids, size_t count) {
    int32_t *left, *right;
    size_t first, second;
    const mgpt_encode_options later = {.continues = cut > 0};
    require(mgpt_tokenizer_encode(tokenizer, text, cut, &left, &first) == MGPT_OK);
    require(mgpt_tokenizer_encode_with(tokenizer, text + cut, size - cut, &later, &right, &second) == MGPT_OK);
    require(first + second == count && !memcmp(left, ids, first * sizeof *ids) &&
            !memcmp(right, ids + first, second * sizeof *ids));
    mgpt_free(left);
    mgpt_free(right);
}

static void exercise(mgpt_context *context, mgpt_tokenizer *tokenizer, const char *text, size_t size, bool lossless) {
    char *json, *again, *decoded;
    mgpt_tokenizer *copy;
    require(mgpt_tokenizer_to_json(tokenizer, &json) == MGPT_OK);
    require(mgpt_tokenizer_from_json(context, json, strlen(json), MGPT_NO_TOKEN, &copy) == MGPT_OK);
    require(mgpt_tokenizer_to_json(copy, &again) == MGPT_OK && strcmp(json, again) == 0);

    int32_t *ids;
    size_t count, decoded_size;
    if (mgpt_tokenizer_encode(tokenizer, text, size, &ids, &count) == MGPT_OK) {
        require(mgpt_tokenizer_decode(tokenizer, ids, count, &decoded, &decoded_size) == MGPT_OK);
        /* Decoding gives the NFC of the text, which need not be the same bytes. */
        if (lossless) require_same_ids(tokenizer, decoded, decoded_size, 0, ids, count);
        require_same_ids(copy, text, size, mgpt_tokenizer_cut(copy, text, size / 2), ids, count);
        mgpt_free(decoded);
        mgpt_free(ids);
    } else {
        require(!lossless);
    }
    mgpt_free(json);
    mgpt_free(again);
    mgpt_tokenizer_destroy(copy);
    mgpt_tokenizer_destroy(tokenizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static mgpt_context *context;
    if (!context) require(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) == MGPT_OK);
    const char *text = (const char *)data;
    mgpt_tokenizer *tokenizer;
    if (mgpt_tokenizer_from_json(context, text, size, MGPT_NO_TOKEN, &tokenizer) == MGPT_OK) {
        exercise(context, tokenizer, text, size, false);
    }
    /* Training is the slower, so only some inputs get it. */
    const mgpt_tokenizer_options options = {.kind = size % 16 ? MGPT_TOKENIZER_CHAR : MGPT_TOKENIZER_BPE};
    if (size % 8 == 0 && mgpt_tokenizer_create(context, &options, text, size, &tokenizer) == MGPT_OK) {
        exercise(context, tokenizer, text, size, true);
    }
    return 0;
}
