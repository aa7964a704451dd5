#include "devices/opencl/twins.h"

#include <math.h>
#include <stdlib.h>

int open_twins(void **state) {
    twins *pair = *state = checked_calloc(1, sizeof *pair);
    const mgpt_context_options options = opencl_options();
    pair->contexts[CPU] = new_context(1);
    assert_ok(mgpt_context_create(&options, &pair->contexts[OPENCL]));
    clear_twins(pair);
    return 0;
}

int close_twins(void **state) {
    twins *pair = *state;
    FOR_BOTH(side) {
        mgpt_model_destroy(pair->models[side]);
        mgpt_sequence_destroy(pair->layers[side]);
        mgpt_context_destroy(pair->contexts[side]);
    }
    free(pair);
    return 0;
}

void clear_twins(twins *pair) {
    FOR_BOTH(side) {
        mgpt_model_destroy(pair->models[side]);
        pair->models[side] = NULL;
        mgpt_sequence_destroy(pair->layers[side]);
        assert_ok(mgpt_sequence_create(pair->contexts[side], &pair->layers[side]));
    }
}

void make_twins(twins *pair, mgpt_shape input, mgpt_dtype on_cpu) {
    FOR_BOTH(side) {
        const mgpt_model_options options = {.input = input, .dtype = side == CPU ? on_cpu : MGPT_F32};
        assert_ok(mgpt_model_create(pair->layers[side], &options, &pair->models[side]));
    }
    uint64_t random = 1;
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(pair->models[CPU]).parameter_count; p++) {
        const mgpt_tensor weight = mgpt_model_parameter(pair->models[CPU], p).weight;
        const double scale = weight.rows == 1 ? 1 : 2 / sqrt((double)weight.cols);
        float *values = checked_calloc(weight.rows * weight.cols, sizeof *values);
        for (size_t i = 0; i < weight.rows * weight.cols; i++) values[i] = (float)(scale * test_uniform(&random));
        FOR_BOTH(side) assert_ok(mgpt_model_write(pair->models[side], p, MGPT_F32, values));
        free(values);
    }
}

static void *random_reals(mgpt_dtype dtype, size_t count, double middle, double reach, uint64_t *random) {
    char *values = checked_calloc(count, mgpt_dtype_bytes(dtype, 1));
    for (size_t i = 0; i < count; i++) {
        const float value = (float)(middle + reach * test_uniform(random));
        assert_ok(mgpt_convert(MGPT_F32, &value, dtype, values + mgpt_dtype_bytes(dtype, i), 1));
    }
    return values;
}

static void *random_id_list(size_t count, size_t limit, uint64_t *random) {
    int32_t *ids = checked_calloc(count, sizeof *ids);
    for (size_t i = 0; i < count; i++) ids[i] = (int32_t)test_below(random, limit);
    return ids;
}

mgpt_batch random_batch(const mgpt_model *model, size_t sequences, size_t length, uint64_t seed) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    const size_t inputs = sequences * length * info.input.width;
    mgpt_batch batch = {.sequences = sequences, .length = length};
    batch.inputs = info.input.symbols ? random_id_list(inputs, info.input.symbols, &seed)
                                      : random_reals(info.dtype, inputs, 0, 1, &seed);
    batch.targets = random_reals(info.dtype, sequences * length * info.output.width, 0.5, 0.5, &seed);
    return batch;
}

void free_batch(mgpt_batch batch) {
    free((void *)batch.inputs);
    free((void *)batch.targets);
}

double relative_error(mgpt_tensor actual, mgpt_tensor expected) {
    const numbers truth = {read_doubles(expected), expected.rows * expected.cols};
    double largest = 1e-30;
    for (size_t i = 0; i < truth.count; i++) largest = fmax(largest, fabs(truth.values[i]));
    return distance((numbers){read_doubles(actual), actual.rows * actual.cols}, truth) / largest;
}
