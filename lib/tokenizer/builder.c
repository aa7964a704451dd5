/* Making a tokenizer from a text. */
#include "tokenizer/vocabulary.h"

enum { DEFAULT_VOCABULARY = 1024, SMALLEST_VOCABULARY = 257 };

mgpt_status mgpt_tokenizer_builder_create(mgpt_context *context, const mgpt_tokenizer_options *options,
                                          mgpt_tokenizer_builder **builder) {
    MGPT_REQUIRE(context && builder, "a tokenizer builder needs a context and a place for the result");
    mgpt_tokenizer_builder settled = {.context = context};
    if (options) settled.options = *options;
    MGPT_TRY(mgi_find_tokenizer_type(settled.options.kind, &settled.type));

    const size_t vocabulary = settled.options.vocabulary;
    MGPT_REQUIRE(!vocabulary || settled.options.kind == MGPT_TOKENIZER_BPE,
                 "vocabulary is %zu, but only a bpe tokenizer takes a size, and this one is %s", vocabulary,
                 settled.type->name);
    MGPT_REQUIRE(!vocabulary || (vocabulary >= SMALLEST_VOCABULARY && vocabulary <= MGPT_MAX_VOCABULARY),
                 "vocabulary is %zu, but BPE needs from %d (the bytes and the end of text) to %d", vocabulary,
                 SMALLEST_VOCABULARY, MGPT_MAX_VOCABULARY);
    if (!vocabulary) settled.options.vocabulary = DEFAULT_VOCABULARY;

    mgpt_tokenizer_builder *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = settled;
    *builder = self;
    return MGPT_OK;
}

void mgpt_tokenizer_builder_destroy(mgpt_tokenizer_builder *builder) {
    if (!builder) return;
    if (builder->data) builder->type->free_builder_data(builder->data);
    mgpt_free(builder);
}

mgpt_status mgpt_tokenizer_builder_add(mgpt_tokenizer_builder *builder, const char *text, size_t size,
                                       uint64_t origin) {
    MGPT_REQUIRE(builder, "the tokenizer builder is NULL");
    if (!builder->type->learn || size == 0) return MGPT_OK;
    MGPT_TRY(mgpt_utf8_check(text, size, origin));
    return builder->type->learn(builder, text, size);
}

mgpt_status mgpt_tokenizer_builder_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer **tokenizer) {
    MGPT_REQUIRE(builder && tokenizer, "finishing needs a tokenizer builder and a place for the result");
    MGPT_REQUIRE(builder->data || !builder->type->learn,
                 "the text has 0 characters, but a %s tokenizer needs at least 1", builder->type->name);
    mgpt_tokenizer *made;
    MGPT_TRY(mgi_tokenizer_create_empty(builder->context, builder->type, &made));
    const mgpt_status status = builder->type->finish(builder, made);
    if (status == MGPT_OK) {
        *tokenizer = made;
    } else {
        mgpt_tokenizer_destroy(made);
    }
    return status;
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
