/* Reads the input as a tokenizer's JSON, and trains a tokenizer on it as a text. Whatever results must survive its own
 * JSON, and encode and decode the input. */
#include <minigpt/tokenizer.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition) abort();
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
        require(!lossless || (decoded_size == size && memcmp(decoded, text, size) == 0));
        mgpt_free(decoded);

        /* The copy, in two pieces, gives the same ids. */
        const size_t cut = mgpt_tokenizer_cut(copy, text, size / 2);
        int32_t *pieces = mgpt_allocate(context, size + 1, sizeof *pieces);
        size_t first, second;
        require(mgpt_tokenizer_encode_piece(copy, text, cut, 0, pieces, &first) == MGPT_OK);
        require(mgpt_tokenizer_encode_piece(copy, text + cut, size - cut, cut, pieces + first, &second) == MGPT_OK);
        require(first + second == count && memcmp(pieces, ids, count * sizeof *ids) == 0);
        mgpt_free(pieces);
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
