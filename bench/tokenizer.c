/* Times BPE on one thread, and prints one line of JSON. tokenizer_peer.py sets it beside `tokenizers`.
 *
 *     tokenizer TOKENIZER.json TEXT [VOCABULARY_TO_TRAIN] */
#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 3 };

/* Keeps the least time since `*start`, and starts again. */
static void lap(double *start, double *best) {
    const double now = mgpt_seconds();
    *best = fmin(*best, now - *start);
    *start = now;
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fprintf(stderr, "usage: tokenizer TOKENIZER.json TEXT [VOCABULARY_TO_TRAIN]\n");
        return 2;
    }
    const mgpt_tokenizer_options training = {.kind = MGPT_TOKENIZER_BPE,
                                             .vocabulary = argc == 4 ? strtoull(argv[3], NULL, 10) : 4096};
    mgpt_context *context;
    mgpt_input *json_file, *text_file;
    exit_on_failure(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    exit_on_failure(mgpt_input_open(context, argv[1], &json_file));
    exit_on_failure(mgpt_input_open(context, argv[2], &text_file));
    const mgpt_bytes json = mgpt_input_bytes(json_file), text = mgpt_input_bytes(text_file);

    double load = INFINITY, encode = INFINITY, decode = INFINITY, train = INFINITY;
    size_t tokens = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        mgpt_tokenizer *loaded, *trained;
        int32_t *ids;
        char *decoded;
        double start = mgpt_seconds();
        exit_on_failure(mgpt_tokenizer_from_json(context, json.data, json.size, MGPT_NO_TOKEN, &loaded));
        lap(&start, &load);
        exit_on_failure(mgpt_tokenizer_encode(loaded, text.data, text.size, &ids, &tokens));
        lap(&start, &encode);
        exit_on_failure(mgpt_tokenizer_decode(loaded, ids, tokens, &decoded, NULL));
        lap(&start, &decode);
        exit_on_failure(mgpt_tokenizer_create(context, &training, text.data, text.size, &trained));
        lap(&start, &train);
        mgpt_free(ids);
        mgpt_free(decoded);
        mgpt_tokenizer_destroy(loaded);
        mgpt_tokenizer_destroy(trained);
    }
    printf("{\"bytes\": %zu, \"tokens\": %zu, \"load_ms\": %.3f, \"encode_ms\": %.3f, \"decode_ms\": %.3f, "
           "\"train_ms\": %.3f}\n",
           text.size, tokens, 1e3 * load, 1e3 * encode, 1e3 * decode, 1e3 * train);
    mgpt_input_destroy(json_file);
    mgpt_input_destroy(text_file);
    mgpt_context_destroy(context);
    return 0;
}
