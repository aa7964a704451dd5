/* Reads the input as JSON Lines, as lines and as plain text, and checks what a corpus promises. */
#include <minigpt/minigpt.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const mgpt_corpus *corpus) {
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    if (info.training_tokens > info.tokens || info.examples + info.longest_example > 2 * info.tokens) abort();
    for (size_t at = 0; at < info.tokens; at++) {
        int32_t id = -1;
        if (mgpt_corpus_read(corpus, at, 1, &id) != MGPT_OK || id < 0 || (size_t)id >= info.vocabulary) abort();
    }
    /* The bigram walks every span of both parts. Its table is large for a large vocabulary. */
    double loss = 0;
    if (info.vocabulary <= 64 && mgpt_corpus_bigram_loss(corpus, &loss) == MGPT_OK && !(loss > 0)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context) != MGPT_OK)
        abort();
    const mgpt_source source = {.text = size ? (const char *)data : "", .size = size};
    for (mgpt_corpus_format format = MGPT_CORPUS_TEXT; format <= MGPT_CORPUS_PAIRS; format++) {
        const mgpt_corpus_options options = {
            .format = format, .tokenizer_options.kind = size % 2 ? MGPT_TOKENIZER_BYTE : MGPT_TOKENIZER_CHAR};
        mgpt_corpus *corpus = NULL;
        if (mgpt_corpus_create(context, &source, 1, &options, &corpus) == MGPT_OK) check(corpus);
        mgpt_corpus_destroy(corpus);
    }
    mgpt_context_destroy(context);
    return 0;
}
