/* Trains the character MLP of Bengio et al. (2003), calling each of the four methods by hand.
 *
 *     train_mlp TEXT [--context N] [--embed N] [--hidden N] [--steps N] */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 32, SEED = 1234, SAMPLE_LENGTH = 300 };

typedef struct lesson {
    size_t context, embed, hidden, steps;

    mgpt_context *library;
    mgpt_corpus *corpus;
    mgpt_corpus_info text;
    mgpt_layer *layers;
    mgpt_model *model;
    mgpt_optimizer *optimizer;
    mgpt_run *run;
    mgpt_sampler *sampler;
    int32_t *inputs, targets[BATCH]; /* (BATCH, context) characters, and the one that follows each row */
    float *logits;
} lesson;

static mgpt_status build(lesson *self, const char *path) {
    MGPT_TRY(mgpt_context_create(NULL, &self->library));
    MGPT_TRY(mgpt_corpus_create(self->library, &(mgpt_source){.path = path}, 1, NULL, &self->corpus));
    self->text = mgpt_corpus_get_info(self->corpus);
    MGPT_REQUIRE(self->text.training_tokens > self->context,
                 "%s has %zu characters to train on, but a context of %zu needs at least %zu", path,
                 self->text.training_tokens, self->context, self->context + 1);
    const size_t vocabulary = self->text.vocabulary;

    /* X = concat(C[id_1] … C[id_T]),  U = X·W1ᵀ + b1,  A = tanh(U),  Z = A·W2ᵀ + b2.
     * Try MGPT_IDENTITY in place of tanh. */
    MGPT_TRY(mgpt_sequence_create(self->library, &self->layers));
    MGPT_TRY(mgpt_add_embedding(self->layers, "embedding", &(mgpt_embedding_options){.width = self->embed}));
    MGPT_TRY(mgpt_add_linear(self->layers, "hidden", &(mgpt_linear_options){.outputs = self->hidden}));
    MGPT_TRY(mgpt_add_activation(self->layers, "activation", MGPT_TANH));
    MGPT_TRY(mgpt_add_linear(self->layers, "head", &(mgpt_linear_options){.outputs = vocabulary}));

    const mgpt_model_options model = {.input = {.width = self->context, .symbols = vocabulary}, .seed = SEED};
    const mgpt_optimizer_options adam = {.learning_rate = 1e-3, .weight_decay = 1e-4};
    const mgpt_run_options run = {.mode = MGPT_TRAIN_BY_METHOD, .sequences = BATCH};
    MGPT_TRY(mgpt_model_create(self->layers, &model, &self->model));
    MGPT_TRY(mgpt_optimizer_create(self->model, &adam, &self->optimizer));
    MGPT_TRY(mgpt_run_create(self->model, &run, &self->run));
    MGPT_TRY(mgpt_sampler_create(self->library, NULL, vocabulary, &self->sampler));

    self->inputs = mgpt_allocate(self->library, BATCH, self->context * sizeof *self->inputs);
    self->logits = mgpt_allocate(self->library, vocabulary, sizeof *self->logits);
    return self->inputs && self->logits ? MGPT_OK : MGPT_ERROR_MEMORY;
}

/* Makes a row of the batch predict the character at `position` from those before it. */
static mgpt_status set_row(lesson *self, size_t row, size_t position) {
    MGPT_TRY(
        mgpt_corpus_read(self->corpus, position - self->context, self->context, self->inputs + row * self->context));
    return mgpt_corpus_read(self->corpus, position, 1, &self->targets[row]);
}

static mgpt_status train(lesson *self) {
    const mgpt_batch batch = {.inputs = self->inputs, .targets = self->targets, .sequences = BATCH};
    const size_t positions = self->text.training_tokens - self->context, report_every = (self->steps + 9) / 10;
    double recent = 0;
    for (size_t step = 1; step <= self->steps; step++) {
        for (size_t row = 0; row < BATCH; row++) {
            MGPT_TRY(
                set_row(self, row, self->context + (size_t)mgpt_random_below(SEED, step * BATCH + row, positions)));
        }
        mgpt_step_report report;
        MGPT_TRY(mgpt_forward(self->run, &batch));                             /* X, U, A and Z */
        MGPT_TRY(mgpt_calc_loss(self->run, MGPT_CROSS_ENTROPY, &batch, NULL)); /* dZ = softmax(Z) − onehot(y) */
        MGPT_TRY(mgpt_calc_hidden_gradient(self->run));                        /* dA, dU = dA ⊙ (1 − A²), dX */
        MGPT_TRY(mgpt_calc_delta_weights(self->run));                          /* dW2, db2, dW1, db1, dC[id] += dX */
        MGPT_TRY(mgpt_begin_step(self->optimizer, &self->run, 1, &report));    /* the batch's mean; refuses a NaN */
        MGPT_TRY(mgpt_update_weights(self->optimizer, self->run));             /* Adam moves every weight */

        recent += report.loss;
        if (step % report_every == 0) {
            fprintf(stderr, "step %5zu of %zu  training loss %.4f\n", step, self->steps, recent / (double)report_every);
            recent = 0;
        }
    }
    return MGPT_OK;
}

