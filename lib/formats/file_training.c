/* The training state in a model file: an optimizer's options, steps and moments, and the last weights. */
#include "formats/file_struct.h"
#include "formats/model_file.h"

#define OPTIMIZER MGI_TRAINING_PREFIX "optimizer."

static const char *const decay_names[] = {"cosine", "linear", NULL};

const mgpt_setting mgi_optimizer_schema[] = {
    MGI_MEMBER(mgpt_optimizer_options, learning_rate, REAL),
    MGI_MEMBER(mgpt_optimizer_options, embedding_rate, REAL),
    MGI_MEMBER(mgpt_optimizer_options, head_rate, REAL),
    MGI_MEMBER(mgpt_optimizer_options, vector_rate, REAL),
    MGI_MEMBER(mgpt_optimizer_options, weight_decay, REAL),
    MGI_MEMBER(mgpt_optimizer_options, beta1, REAL),
    MGI_MEMBER(mgpt_optimizer_options, beta2, REAL),
    MGI_MEMBER(mgpt_optimizer_options, epsilon, REAL),
    MGI_MEMBER(mgpt_optimizer_options, momentum, REAL),
    MGI_MEMBER(mgpt_optimizer_options, clip_norm, REAL),
    MGI_MEMBER(mgpt_optimizer_options, schedule.warmup_steps, COUNT),
    MGI_MEMBER(mgpt_optimizer_options, schedule.steps, COUNT),
    MGI_CHOICE(mgpt_optimizer_options, schedule.decay, decay_names),
    MGI_MEMBER(mgpt_optimizer_options, schedule.decay_share, REAL),
    MGI_MEMBER(mgpt_optimizer_options, schedule.final_scale, REAL),
    {0},
};

typedef struct state_name {
    char text[2 * MGPT_NAME_SIZE];
} state_name;

static state_name moment_name(size_t index, const char *parameter) {
    state_name name;
    snprintf(name.text, sizeof name.text, MGI_TRAINING_PREFIX "moment%zu.%s", index, parameter);
    return name;
}

static state_name last_name(const char *parameter) {
    state_name name;
    snprintf(name.text, sizeof name.text, MGI_TRAINING_PREFIX "last.%s", parameter);
    return name;
}

/* The writer keeps its first failure, so only the end needs a check. */
mgpt_status mgpt_file_put_training(mgpt_file_writer *writer, const mgpt_optimizer *optimizer) {
    MGPT_REQUIRE(writer, "the file writer is NULL");
    if (!optimizer) return mgi_failure_keep(&writer->failure, MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the optimizer is NULL"));
    const mgpt_optimizer_options *options = mgpt_optimizer_get_options(optimizer);
    mgpt_file_put_integer(writer, MGI_STEPS_NAME, mgpt_optimizer_steps(optimizer));
    mgpt_file_put_text(writer, OPTIMIZER "type", options->type->name);
    mgi_failure_keep(&writer->failure, mgi_file_put_struct(writer, OPTIMIZER, mgi_optimizer_schema, options));

    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(writer->model).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(writer->model, i);
        if (writer->best && mgpt_present(mgpt_snapshot_weight(writer->best, i)))
            mgpt_file_put_tensor(writer, last_name(parameter.name).text, parameter.weight);
        for (size_t index = 0; index < MGPT_MAX_MOMENTS; index++) {
            const mgpt_tensor moment = mgpt_optimizer_moment(optimizer, i, index);
            if (mgpt_present(moment)) mgpt_file_put_tensor(writer, moment_name(index, parameter.name).text, moment);
        }
    }
    return mgi_failure_repeat(&writer->failure);
}

static mgpt_status get_type_name(const mgpt_file *file, const char **name) {
    if (!file->info.has_training)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s holds no training state, so its run cannot be resumed", file->name);
    return mgpt_file_get_text(file, OPTIMIZER "type", name);
}

static mgpt_status get_type(const mgpt_file *file, const mgpt_optimizer_type *own, const mgpt_optimizer_type **type) {
    const char *name = NULL;
    MGPT_TRY(get_type_name(file, &name));
    const mgpt_optimizer_type *const types[] = {own, mgpt_adam(), mgpt_sgd(), mgpt_muon()};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        *type = types[i];
        if (types[i] && strcmp(types[i]->name, name) == 0) return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                     "%s was trained with the optimizer \"%.100s\", which is not built in; set the options' type to it",
                     file->name, name);
}

mgpt_status mgpt_file_get_optimizer_options(const mgpt_file *file, mgpt_optimizer_options *options) {
    MGPT_REQUIRE(file && options, "reading an optimizer's options needs a file and a place for them");
    mgpt_optimizer_options saved = {0};
    MGPT_TRY(get_type(file, options->type, &saved.type));
    MGPT_TRY(mgi_file_get_struct(file, OPTIMIZER, mgi_optimizer_schema, &saved));
    *options = saved;
    return MGPT_OK;
}

static mgpt_status restore_weight(const mgpt_file *file, mgpt_model *model, mgpt_parameter i, bool trial) {
    const mgpt_parameter_info parameter = mgpt_model_parameter(model, i);
    const mgi_key last = mgi_make_key("data", last_name(parameter.name).text);
    const char *key = mgi_safetensors_find(&file->container, last.text) ? last.text : parameter.name;
    MGPT_TRY(mgi_file_copy_tensor(file, key, parameter.weight, true));
    if (trial) return MGPT_OK;
    mgi_matrix matrix;
    MGPT_TRY(mgi_file_find_matrix(file, key, parameter.weight, &matrix));
    return mgi_load_weight(model, i, file->input, matrix, (mgi_loading){.quantization = MGPT_F32});
}

static mgpt_status restore_tensors(const mgpt_file *file, mgpt_model *model, mgpt_optimizer *optimizer, bool trial) {
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(model).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model, i);
        if (!parameter.frozen) MGPT_TRY(restore_weight(file, model, i, trial));
        for (size_t index = 0; index < MGPT_MAX_MOMENTS; index++) {
            const mgpt_tensor moment = mgpt_optimizer_moment(optimizer, i, index);
            const mgi_key key = mgi_make_key("data", moment_name(index, parameter.name).text);
            if (mgpt_present(moment)) MGPT_TRY(mgi_file_copy_tensor(file, key.text, moment, trial));
        }
    }
    return MGPT_OK;
}

mgpt_status mgpt_file_restore_training(const mgpt_file *file, mgpt_model *model, mgpt_optimizer *optimizer) {
    MGPT_REQUIRE(file && model && optimizer, "restoring training needs a file, a model and its optimizer");
    const char *saved = NULL, *given = mgpt_optimizer_get_options(optimizer)->type->name;
    uint64_t steps = 0;
    MGPT_TRY(get_type_name(file, &saved));
    MGPT_REQUIRE(strcmp(saved, given) == 0, "%s was trained with %.100s, so it cannot be resumed with %s", file->name,
                 saved, given);
    MGPT_TRY(mgpt_file_get_integer(file, MGI_STEPS_NAME, &steps));
    /* Everything is checked before anything changes. */
    MGPT_TRY(restore_tensors(file, model, optimizer, true));
    MGPT_TRY(restore_tensors(file, model, optimizer, false));
    mgpt_optimizer_set_steps(optimizer, steps);
    return MGPT_OK;
}
