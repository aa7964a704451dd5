/* Making a tokenizer from a text. */
#include "core/checks.h"
#include "tokenizer/vocabulary.h"

#include <string.h>

enum { DEFAULT_VOCABULARY = 1024, SMALLEST_VOCABULARY = 257, MOST_HELD = 4096 };

static mgpt_status start_builder(mgpt_context *context, mgpt_tokenizer_options options,
                                 mgpt_tokenizer_builder **builder) {
    const mgi_tokenizer_type *type;
    MGPT_TRY(mgi_find_tokenizer_type(options.kind, &type));
    MGPT_REQUIRE(type->finish, "a %s tokenizer cannot be trained; use MGPT_TOKENIZER_CHAR, _BYTE or _BPE", type->name);
    const size_t vocabulary = options.vocabulary;
    MGPT_REQUIRE(!vocabulary || options.kind == MGPT_TOKENIZER_BPE,
                 "vocabulary is %zu, but only a bpe tokenizer takes a size, and this one is %s", vocabulary,
                 type->name);
    MGPT_REQUIRE(!vocabulary || (vocabulary >= SMALLEST_VOCABULARY && vocabulary <= MGPT_MAX_VOCABULARY),
                 "vocabulary is %zu, but BPE needs from %d (the bytes and the end of text) to %d", vocabulary,
                 SMALLEST_VOCABULARY, MGPT_MAX_VOCABULARY);
    if (!vocabulary) options.vocabulary = DEFAULT_VOCABULARY;

    mgpt_tokenizer_builder *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->options = options;
    mgpt_status status = mgi_tokenizer_create_empty(context, type, &self->draft);
    if (status == MGPT_OK && type->start) status = type->start(self->draft);
    if (status == MGPT_OK) {
        *builder = self;
    } else {
        mgpt_tokenizer_builder_destroy(self);
    }
    return status;
}

mgpt_status mgpt_tokenizer_builder_create(mgpt_context *context, const mgpt_tokenizer_options *options,
                                          mgpt_tokenizer_builder **builder) {
    MGPT_REQUIRE(context && builder, "a tokenizer builder needs a context and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    return start_builder(context, options ? *options : (mgpt_tokenizer_options){0}, builder);
}

mgpt_status mgpt_tokenizer_builder_create_from(const mgpt_tokenizer *base, bool end_of_text,
                                               mgpt_tokenizer_builder **builder) {
    MGPT_REQUIRE(base && builder, "growing a tokenizer needs one, and a place for the builder");
    MGPT_REQUIRE(base->info.kind == MGPT_TOKENIZER_CHAR, "only a char tokenizer can grow, and this one is %s",
                 base->info.name);
    MGPT_TRY(start_builder(base->context, (mgpt_tokenizer_options){.end_of_text = end_of_text}, builder));
    (*builder)->base = base;
    (*builder)->draft->normalizer = base->normalizer;
    return MGPT_OK;
}

void mgpt_tokenizer_builder_destroy(mgpt_tokenizer_builder *builder) {
    if (!builder) return;
    if (builder->data) builder->draft->type->free_builder_data(builder->data);
    mgpt_tokenizer_destroy(builder->draft);
    mgpt_free(builder->held.items);
    mgpt_free(builder->normalized.items);
    mgpt_free(builder);
}

static mgpt_status learn(mgpt_tokenizer_builder *self, const char *text, size_t size) {
    const mgpt_tokenizer *draft = self->draft;
    mgpt_bytes normalized;
    MGPT_TRY(mgi_normalize(draft->context, &draft->normalizer, (mgpt_bytes){text, size}, false, &self->normalized,
                           &normalized));
    return size > 0 ? draft->type->learn(self, normalized.data, normalized.size) : MGPT_OK;
}

static mgpt_status learn_held(mgpt_tokenizer_builder *self) {
    MGPT_TRY(learn(self, self->held.items, self->held.count));
    self->held.count = 0;
    return MGPT_OK;
}

/* How much of a text no continuation can change. A very long word is cut all the same, so that little is held. */
static size_t settled_size(const mgpt_tokenizer_builder *self, const char *text, size_t size) {
    size_t settled = mgpt_tokenizer_cut(self->draft, text, size);
    if (size - settled > MOST_HELD) settled = mgi_nfc_cut(text, size);
    return size - settled > MOST_HELD ? size : settled;
}

mgpt_status mgpt_tokenizer_builder_add(mgpt_tokenizer_builder *builder, const char *text, size_t size,
                                       uint64_t origin) {
    MGPT_REQUIRE(builder, "the tokenizer builder is NULL");
    if (!builder->draft->type->learn || size == 0) return MGPT_OK;
    MGPT_TRY(mgpt_utf8_check(text, size, origin));
    mgpt_context *context = builder->draft->context;
    mgi_array *held = &builder->held;
    if (origin != builder->next_origin) MGPT_TRY(learn_held(builder));
    builder->next_origin = origin + size;

    MGPT_TRY(mgi_array_reserve(context, held, MOST_HELD, 1));
    if (held->count > 0) {
        MGPT_TRY(mgi_array_append(context, held, text, size, 1));
        text = held->items;
        size = held->count;
    }
    const size_t settled = settled_size(builder, text, size);
    MGPT_TRY(learn(builder, text, settled));
    held->count = size - settled;
    memmove(held->items, text + settled, held->count);
    return MGPT_OK;
}

mgpt_status mgpt_tokenizer_builder_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer **tokenizer) {
    MGPT_REQUIRE(builder && tokenizer, "finishing needs a tokenizer builder and a place for the result");
    const mgi_tokenizer_type *type = builder->draft->type;
    /* The builder has been given the held text already, so to its caller this changes nothing. */
    MGPT_TRY(learn_held((mgpt_tokenizer_builder *)builder));
    MGPT_REQUIRE(builder->data || builder->base || !type->learn,
                 "the text has 0 characters, but a %s tokenizer needs at least 1", type->name);
    mgpt_tokenizer *made;
    MGPT_TRY(builder->base ? mgpt_tokenizer_copy(builder->base, &made)
                           : mgi_tokenizer_create_empty(builder->draft->context, type, &made));
    return mgi_tokenizer_hand_over(type->finish(builder, made), made, tokenizer);
}

mgpt_status mgpt_tokenizer_create(mgpt_context *context, const mgpt_tokenizer_options *options, const char *text,
                                  size_t size, mgpt_tokenizer **tokenizer) {
    mgpt_tokenizer_builder *builder;
    MGPT_TRY(mgpt_tokenizer_builder_create(context, options, &builder));
    mgpt_status status = mgpt_tokenizer_builder_add(builder, text, size, 0);
    if (status == MGPT_OK) status = mgpt_tokenizer_builder_finish(builder, tokenizer);
    mgpt_tokenizer_builder_destroy(builder);
    return status;
}
