/* Gives peers.py the numbers that the command does not print. Arrays are raw int32 or float32, on standard input and
 * standard output.
 *
 *     probe MODEL logits                 ids to the logits at each position, or an encoder's hidden states
 *     probe MODEL greedy PROMPT COUNT    the ids that follow
 *     probe MODEL tune LENGTH BATCH      the loss of each Adam step; a step reads BATCH·LENGTH + 1 ids
 *     probe MODEL adapted FOLDER         the logits with an adapter */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IDS = 1024 };

static mgpt_status write_logits(mgpt_context *context, const mgpt_language_model_info *model) {
    int32_t ids[MOST_IDS];
    const size_t count = fread(ids, sizeof *ids, MOST_IDS, stdin);
    const size_t width = mgpt_model_get_info(model->network).output.width;
    mgpt_run *run = NULL;
    MGPT_TRY(mgpt_run_create(model->network, &(mgpt_run_options){.length = count}, &run));
    float *logits = mgpt_allocate(context, count * width, sizeof *logits);
    const mgpt_batch batch = {.inputs = ids, .sequences = 1, .length = count};
    const mgpt_status status = logits ? mgpt_predict(run, &batch, logits) : MGPT_ERROR_MEMORY;
    if (status == MGPT_OK) fwrite(logits, sizeof *logits, count * width, stdout);
    mgpt_free(logits);
    mgpt_run_destroy(run);
    return status;
}

static mgpt_status write_greedy(const mgpt_language_model *model, const char *prompt, size_t count) {
    const mgpt_generate_options options = {
        .prompt = prompt, .length = count, .sampling.temperature = MGPT_ZERO, .ignore_end = true};
    mgpt_generation *text = NULL;
    MGPT_TRY(mgpt_generate(model, &options, &text));
    fwrite(text->ids, sizeof *text->ids, text->tokens, stdout);
    mgpt_free(text);
    return MGPT_OK;
}

static mgpt_status write_losses(mgpt_model *network, size_t length, size_t sequences) {
    const mgpt_trainer_options options = {
        .loss = MGPT_CROSS_ENTROPY, .sequences = sequences, .length = length, .optimizer.learning_rate = 1e-4};
    const size_t count = sequences * length + 1;
    MGPT_REQUIRE(count <= MOST_IDS, "the batch is too large");
    mgpt_trainer *trainer = NULL;
    mgpt_status status = mgpt_trainer_create(network, &options, &trainer);
    int32_t ids[MOST_IDS];
    while (status == MGPT_OK && fread(ids, sizeof *ids, count, stdin) == count) {
        const mgpt_batch batch = {.inputs = ids, .targets = ids + 1, .sequences = sequences, .length = length};
        mgpt_step_report report = {0};
        status = mgpt_trainer_step(trainer, &batch, 1, &report);
        fwrite(&(float){(float)report.loss}, sizeof(float), 1, stdout);
    }
    mgpt_trainer_destroy(trainer);
    return status;
}

static mgpt_status write_adapted_logits(mgpt_context *context, const mgpt_language_model *base, const char *folder) {
    mgpt_language_model *model = NULL;
    MGPT_TRY(mgpt_language_model_open_adapter(base, folder, &model));
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    const mgpt_status status = write_logits(context, &info);
    mgpt_language_model_destroy(model);
    return status;
}

static mgpt_status answer(mgpt_context *context, mgpt_language_model *model, int count, char **words) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    if (count == 1 && strcmp(words[0], "logits") == 0) return write_logits(context, &info);
    if (count == 2 && strcmp(words[0], "adapted") == 0) return write_adapted_logits(context, model, words[1]);
    MGPT_REQUIRE(count == 3, "unknown request");
    const size_t last = strtoul(words[2], NULL, 10);
    if (strcmp(words[0], "greedy") == 0) return write_greedy(model, words[1], last);
    return write_losses((mgpt_model *)info.network, strtoul(words[1], NULL, 10), last);
}

int main(int argc, char **argv) {
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_context_create(&(mgpt_context_options){.precision = MGPT_PRECISION_F32}, &context);
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) status = answer(context, model, argc - 2, argv + 2);
    if (status != MGPT_OK) fprintf(stderr, "probe: %s\n", mgpt_last_error());
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
