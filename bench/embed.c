/* Times embedding, with the tokenizer included: all the lines of a file in one call, and one short text.
 *
 *     embed MODEL TEXTS BITS THREADS        BITS is 32, 8 or 4 */
#include "timing.h"

#include <string.h>

enum { MOST_TEXTS = 1 << 16, SINGLE_ROUNDS = 201 };

static size_t read_texts(mgpt_context *context, const char *path, char **file, const char **texts) {
    mgpt_input *input = NULL;
    exit_on_failure(mgpt_input_open(context, path, &input));
    const mgpt_bytes bytes = mgpt_input_bytes(input);
    *file = mgpt_allocate(context, bytes.size + 1, 1);
    exit_on_failure(*file ? MGPT_OK : MGPT_ERROR_MEMORY);
    memcpy(*file, bytes.data, bytes.size);
    mgpt_input_destroy(input);
    size_t count = 0;
    for (char *line = strtok(*file, "\n"); line && count < MOST_TEXTS; line = strtok(NULL, "\n")) texts[count++] = line;
    return count;
}

static double seconds_to_embed(mgpt_embedder *embedder, const char *const *texts, size_t count, float *vectors) {
    const double start = mgpt_seconds();
    exit_on_failure(mgpt_embed(embedder, texts, count, vectors));
    return mgpt_seconds() - start;
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("usage: embed MODEL TEXTS BITS THREADS\n", stderr);
        return 2;
    }
    const unsigned bits = (unsigned)strtoul(argv[3], NULL, 10) % 32;
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_embedder *embedder = NULL;
    exit_on_failure(mgpt_context_create(&(mgpt_context_options){.threads = strtoul(argv[4], NULL, 10)}, &context));
    exit_on_failure(
        mgpt_language_model_open(context, argv[1], &(mgpt_load_options){.quantize = bits != 0, .bits = bits}, &model));
    exit_on_failure(mgpt_embedder_create(model, NULL, &embedder));
    static const char *texts[MOST_TEXTS];
    char *file = NULL;
    const size_t count = read_texts(context, argv[2], &file, texts);
    float *vectors = mgpt_allocate(context, count + 1, mgpt_embedder_get_info(embedder).width * sizeof *vectors);
    exit_on_failure(vectors ? MGPT_OK : MGPT_ERROR_MEMORY);

    const char *const one[] = {"I still have not received my new card."};
    double times[SINGLE_ROUNDS];
    for (size_t i = 0; i < SINGLE_ROUNDS; i++) times[i] = seconds_to_embed(embedder, one, 1, vectors);
    const double seconds = seconds_to_embed(embedder, texts, count, vectors);
    printf("{\"texts_per_second\": %.1f, \"one_ms\": %.3f}\n", (double)count / seconds,
           1e3 * median(times, SINGLE_ROUNDS));

    mgpt_free(vectors);
    mgpt_free(file);
    mgpt_embedder_destroy(embedder);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
