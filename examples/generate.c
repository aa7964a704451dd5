/* Loads a model, from our file or a Hugging Face folder, and prints its text as it comes. */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <time.h>

static bool print_piece(void *file, size_t index, const char *piece, size_t size) {
    (void)index;
    return fwrite(piece, 1, size, file) == size && fflush(file) == 0;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: generate MODEL [PROMPT]\n");
        return 2;
    }
    const mgpt_generate_options options = {.prompt = argc == 3 ? argv[2] : "",
                                           .seed = (uint64_t)time(NULL),
                                           .sampling.temperature = 0.8,
                                           .on_text = print_piece,
                                           .user = stdout};
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) {
        fputs(options.prompt, stdout);
        status = mgpt_generate(model, &options, NULL);
        puts("");
    }
    if (status != MGPT_OK) fprintf(stderr, "generate: %s\n", mgpt_last_error());
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