/* The mean loss at every position of the last tenth of the text, which training never saw. */
static mgpt_status validate(lesson *self, double *loss) {
    mgpt_loss_total all = {0};
    for (size_t first = self->text.training_tokens; first < self->text.tokens; first += BATCH) {
        const size_t rows = self->text.tokens - first < BATCH ? self->text.tokens - first : BATCH;
        for (size_t row = 0; row < rows; row++) MGPT_TRY(set_row(self, row, first + row));
        const mgpt_batch batch = {.inputs = self->inputs, .targets = self->targets, .sequences = rows};
        mgpt_loss_total total = {0};
        MGPT_TRY(mgpt_predict(self->run, &batch, NULL));
        MGPT_TRY(mgpt_calc_loss(self->run, MGPT_CROSS_ENTROPY, &batch, &total));
        all.sum += total.sum;
        all.count += total.count;
    }
    *loss = mgpt_mean_loss(all);
    return MGPT_OK;
}

/* Goes on from the end of the training text: draws a character, shifts it into the row, and repeats. */
static mgpt_status print_sample(lesson *self) {
    MGPT_TRY(set_row(self, 0, self->text.training_tokens));
    for (size_t index = 0; index < SAMPLE_LENGTH; index++) {
        int32_t next = 0;
        MGPT_TRY(mgpt_predict(self->run, &(mgpt_batch){.inputs = self->inputs, .sequences = 1}, self->logits));
        MGPT_TRY(mgpt_sample(self->sampler, self->logits, NULL, 0, mgpt_random_uniform(SEED, index), &next));
        fputs(mgpt_tokenizer_token(self->text.tokenizer, next).bytes, stdout);
        memmove(self->inputs, self->inputs + 1, (self->context - 1) * sizeof *self->inputs);
        self->inputs[self->context - 1] = next;
    }
    puts("\n");
    return MGPT_OK;
}

static mgpt_status teach(lesson *self, const char *path) {
    double loss = 0, bigram_loss = 0;
    MGPT_TRY(build(self, path));
    MGPT_TRY(mgpt_corpus_bigram_loss(self->corpus, &bigram_loss));
    const double started = mgpt_seconds();
    MGPT_TRY(train(self));
    fprintf(stderr, "trained in %.2f s\n", mgpt_seconds() - started);
    MGPT_TRY(validate(self, &loss));
    MGPT_TRY(print_sample(self));
    printf("validation loss %.4f (bigram %.4f)\n", loss, bigram_loss);
    return MGPT_OK;
}

static bool read_flag(lesson *self, const char *flag, const char *value) {
    size_t *setting = strcmp(flag, "--context") == 0  ? &self->context
                      : strcmp(flag, "--embed") == 0  ? &self->embed
                      : strcmp(flag, "--hidden") == 0 ? &self->hidden
                      : strcmp(flag, "--steps") == 0  ? &self->steps
                                                      : NULL;
    if (!setting || !value || value[strspn(value, "0123456789")] != '\0') return false;
    *setting = strtoul(value, NULL, 10);
    return *setting >= 1 && *setting <= MGPT_MAX_SIZE;
}

int main(int argc, char **argv) {
    lesson self = {.context = 8, .embed = 24, .hidden = 128, .steps = 3000};
    bool understood = argc >= 2 && argv[1][0] != '-';
    for (int index = 2; index < argc && understood; index += 2)
        understood = read_flag(&self, argv[index], argv[index + 1]);
    if (!understood) {
        fprintf(stderr, "usage: train_mlp TEXT [--context N] [--embed N] [--hidden N] [--steps N], each N 1 or more\n");
        return 2;
    }

    const mgpt_status status = teach(&self, argv[1]);
    if (status != MGPT_OK) fprintf(stderr, "train_mlp: %s\n", mgpt_last_error());
    mgpt_free(self.logits);
    mgpt_free(self.inputs);
    mgpt_sampler_destroy(self.sampler);
    mgpt_run_destroy(self.run);
    mgpt_optimizer_destroy(self.optimizer);
    mgpt_model_destroy(self.model);
    mgpt_sequence_destroy(self.layers);
    mgpt_corpus_destroy(self.corpus);
    mgpt_context_destroy(self.library);
    return status == MGPT_OK ? 0 : 1;
}
