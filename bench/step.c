/* Times one training step through the trainer: forward, backward and AdamW, with clipping for the GPTs. */
#include "device.h"
#include "timing.h"

#include <getopt.h>
#include <string.h>

static const char usage[] = "usage: step [--threads N] [--seconds S] [--device NAME] [--modern] WORKLOAD\n"
                            "WORKLOAD is mlp, gpt-nano, gpt-tiny, gpt-small, gpt-long, gpt2, or a shape:\n"
                            "vocab,context,width,heads,blocks,batch. --modern times that architecture, with Muon.\n";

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
    mgpt_context *context;
    mgpt_model *model;
    mgpt_trainer *trainer;
    int32_t *ids;
    mgpt_batch batch;
} bench;

static bool find_workload(const char *name, workload *shape) {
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
static double count_flops(workload shape) {
    const double vocabulary = (double)shape.vocabulary, context = (double)shape.context, width = (double)shape.width;
    if (shape.blocks == 0) return 6 * (double)shape.batch * MLP_HIDDEN * (context * width + vocabulary);
    return 6 * (double)shape.batch * context * width * ((double)shape.blocks * (12 * width + context) + vocabulary);
}

static mgpt_status build(bench *self) {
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

static mgpt_status step(void *user, size_t index) {
    (void)index;
    bench *self = user;
    return mgpt_trainer_step(self->trainer, &self->batch, 1, NULL);
}

int main(int argc, char **argv) {
    static const struct option flags[] = {{"threads", required_argument, NULL, 't'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"modern", no_argument, NULL, 'm'},
                                          {NULL, 0, NULL, 0}};
    bench self = {.modern = false};
    const char *device = NULL;
    size_t threads = 0;
    double seconds = 3;
    bool understood = true;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 't') threads = strtoul(optarg, NULL, 10);
        if (flag == 's') seconds = strtod(optarg, NULL);
        if (flag == 'm') self.modern = true;
        if (flag == 'd') device = optarg;
        if (flag == '?') understood = false;
    }
    if (!understood || optind != argc - 1 || !find_workload(argv[optind], &self.shape)) {
        fputs(usage, stderr);
        return 2;
    }
    mgpt_status status = cli_create_context(device, threads, &self.context);
    if (status == MGPT_OK) status = build(&self);
    if (status == MGPT_OK)
        status =
            time_steps(self.context, (timed_work){self.shape.name, count_flops(self.shape), 2, step, &self}, seconds);
    if (status != MGPT_OK) fprintf(stderr, "step: %s\n", mgpt_last_error());
    mgpt_free(self.ids);
    mgpt_trainer_destroy(self.trainer);
    mgpt_model_destroy(self.model);
    mgpt_context_destroy(self.context);
    return status == MGPT_OK ? 0 : 1;
}
