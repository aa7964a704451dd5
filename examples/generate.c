/* Loads a model, from our file or a Hugging Face folder, and prints its text as it comes.
 *
 *     generate MODEL [PROMPT] */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <time.h>

static bool print_piece(void *file, size_t index, const char *piece, size_t size) {
    (void)index;
    return fwrite(piece, 1, size, file) == size && fflush(file) == 0;
}

int main(int argc, char **argv) {
    const char *prompt = argc == 3 ? argv[2] : "";
    const mgpt_generate_options options = {
        .prompt = prompt, .seed = time(NULL), .on_text = print_piece, .user = stdout};
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = argc == 2 || argc == 3 ? mgpt_context_create(NULL, &context)
                                                : MGPT_FAIL(MGPT_ERROR_ARGUMENT, "usage: generate MODEL [PROMPT]");
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) fputs(prompt, stdout);
    if (status == MGPT_OK) status = mgpt_generate(model, &options, NULL);
    if (status == MGPT_OK) putchar('\n');
    if (status != MGPT_OK) fprintf(stderr, "%s\n", mgpt_last_error());
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
