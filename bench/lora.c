/* Times one step of fine-tuning with LoRA, as the training job takes it: rank 8, on 4 windows of 128 tokens of random
 * words, with every token scored, in the default precision. */
#include "timing.h"

#include <getopt.h>
#include <string.h>

enum { RANK = 8, WINDOWS = 4, LENGTH = 128, TEXT_SIZE = 1 << 16 };

static const char usage[] = "usage: lora [--threads N] [--seconds S] [--quantize q8|q4] FOLDER\n";

static bool stop_after_each_step(void *user, const mgpt_progress *progress) {
    (void)user, (void)progress;
    return false;
}

static mgpt_status step(void *job, size_t index) {
    (void)index;
    return mgpt_training_run(job, NULL);
}

static mgpt_status create_job(mgpt_context *context, mgpt_language_model *model, mgpt_training **job) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz    ";
    static char text[TEXT_SIZE];
    for (size_t i = 0; i < sizeof text; i++) text[i] = letters[mgpt_random_below(0, i, strlen(letters))];
    const mgpt_source source = {.text = text, .size = sizeof text};
    const mgpt_training_options options = {.sources = &source,
                                           .from = model,
                                           .settings = {.model.gpt = {.context = LENGTH, .lora.rank = RANK},
                                                        .validation_share = MGPT_ZERO,
                                                        .steps = 1000000,
                                                        .batch = WINDOWS},
                                           .progress = stop_after_each_step};
    return mgpt_training_create(context, &options, job);
}

int main(int argc, char **argv) {
    static const struct option flags[] = {{"threads", required_argument, NULL, 't'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"quantize", required_argument, NULL, 'q'},
                                          {NULL, 0, NULL, 0}};
    mgpt_context_options machine = {0};
    mgpt_load_options loading = {0};
    double seconds = 3;
    bool understood = true;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 't') machine.threads = strtoul(optarg, NULL, 10);
        if (flag == 's') seconds = strtod(optarg, NULL);
        if (flag == 'q') loading.bits = strcmp(optarg, "q8") == 0 ? 8 : strcmp(optarg, "q4") == 0 ? 4 : 0;
        if (flag == '?' || (flag == 'q' && !loading.bits)) understood = false;
    }
    if (!understood || optind != argc - 1) {
        fputs(usage, stderr);
        return 2;
    }
    loading.quantize = loading.bits != 0;

    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_training *job = NULL;
    exit_on_failure(mgpt_context_create(&machine, &context));
    exit_on_failure(mgpt_language_model_open(context, argv[optind], &loading, &model));
    exit_on_failure(create_job(context, model, &job));
    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    const double flops = plan->flops / (double)plan->settings.steps;
    exit_on_failure(time_steps(context, (timed_work){"lora", flops, 1, step, job}, seconds));
    mgpt_training_destroy(job);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
