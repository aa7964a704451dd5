/* Tunes a pretrained model on a text file with LoRA, saves it, and shows a sample from before and after.
 *
 *     finetune MODEL TEXT OUTPUT [STEPS]
 *
 * MODEL is a Hugging Face folder or a minigpt file. TEXT is plain text, or a .jsonl file of prompts and completions. */
#include <minigpt/minigpt.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool show_progress(void *user, const mgpt_progress *progress) {
    (void)user;
    if (progress->validated)
        fprintf(stderr, "step %" PRIu64 " of %" PRIu64 ": validation loss %.4f\n", progress->step, progress->steps,
                progress->val_loss);
    return true;
}

static mgpt_status show_sample(const char *title, const mgpt_language_model *model) {
    const mgpt_generate_options options = {.length = 60, .sampling = {.temperature = 0.8, .top_k = 40}};
    mgpt_generation *sample = NULL;
    MGPT_TRY(mgpt_generate(model, &options, &sample));
    printf("%s:\n%s\n\n", title, sample->text);
    mgpt_free(sample);
    return MGPT_OK;
}

static mgpt_status tune(mgpt_context *context, mgpt_language_model *model, const char *text, const char *output,
                        uint64_t steps) {
    const mgpt_source source = {.path = text};
    /* Without the rank, every weight is trained. What is left at zero is chosen to suit a pretrained model. */
    const mgpt_training_options options = {.sources = &source,
                                           .from = model,
                                           .settings = {.model.gpt.lora.rank = 8, .steps = steps},
                                           .output = output,
                                           .progress = show_progress};
    mgpt_training_report report;
    MGPT_TRY(show_sample("Before", model));
    MGPT_TRY(mgpt_train(context, &options, NULL, &report));
    MGPT_TRY(show_sample("After", model));
    printf("validation loss %.4f\n", report.val_loss);
    return MGPT_OK;
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long steps = argc == 5 ? strtol(argv[4], &end, 10) : 40;
    if (argc < 4 || argc > 5 || steps < 1 || (end && *end)) {
        fprintf(stderr, "usage: finetune MODEL TEXT OUTPUT [STEPS]\n");
        return 2;
    }
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) status = tune(context, model, argv[2], argv[3], (uint64_t)steps);
    if (status != MGPT_OK) fprintf(stderr, "finetune: %s\n", mgpt_last_error());
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
