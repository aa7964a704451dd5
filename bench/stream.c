/* Times one learning step of the streaming blocks: stream [--threads N] [--seconds S]. With --rows N it instead runs
 * the on-line learner for that long, and prints the time, memory and error of its rows as it goes. */
#include "device_flag.h"
#include "timing.h"

#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 7, WIDTH = 64, HEADS = 8, WINDOW = 60, BLOCKS = 4, EXAMPLES = 1024 };

typedef struct bench {
    mgpt_context *context;
    mgpt_layer *layers;
    mgpt_model *model;
    mgpt_optimizer *optimizer;
    mgpt_run *run;
    mgpt_stream *stream;
    mgpt_learner *learner;
    float examples[EXAMPLES][2 * CHANNELS];
} bench;

/* As in the PyTorch peer, the norms have no parameters and there are no positions. */
static mgpt_status build(bench *self) {
    const mgpt_block_options block = {.attention = {.heads = HEADS, .window = WINDOW},
                                      .feed_forward.activation = MGPT_SWISH,
                                      .norm = {.no_gain = true, .no_bias = true},
                                      .norm_after = true};
    MGPT_TRY(mgpt_sequence_create(self->context, &self->layers));
    MGPT_TRY(mgpt_add_linear(self->layers, NULL, &(mgpt_linear_options){.outputs = WIDTH}));
    for (int i = 0; i < BLOCKS; i++) MGPT_TRY(mgpt_add_block(self->layers, NULL, &block));
    MGPT_TRY(mgpt_add_linear(self->layers, NULL, &(mgpt_linear_options){.outputs = CHANNELS}));
    MGPT_TRY(mgpt_model_create(self->layers, &(mgpt_model_options){.input.width = CHANNELS}, &self->model));
    MGPT_TRY(mgpt_optimizer_create(self->model, &(mgpt_optimizer_options){.learning_rate = 1e-5, .weight_decay = 0.01},
                                   &self->optimizer));
    MGPT_TRY(mgpt_stream_create(self->model, 0, &self->stream));
    return mgpt_run_create(self->model, &(mgpt_run_options){.mode = MGPT_TRAIN}, &self->run);
}

static mgpt_status step(void *user, size_t index) {
    bench *self = user;
    const float *example = self->examples[index % EXAMPLES];
    const mgpt_batch batch = {example, example + CHANNELS, .sequences = 1, .streams = &self->stream};
    MGPT_TRY(mgpt_forward(self->run, &batch));
    MGPT_TRY(mgpt_calc_loss(self->run, MGPT_MSE, &batch, NULL));
    MGPT_TRY(mgpt_backward(self->run));
    MGPT_TRY(mgpt_stream_advance(self->stream, 1));
    MGPT_TRY(mgpt_begin_step(self->optimizer, &self->run, 1, NULL));
    return mgpt_update_weights(self->optimizer, self->run);
}

static mgpt_status time_blocks(bench *self, double seconds) {
    for (size_t i = 0; i < EXAMPLES; i++) {
        for (size_t j = 0; j < 2 * CHANNELS; j++) self->examples[i][j] = (float)mgpt_random_normal(i, j);
    }
    MGPT_TRY(build(self));
    const timed_work work = {"stream", 6.0 * BLOCKS * 12 * WIDTH * WIDTH, WINDOW, step, self};
    return time_steps(self->context, work, seconds);
}

/* Cycles in noise of variance 1, which no forecast can beat. Reports the thousand rows up to 2,000 and to each power
 * of ten. */
static mgpt_status time_rows(bench *self, uint64_t rows) {
    enum { SPAN = 1000 };
    double times[SPAN];
    double errors[SPAN];
    double next[CHANNELS] = {0};
    MGPT_TRY(mgpt_learner_create(self->context, &(mgpt_learner_options){.channels = CHANNELS}, &self->learner));
    for (uint64_t row = 1, report = 2 * SPAN; row <= rows; row++) {
        double readings[CHANNELS];
        errors[row % SPAN] = 0;
        for (int c = 0; c < CHANNELS; c++) {
            readings[c] = 10 * sin((double)row / (4 + c)) + mgpt_random_normal(c, row);
            errors[row % SPAN] += pow(readings[c] - next[c], 2) / CHANNELS;
        }
        const double start = mgpt_seconds();
        MGPT_TRY(mgpt_learner_push(self->learner, readings, next, NULL));
        times[row % SPAN] = mgpt_seconds() - start;
        if (row != report) continue;

        report *= report == 2 * SPAN ? 5 : 10;
        double mse = 0;
        for (size_t i = 0; i < SPAN; i++) mse += errors[i] / SPAN;
        mgpt_context_info info;
        mgpt_context_get_info(self->context, &info);
        printf("{\"workload\": \"learner\", \"rows\": %llu, \"ms\": %.4f, \"bytes\": %zu, \"rss_mb\": %ld, \"mse\": "
               "%.4f}\n",
               (unsigned long long)row, median(times, SPAN) * 1e3, info.memory_used, peak_megabytes(), mse);
    }
    return MGPT_OK;
}

int main(int argc, char **argv) {
    double threads = 0, seconds = 3, rows = 0;
    const char *device = NULL;
    for (int i = 1; i < argc; i += 2) {
        if (strcmp(argv[i], "--device") == 0 && i + 1 < argc) {
            device = argv[i + 1];
            continue;
        }
        double *value = strcmp(argv[i], "--threads") == 0   ? &threads
                        : strcmp(argv[i], "--seconds") == 0 ? &seconds
                        : strcmp(argv[i], "--rows") == 0    ? &rows
                                                            : NULL;
        char *end = NULL;
        if (value && i + 1 < argc) *value = strtod(argv[i + 1], &end);
        if (!end || *end || !(*value >= 0 && *value <= 1e15)) {
            fputs("usage: stream [--threads N] [--seconds S] [--device NAME] [--rows N]\n", stderr);
            return 2;
        }
    }
    bench self = {0};
    mgpt_status status = cli_create_context(device, (size_t)threads, &self.context);
    if (status == MGPT_OK) status = rows > 0 ? time_rows(&self, (uint64_t)rows) : time_blocks(&self, seconds);
    if (status != MGPT_OK) fprintf(stderr, "stream: %s\n", mgpt_last_error());
    mgpt_learner_destroy(self.learner);
    mgpt_run_destroy(self.run);
    mgpt_stream_destroy(self.stream);
    mgpt_optimizer_destroy(self.optimizer);
    mgpt_model_destroy(self.model);
    mgpt_sequence_destroy(self.layers);
    mgpt_context_destroy(self.context);
    return status == MGPT_OK ? 0 : 1;
}
