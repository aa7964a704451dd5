/* minigpt compare */
#include "commands.h"
#include "job.h"
#include "output.h"
#include "sources.h"

#include <minigpt/generate.h>

enum { SAMPLE_LINES = 5 };

typedef struct compare_options {
    cli_texts data;
    bool lines;
    int format, preset;
    size_t steps;
    unsigned long long seed;
} compare_options;

#define FIELD(member) CLI_FIELD(compare_options, member)

static const cli_flag flags[] = {
    CLI_DATA_FLAG(compare_options),
    {"lines", NULL, "each line is an example", FIELD(lines)},
    CLI_FORMAT_FLAG(compare_options),
    {"preset", "NAME", "how long to train (default: quick)", FIELD(preset), .choices = mgpt_preset_names},
    {"steps", "N", "updates of the MLP and of the GPT, in place of the preset's", FIELD(steps)},
    {"seed", "N", "of training and of the samples (default: 1234)", CLI_SEED_FIELD(compare_options, seed)},
    {0},
};

/* One text, or a few lines joined, as a JSON string. */
static mgpt_status draw_sample(const mgpt_training_plan *plan, json_t **sample) {
    const mgpt_generate_options request = {.count = plan->settings.model.lines ? SAMPLE_LINES : 1,
                                           .seed = plan->settings.seed};
    mgpt_generation *texts = NULL;
    MGPT_TRY(mgpt_generate(plan->model, &request, &texts));
    *sample = json_string(texts[0].text);
    for (size_t i = 1; i < request.count && *sample; i++) {
        json_t *longer = json_sprintf("%s\n%s", json_string_value(*sample), texts[i].text);
        json_decref(*sample);
        *sample = longer;
    }
    mgpt_free(texts);
    return MGPT_OK;
}

static mgpt_status run_and_record(cli_job *job, const char *name, json_t *results) {
    const mgpt_training_plan *plan = cli_job_plan(job);
    mgpt_training_report report;
    json_t *sample = NULL;
    MGPT_TRY(cli_job_run(job, name, &report));
    MGPT_TRY(draw_sample(plan, &sample));
    json_t *result = json_pack("{ss sI sf sf so}", "model", name, "parameters", (json_int_t)plan->parameters,
                               "val_loss", report.val_loss, "seconds", report.seconds, "sample", sample);
    return cli_json_append(results, result);
}

static mgpt_status train_each(const cli_call *call, const compare_options *options, cli_sources sources,
                              json_t *results) {
    static const mgpt_network_kind kinds[] = {MGPT_BIGRAM, MGPT_MLP, MGPT_GPT};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const mgpt_training_settings settings = {
            .preset = (mgpt_preset)(MGPT_PRESET_QUICK + options->preset),
            .model = {.kind = kinds[i], .lines = options->lines},
            .format = cli_format(call, options->format),
            .seed = cli_given(call, "seed") ? options->seed : CLI_DEFAULT_SEED,
            .steps = kinds[i] == MGPT_BIGRAM ? 0 : options->steps,
        };
        const mgpt_training_options training = {
            .sources = sources.items, .source_count = sources.count, .settings = settings};
        cli_job *job = NULL;
        MGPT_TRY(cli_job_create(call->context, &training, kinds[i] == MGPT_BIGRAM, &job));
        const mgpt_status status = run_and_record(job, mgpt_network_kind_names[kinds[i] - MGPT_GPT], results);
        cli_job_destroy(job);
        MGPT_TRY(status);
    }
    return MGPT_OK;
}

static const char *text_at(const json_t *result, const char *key) {
    return json_string_value(json_object_get(result, key));
}

static double number_at(const json_t *result, const char *key) {
    return json_number_value(json_object_get(result, key));
}

static void print_results(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        printf("--- %s ---\n%s\n\n", text_at(result, "model"), text_at(result, "sample"));
    }
    printf("%-8s %12s %17s %12s\n", "model", "parameters", "validation loss", "time");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        printf("%-8s %12s %17.4f %12s\n", text_at(result, "model"),
               cli_grouped((uint64_t)number_at(result, "parameters")).text, number_at(result, "val_loss"),
               cli_duration(number_at(result, "seconds")).text);
    }
}

static mgpt_status compare(const cli_call *call, const void *given) {
    const compare_options *options = given;
    cli_sources sources = {0};
    json_t *results = json_array();
    mgpt_status status = cli_gather_sources(call, options->data, &sources);
    if (status == MGPT_OK) status = train_each(call, options, sources, results);
    if (status == MGPT_OK && call->json) status = cli_print_json(json_pack("{sO}", "models", results));
    if (status == MGPT_OK && !call->json) print_results(results);
    json_decref(results);
    cli_release_sources(&sources);
    return status;
}

const cli_command cli_compare = {
    .name = "compare",
    .summary = "Train a bigram, an MLP and a GPT, and show their losses, times and samples",
    .usage = "--data TEXT [FLAGS]",
    .details = "It saves nothing.\n",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(compare_options),
    .run = compare,
};
