/* Trains a small GPT on a text file, and prints a sample of what it writes.
 *
 *     train_gpt TEXT [--steps N] */
#include <minigpt/minigpt.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool show_progress(void *user, const mgpt_progress *progress) {
    (void)user;
    if (progress->validated) {
        fprintf(stderr, "step %5" PRIu64 " of %" PRIu64 "  training loss %.4f  held out %.4f\n", progress->step,
                progress->steps, progress->train_loss, progress->val_loss);
    }
    return true;
}

static mgpt_status train_and_sample(mgpt_training *job) {
    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    fprintf(stderr, "%zu parameters, %zu MB\n", plan->parameters, plan->memory / 1000000 + 1);
    mgpt_training_report report;
    MGPT_TRY(mgpt_training_run(job, &report));

    mgpt_generation *sample = NULL;
    MGPT_TRY(mgpt_generate(plan->model, &(mgpt_generate_options){.length = 400, .sampling.temperature = 0.8}, &sample));
    printf("%s\n\n", sample->text);
    mgpt_free(sample);

    double bigram_loss = 0;
    MGPT_TRY(mgpt_corpus_bigram_loss(plan->corpus, &bigram_loss));
    printf("validation loss %.4f (bigram %.4f)\n", report.val_loss, bigram_loss);
    return MGPT_OK;
}

/* The count that `text` spells, or 0. */
static uint64_t count_of(const char *text) {
    return text[strspn(text, "0123456789")] == '\0' ? strtoull(text, NULL, 10) : 0;
}

int main(int argc, char **argv) {
    const uint64_t steps = argc == 4 && strcmp(argv[2], "--steps") == 0 ? count_of(argv[3]) : 0;
    if ((argc != 2 && steps == 0) || argv[1][0] == '-') {
        fprintf(stderr, "usage: train_gpt TEXT [--steps N], where N is 1 or more\n");
        return 2;
    }

    /* Whatever is left at zero here is chosen to suit the text. Add `.output` to keep the model. */
    const mgpt_source source = {.path = argv[1]};
    const mgpt_training_options options = {
        .sources = &source, .settings = {.preset = MGPT_PRESET_QUICK, .steps = steps}, .progress = show_progress};

    mgpt_context *context = NULL;
    mgpt_training *job = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_training_create(context, &options, &job);
    if (status == MGPT_OK) status = train_and_sample(job);
    if (status != MGPT_OK) fprintf(stderr, "train_gpt: %s\n", mgpt_last_error());
    mgpt_training_destroy(job);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
