#include "formats/models.h"

#include <stdlib.h>
#include <string.h>

static mgpt_status add_layers(mgpt_layer *layers, size_t width) {
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = width}));
    MGPT_TRY(mgpt_add_linear(layers, "hidden", &(mgpt_linear_options){.outputs = width}));
    MGPT_TRY(mgpt_add_activation(layers, "tanh", MGPT_TANH));
    return mgpt_add_linear(layers, "head", &(mgpt_linear_options){.outputs = 5, .is_head = true});
}

mgpt_status make_model(mgpt_context *context, size_t width, uint64_t seed, mgpt_model **model) {
    mgpt_layer *layers = NULL;
    MGPT_TRY(mgpt_sequence_create(context, &layers));
    mgpt_status status = add_layers(layers, width);
    if (status == MGPT_OK)
        status = mgpt_model_create(layers, &(mgpt_model_options){.input = {1, 5}, .seed = seed}, model);
    mgpt_sequence_destroy(layers);
    return status;
}

void save_model(mgpt_context *context, size_t width) {
    mgpt_model *model = NULL;
    assert_ok(make_model(context, width, 1, &model));
    assert_ok(mgpt_model_save(model, "model.safetensors", NULL));
    mgpt_model_destroy(model);
}

bool same_weights(const mgpt_model *a, const mgpt_model *b) {
    bool same = mgpt_model_get_info(a).parameter_count == mgpt_model_get_info(b).parameter_count;
    for (mgpt_parameter i = 1; same && i <= mgpt_model_get_info(a).parameter_count; i++) {
        const mgpt_parameter_info x = mgpt_model_parameter(a, i), y = mgpt_model_parameter(b, i);
        if (strcmp(x.name, y.name) != 0 || x.frozen != y.frozen || x.role != y.role ||
            x.weight.dtype != y.weight.dtype || x.weight.rows != y.weight.rows || x.weight.cols != y.weight.cols)
            return false;
        const size_t size = mgpt_dtype_bytes(x.weight.dtype, x.weight.rows * x.weight.cols);
        char *values = checked_calloc(2, size);
        assert_ok(mgpt_tensor_read(x.weight, values));
        assert_ok(mgpt_tensor_read(y.weight, values + size));
        same = memcmp(values, values + size, size) == 0;
        free(values);
    }
    return same;
}

enum { BATCH = 4 };

mgpt_status make_trainer(mgpt_model *model, const mgpt_optimizer_options *optimizer, mgpt_trainer **trainer) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .sequences = BATCH, .optimizer = *optimizer};
    return mgpt_trainer_create(model, &options, trainer);
}

mgpt_status take_steps(mgpt_trainer *trainer, size_t steps) {
    for (size_t step = 0; step < steps; step++) {
        uint64_t random = mgpt_optimizer_steps(mgpt_trainer_optimizer(trainer)) + 1;
        int32_t ids[BATCH + 1];
        for (size_t i = 0; i <= BATCH; i++) ids[i] = (int32_t)test_below(&random, 5);
        const mgpt_batch batch = {.inputs = ids, .targets = ids + 1, .sequences = BATCH};
        MGPT_TRY(mgpt_trainer_step(trainer, &batch, 1, NULL));
    }
    return MGPT_OK;
}

mgpt_status save_checkpoint(const mgpt_model *model, const mgpt_snapshot *best, const mgpt_trainer *trainer,
                            const char *path) {
    mgpt_file_writer *writer = NULL;
    MGPT_TRY(mgpt_file_writer_create(model, best, &writer));
    mgpt_file_put_training(writer, mgpt_trainer_optimizer(trainer));
    const mgpt_status status = mgpt_file_save(writer, path, NULL);
    mgpt_file_writer_destroy(writer);
    return status;
}
