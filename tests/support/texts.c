#include "texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mgpt_context *context;

int open_context(void **state) {
    (void)state;
    return mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) != MGPT_OK;
}

int close_context(void **state) {
    (void)state;
    mgpt_context_destroy(context);
    return 0;
}

mgpt_source source_of(const char *text) { return (mgpt_source){.text = text, .size = strlen(text)}; }

char *random_lines(size_t count, uint64_t seed) {
    static const char *const words[] = {"sun", "moon", "mão", "мир", "a", "stone", "nuns"};
    enum { LONGEST_LINE = 32 };
    char *text = checked_calloc(count + 1, LONGEST_LINE), *end = text;
    for (size_t line = 0; line < count; line++) {
        for (size_t left = 1 + test_below(&seed, 4); left > 0; left--) {
            end += sprintf(end, "%s%c", words[test_below(&seed, COUNT_OF(words))], left > 1 ? ' ' : '\n');
        }
    }
    return text;
}

mgpt_training_options tiny_job(const mgpt_source *source) {
    return (mgpt_training_options){
        .sources = source,
        .settings = {.model.gpt = {.context = 8, .width = 16, .heads = 2, .blocks = 1}, .steps = 12, .batch = 4}};
}

mgpt_language_model *trained(const mgpt_training_options *options, mgpt_training_report *report) {
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_train(context, options, &model, report));
    return model;
}

double loss_of_next(const mgpt_language_model *model, const int32_t *ids, size_t count) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    int32_t *row = checked_calloc(info.context, sizeof *row);
    for (size_t back = 1; back <= info.context; back++) {
        row[info.context - back] = back <= count ? ids[count - back] : info.start_token;
    }
    const bool gpt = info.description.kind == MGPT_GPT;
    const mgpt_batch batch = {.inputs = gpt ? ids : row, .sequences = 1, .length = gpt ? count : 1};
    float *logits = checked_calloc(batch.length * info.vocabulary, sizeof *logits);
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(info.network, &(mgpt_run_options){.length = batch.length}, &run));
    assert_ok(mgpt_predict(run, &batch, logits));
    mgpt_run_destroy(run);

    const float *last = logits + (batch.length - 1) * info.vocabulary;
    double sum = 0;
    for (size_t id = 0; id < info.vocabulary; id++) sum += exp((double)last[id]);
    const double loss = log(sum) - last[ids[count]];
    free(logits);
    free(row);
    return loss;
}

float *weights_of(const mgpt_language_model *model, const char *name, size_t *count) {
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    const mgpt_parameter parameter = mgpt_model_find(network, name);
    if (!parameter) fail_test("there is no %s", name);
    const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
    *count = weight.rows * weight.cols;
    float *values = checked_calloc(*count, sizeof *values);
    assert_ok(mgpt_model_read(network, parameter, MGPT_F32, values));
    return values;
}

double weight_distance(const mgpt_language_model *a, const mgpt_language_model *b) {
    const mgpt_model *network = mgpt_language_model_get_info(a).network;
    double largest = 0;
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(network).parameter_count; parameter++) {
        const char *name = mgpt_model_parameter(network, parameter).name;
        size_t count = 0, other_count = 0;
        float *ours = weights_of(a, name, &count), *theirs = weights_of(b, name, &other_count);
        if (count != other_count) fail_test("%s has two sizes", name);
        for (size_t index = 0; index < count; index++) {
            assert_true(isfinite(ours[index]) && isfinite(theirs[index]));
            largest = fmax(largest, fabs((double)ours[index] - theirs[index]));
        }
        free(theirs);
        free(ours);
    }
    return largest;
}

bool same_files(const char *a, const char *b) {
    mgpt_input *first = NULL, *second = NULL;
    assert_ok(mgpt_input_open(context, a, &first));
    assert_ok(mgpt_input_open(context, b, &second));
    const mgpt_bytes ours = mgpt_input_bytes(first), theirs = mgpt_input_bytes(second);
    const bool same = ours.size == theirs.size && memcmp(ours.data, theirs.data, ours.size) == 0;
    mgpt_input_destroy(second);
    mgpt_input_destroy(first);
    return same;
}

bool stop_at(void *user, const mgpt_progress *progress) { return progress->step != *(const uint64_t *)user; }
