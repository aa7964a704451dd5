/* Reads the input in every format, as one source and as two, and checks what a corpus and the examples promise. */
#include <minigpt/minigpt.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_corpus(const mgpt_corpus *corpus) {
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    if (info.training_tokens > info.tokens || info.examples + info.longest_example > 2 * info.tokens) abort();
    if (info.examples && info.validation_examples >= info.examples) abort();
    for (size_t at = 0; at < info.tokens; at++) {
        int32_t id = -1;
        if (mgpt_corpus_read(corpus, at, 1, &id) != MGPT_OK || id < 0 || (size_t)id >= info.vocabulary) abort();
    }
    /* The bigram walks every span of both parts. Its table is large for a large vocabulary. */
    double loss = 0;
    if (info.vocabulary <= 64 && mgpt_corpus_bigram_loss(corpus, &loss) == MGPT_OK && !(loss > 0)) abort();
}

static void check_examples(mgpt_context *context, const mgpt_source *source) {
    mgpt_example *examples = NULL;
    size_t count = 0;
    if (mgpt_examples_read(context, source, 1, &examples, &count) != MGPT_OK) return;
    for (const mgpt_example *example = examples; example < examples + count; example++) {
        if (example->count == 0 || example->line == 0 || example->line > source->size) abort();
        for (const mgpt_message *message = example->messages; message < example->messages + example->count; message++) {
            if (!*message->role || mgpt_utf8_check(message->content, strlen(message->content), 0) != MGPT_OK) abort();
        }
    }
    mgpt_free(examples);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 256 << 20}, &context) != MGPT_OK)
        abort();
    const char *text = size ? (const char *)data : "";
    const mgpt_source sources[] = {{.text = text, .size = size}, {.text = text, .size = size}};
    for (mgpt_corpus_format format = 0; format <= MGPT_CORPUS_EXAMPLES; format++) {
        const mgpt_corpus_options options = {
            .format = format, .tokenizer_options.kind = size % 2 ? MGPT_TOKENIZER_BYTE : MGPT_TOKENIZER_CHAR};
        mgpt_corpus *corpus = NULL;
        if (mgpt_corpus_create(context, sources, size % 3 ? 1 : 2, &options, &corpus) == MGPT_OK) check_corpus(corpus);
        mgpt_corpus_destroy(corpus);
    }
    check_examples(context, sources);
    mgpt_context_destroy(context);
    return 0;
}
