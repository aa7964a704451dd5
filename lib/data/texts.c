#include "data/texts.h"

#include "core/sizes.h"
#include "tokenizer/encode.h"

#include <stdlib.h>
#include <string.h>

void mgi_texts_clear(mgi_texts *texts) {
    mgpt_free(texts->ids.items);
    mgpt_free(texts->ends.items);
    *texts = (mgi_texts){0};
}

mgpt_status mgi_texts_add(mgpt_context *context, mgi_texts *texts, mgi_text_encoding encoding, const char *text,
                          size_t size) {
    mgi_array *ids = &texts->ids;
    const size_t start = ids->count;
    MGPT_TRY(mgi_array_reserve(context, &texts->ends, texts->ends.count + 1, sizeof(size_t)));
    /* Room for one more id shows whether the text is too long. */
    mgpt_encode_options options = {.literal = true, .wrap = true, .max_tokens = encoding.max_tokens + 1};
    MGPT_TRY(mgi_tokenizer_append(encoding.tokenizer, text, size, &options, ids));
    if (ids->count - start > encoding.max_tokens) {
        ids->count = start;
        options.max_tokens = encoding.max_tokens;
        MGPT_TRY(mgi_tokenizer_append(encoding.tokenizer, text, size, &options, ids));
        texts->cut++;
    }
    if (ids->count == start) MGPT_TRY(mgi_array_append(context, ids, &encoding.empty_token, 1, sizeof(int32_t)));
    texts->longest = size_max(texts->longest, ids->count - start);
    return mgi_array_append(context, &texts->ends, &ids->count, 1, sizeof(size_t));
}

static size_t start_of(const mgi_texts *texts, size_t index) {
    return index ? ((const size_t *)texts->ends.items)[index - 1] : 0;
}

size_t mgi_text_length(const mgi_texts *texts, size_t index) {
    return start_of(texts, index + 1) - start_of(texts, index);
}

typedef struct sort_key {
    size_t length, index;
} sort_key;

static int by_length(const void *left, const void *right) {
    const sort_key *a = left, *b = right;
    if (a->length != b->length) return a->length < b->length ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

mgpt_status mgi_texts_sort(mgpt_context *context, const mgi_texts *texts, size_t *indices, size_t count) {
    sort_key *keys = mgpt_allocate(context, count, sizeof *keys);
    if (!keys) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) keys[i] = (sort_key){mgi_text_length(texts, indices[i]), indices[i]};
    qsort(keys, count, sizeof *keys, by_length);
    for (size_t i = 0; i < count; i++) indices[i] = keys[i].index;
    mgpt_free(keys);
    return MGPT_OK;
}

void mgi_texts_pack(const mgi_texts *texts, const size_t *indices, size_t count, int32_t *inputs, size_t *lengths) {
    for (size_t i = 0; i < count; i++) {
        lengths[i] = mgi_text_length(texts, indices[i]);
        memcpy(inputs, (const int32_t *)texts->ids.items + start_of(texts, indices[i]), lengths[i] * sizeof *inputs);
        inputs += lengths[i];
    }
}
