/* Trains for 20 steps, and writes all that peer.py needs to repeat them: test_record NETWORK OPTIMIZER ISA THREADS
 *
 * Each array is a line "NAME ROWS COLS", followed by its float64 values. */
#include "support/networks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 20, VOCABULARY = 37, CONTEXT = 19, SEQUENCES = 7, SKIPPED = 77 };

static void write_array(const char *kind, const char *name, size_t rows, size_t cols, const double *values) {
    printf("%s/%s %zu %zu\n", kind, name, rows, cols);
    fwrite(values, sizeof *values, rows * cols, stdout);
}

/* The weights or, given a run, their gradients. */
static void write_parameters(const char *kind, const mgpt_model *model, const mgpt_run *run) {
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++) {
        const mgpt_parameter_info info = mgpt_model_parameter(model, p);
        double *values = read_doubles(run ? mgpt_gradient(run, p) : info.weight);
        write_array(kind, info.name, info.weight.rows, info.weight.cols, values);
        free(values);
    }
}

static void draw_ids(const char *name, int32_t *ids, size_t cols, uint64_t *random) {
    double values[SEQUENCES * CONTEXT];
    for (size_t i = 0; i < SEQUENCES * cols; i++) values[i] = ids[i] = (int32_t)test_below(random, VOCABULARY);
    write_array("batch", name, SEQUENCES, cols, values);
}

static mgpt_model *new_network(mgpt_context *context, const char *name) {
    mgpt_model *model = NULL;
    mgpt_gpt_options gpt = {.vocabulary = VOCABULARY, .context = CONTEXT, .width = 40, .blocks = 2, .heads = 4};
    for (int i = 0; mgpt_architecture_names[i]; i++)
        if (strcmp(name, mgpt_architecture_names[i]) == 0) gpt.architecture = MGPT_MODERN + i;
    if (gpt.architecture == MGPT_LLAMA) gpt.kv_heads = 2;
    const mgpt_mlp_options mlp = {.vocabulary = VOCABULARY, .context = CONTEXT, .width = 5, .hidden = 43};
    assert_ok(gpt.architecture ? mgpt_gpt_create(context, &gpt, NULL, &model)
                               : mgpt_mlp_create(context, &mlp, NULL, &model));
    /* Weights that start at zero or one would hide faults. */
    randomize_weights(model, 0.3);
    return model;
}

static void record(mgpt_model *model, const mgpt_optimizer_type *type) {
    const size_t length = CONTEXT / mgpt_model_get_info(model).input.width;
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY,
                                          .sequences = SEQUENCES,
                                          .length = length,
                                          .optimizer = {type, 0.004, .weight_decay = 0.1, .epsilon = 1e-6,
                                                        .clip_norm = 0.25, .schedule.warmup_steps = 5}};
    mgpt_trainer *trainer = NULL;
    mgpt_run *run = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){MGPT_TRAIN, SEQUENCES, .length = length}, &run));

    uint64_t random = 1;
    write_parameters("start", model, NULL);
    for (int step = 0; step < STEPS; step++) {
        int32_t inputs[SEQUENCES * CONTEXT], targets[SEQUENCES * CONTEXT];
        const mgpt_batch batch = {inputs, targets, SEQUENCES, .length = length};
        draw_ids("inputs", inputs, CONTEXT, &random);
        draw_ids("targets", targets, length, &random);

        assert_ok(mgpt_clear_gradients(run));
        assert_ok(mgpt_forward(run, &batch));
        assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, &batch, NULL));
        assert_ok(mgpt_backward(run));
        write_parameters("gradient", model, run);

        mgpt_step_report report;
        assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
        write_array("report", "loss", 1, 1, &report.loss);
        write_array("report", "norm", 1, 1, &report.gradient_norm);
        write_parameters("weight", model, NULL);
    }
    mgpt_run_destroy(run);
    mgpt_trainer_destroy(trainer);
}

int main(int argc, char **argv) {
    if (argc != 5) return EXIT_FAILURE;
    mgpt_context *context = NULL;
    const mgpt_context_options options = {.isa = argv[3], .threads = strtoul(argv[4], NULL, 10)};
    const mgpt_status status = mgpt_context_create(&options, &context);
    if (status == MGPT_ERROR_UNSUPPORTED) return SKIPPED;
    assert_ok(status);

    const mgpt_optimizer_type *types[] = {mgpt_adam(), mgpt_sgd(), mgpt_muon()};
    mgpt_model *model = new_network(context, argv[1]);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(argv[2], types[i]->name) == 0) record(model, types[i]);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
    return EXIT_SUCCESS;
}
