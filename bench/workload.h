/* The models that the benchmarks of training time, and one step of each. */
#ifndef MINIGPT_BENCH_WORKLOAD_H
#define MINIGPT_BENCH_WORKLOAD_H

#include <minigpt/minigpt.h>

#include <stdlib.h>
#include <string.h>

typedef struct workload {
    const char *name;
    size_t vocabulary, context, width, heads, blocks, batch; /* The MLP has no blocks. */
    bool no_bias;
} workload;

enum { MLP_HIDDEN = 128 };

static const workload workloads[] = {
    {"mlp", 96, 8, 24, 0, 0, 32, false},        {"gpt-nano", 65, 32, 64, 4, 2, 16, false},
    {"gpt-tiny", 65, 64, 128, 4, 4, 12, true},  {"gpt-small", 65, 256, 384, 6, 6, 8, true},
    {"gpt-long", 65, 2048, 128, 4, 4, 2, true}, {"gpt2", 50257, 64, 768, 12, 12, 4, false},
};

typedef struct bench {
    workload shape;
    bool modern;
    mgpt_precision precision;
    mgpt_context *context;
    const mgpt_team *team;
    mgpt_model *model;
    mgpt_trainer *trainer;
    int32_t *ids;
    mgpt_batch batch;
} bench;

static inline bool find_workload(const char *name, workload *shape) {
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        *shape = workloads[i];
        if (strcmp(name, shape->name) == 0) return true;
    }
    *shape = (workload){.name = name};
    size_t *sizes[] = {&shape->vocabulary, &shape->context, &shape->width,
                       &shape->heads,      &shape->blocks,  &shape->batch};
    for (size_t i = 0; i < 6; i++) {
        char *end = NULL;
        *sizes[i] = strtoul(name, &end, 10);
        if (*sizes[i] == 0 || *sizes[i] > MGPT_MAX_SIZE || *end != (i < 5 ? ',' : '\0')) return false;
        name = end + 1;
    }
    return true;
}

/* Six operations for each weight and row, and attention with its masked half left out. */
static inline double count_flops(workload shape) {
    const double vocabulary = (double)shape.vocabulary, context = (double)shape.context, width = (double)shape.width;
    if (shape.blocks == 0) return 6 * (double)shape.batch * MLP_HIDDEN * (context * width + vocabulary);
    return 6 * (double)shape.batch * context * width * ((double)shape.blocks * (12 * width + context) + vocabulary);
}

static inline mgpt_status build(bench *self) {
    const workload shape = self->shape;
    const size_t length = shape.blocks ? shape.context : 1, count = shape.batch * shape.context;
    const mgpt_mlp_options mlp = {
        .vocabulary = shape.vocabulary, .context = shape.context, .width = shape.width, .hidden = MLP_HIDDEN};
    const mgpt_gpt_options gpt = {.architecture = self->modern ? MGPT_MODERN : MGPT_GPT2,
                                  .vocabulary = shape.vocabulary,
                                  .context = shape.context,
                                  .width = shape.width,
                                  .blocks = shape.blocks,
                                  .heads = shape.heads,
                                  .no_bias = shape.no_bias};
    MGPT_TRY(shape.blocks ? mgpt_gpt_create(self->context, &gpt, NULL, &self->model)
                          : mgpt_mlp_create(self->context, &mlp, NULL, &self->model));

    const mgpt_trainer_options training = {.loss = MGPT_CROSS_ENTROPY,
                                           .sequences = shape.batch,
                                           .length = length,
                                           .team = self->team,
                                           .precision = self->precision,
                                           .optimizer = {.type = self->modern ? mgpt_muon() : mgpt_adam(),
                                                         .learning_rate = 1e-5,
                                                         .weight_decay = 0.01,
                                                         .clip_norm = shape.blocks ? 1 : 0}};
    MGPT_TRY(mgpt_trainer_create(self->model, &training, &self->trainer));
    self->ids = mgpt_allocate(self->context, 2 * count, sizeof *self->ids);
    if (!self->ids) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < 2 * count; i++) self->ids[i] = (int32_t)mgpt_random_below(0, i, shape.vocabulary);
    self->batch =
        (mgpt_batch){.inputs = self->ids, .targets = self->ids + count, .sequences = shape.batch, .length = length};
    return MGPT_OK;
}

static inline mgpt_status step(void *user, size_t index) {
    (void)index;
    bench *self = user;
    return mgpt_trainer_step(self->trainer, &self->batch, 1, NULL);
}

static inline void tear_down(bench *self) {
    mgpt_free(self->ids);
    mgpt_trainer_destroy(self->trainer);
    mgpt_model_destroy(self->model);
}

#endif
