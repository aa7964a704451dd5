/* The task of predicting a class or a number for each row. */
#include "core/checks.h"
#include "core/sizes.h"
#include "data/corpus.h"
#include "train/job.h"
#include "train/labelled/predictor.h"
#include "train/recipe.h"

#include <minigpt/random.h>
#include <string.h>

enum {
    ROWS_FOR_A_MEAN = 16, /* So many rows of each class, on average, show where its vectors lie. */
    ENOUGH_HELD_OUT = 500 /* So many rows rank weights and fit a temperature; the rest do more good in training. */
};

typedef struct labelled_task {
    mgpt_predictor *predictor;
    mgpt_model *head; /* On a frozen body only this trains, and the inputs are the body's vectors. Else it is NULL. */
    mgi_scaling *scalings; /* Of those vectors, or NULL if the head takes them as they are. */
    mgi_inputs training, validation, batch;
} labelled_task;

static mgpt_model *trained_network(const labelled_task *task) {
    return task->head ? task->head : task->predictor->network;
}

/* ---- The rows ---- */

static mgpt_status choose_share(mgpt_training_settings *settings, bool has_validation_rows, size_t rows) {
    double *share = &settings->validation_share;
    MGPT_TRY(mgi_check_validation_share(*share, has_validation_rows ? "rows" : NULL));
    if (*share == 0) *share = has_validation_rows ? MGPT_ZERO : fmin(fmax(ENOUGH_HELD_OUT / (double)rows, 0.02), 0.1);
    return MGPT_OK;
}

/* Reads and splits the rows. Unless it is NULL, as on a resume, `description` is filled in from them. */
static mgpt_status read_rows(mgpt_training *job, const mgpt_predictor_options *options, json_t *description,
                             mgi_frame *frame, mgi_row_split *split) {
    mgpt_training_settings *settings = &job->plan.settings;
    MGPT_TRY(mgi_frame_read(frame, &options->rows));
    const size_t count = frame->rows;
    if (count == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "no row has a value for %s", frame->target.name);
    if (mgi_has_rows(&options->validation)) MGPT_TRY(mgi_frame_read(frame, &options->validation));
    MGPT_TRY(choose_share(settings, mgi_has_rows(&options->validation), count));
    const labelled_task *task = job->task;
    MGPT_TRY(description ? mgi_choose_inputs(frame, count, options, description)
                         : mgi_respell_as_known(task->predictor, frame));
    MGPT_TRY(mgi_split_rows(frame, count, settings->validation_share, settings->seed, split));
    job->data =
        (mgi_job_data){.name = "the table", .identity = split->identity, .validates = split->training < frame->rows};
    return description ? mgi_fit_description(frame, split, description) : MGPT_OK;
}

static mgpt_status encode_rows(labelled_task *task, const mgi_frame *frame, const mgi_row_split *split) {
    MGPT_TRY(mgi_inputs_encode(task->predictor, frame, split->rows, split->training, &task->training));
    return mgi_inputs_encode(task->predictor, frame, split->rows + split->training, frame->rows - split->training,
                             &task->validation);
}

/* ---- A pretrained body ---- */

/* Replaces each text's ids by its vector. */
static mgpt_status embed(const mgpt_model *body, mgi_inputs *inputs) {
    float *vectors = NULL;
    const mgpt_status status = inputs->count ? mgi_inputs_run(body, inputs, &vectors) : MGPT_OK;
    inputs->width = mgpt_model_get_info(body).output.width;
    inputs->values = (mgi_array){vectors, inputs->count * inputs->width, inputs->count * inputs->width};
    return status;
}

/* A model that was not made for sentences gives vectors that all point nearly one way, so those are standardized. */
static mgpt_status embed_for_head(const mgpt_training *job, const mgpt_model *body, mgi_inputs *training,
                                  mgi_inputs *validation) {
    labelled_task *task = job->task;
    MGPT_TRY(embed(body, training));
    MGPT_TRY(embed(body, validation));
    if (mgpt_language_model_get_info(job->options.from).description.sentence.pooling) return MGPT_OK;
    return mgi_standardize(job->context, training, validation, &task->scalings);
}

/* With a frozen body, every row becomes a vector. Otherwise only a sample does, for the head to start from. */
static mgpt_status start_head(mgpt_training *job, const mgpt_model *body, bool frozen) {
    labelled_task *task = job->task;
    const size_t outputs = mgi_predictor_outputs(task->predictor);
    if (frozen) {
        MGPT_TRY(embed_for_head(job, body, &task->training, &task->validation));
        MGPT_TRY(mgi_head_create(job->context, task->training.width, outputs, &task->head));
    }
    if (task->predictor->info.task == MGPT_TARGET_NUMBER) return MGPT_OK;
    if (frozen) return mgi_head_start_from_means(task->head, &task->training);

    /* The rows are in order of class, so an even sample has each in proportion. */
    const size_t stride = size_max(task->training.count / (ROWS_FOR_A_MEAN * outputs), 1);
    for (size_t row = 0; row < task->training.count; row += stride) {
        MGPT_TRY(mgi_inputs_copy_row(job->context, &task->training, row, 0, 0, &task->batch));
    }
    MGPT_TRY(embed_for_head(job, body, &task->batch, &(mgi_inputs){0}));
    MGPT_TRY(mgi_head_start_from_means(task->predictor->network, &task->batch));
    mgi_inputs_free(&task->batch);
    return mgi_head_absorb(task->predictor->network, task->scalings);
}

static mgpt_status make_from_pretrained(mgpt_training *job, const mgi_frame *frame, const mgi_row_split *split) {
    labelled_task *task = job->task;
    mgpt_predictor *predictor = task->predictor;
    mgpt_training_settings *settings = &job->plan.settings;
    const mgpt_language_model *from = job->options.from;
    const mgpt_language_model_info base = mgpt_language_model_get_info(from);
    MGPT_REQUIRE(mgpt_model_get_info(base.network).context == job->context,
                 "the pretrained model belongs to another context");
    const bool frozen = settings->preset == MGPT_PRESET_QUICK && !settings->model.gpt.lora.rank;
    const mgi_labelled_kind kind = frozen ? MGI_FROZEN_BODY : MGI_TUNED_BODY;
    MGPT_TRY(mgi_labelled_recipe_complete(settings, kind, split->training, 0, &base.description));
    const mgi_body_plan plan = mgi_plan_body(job->context, &job->options.settings, kind, base.description.gpt.blocks);
    MGPT_TRY(mgpt_tokenizer_copy(base.tokenizer, &predictor->tokenizer));
    MGPT_TRY(
        mgi_pretrained_network_create(from, settings, plan, mgi_predictor_outputs(predictor), &predictor->network));
    MGPT_TRY(encode_rows(task, frame, split));

    mgpt_model *body = NULL;
    mgpt_status status = mgi_body_create(from, predictor->network, &body);
    if (status == MGPT_OK) status = start_head(job, body, frozen);
    mgpt_model_destroy(body);
    return status;
}

/* ---- Preparing ---- */

static mgpt_status make_predictor(mgpt_training *job, const mgpt_predictor_options *options, mgi_frame *frame,
                                  mgi_row_split *split) {
    labelled_task *task = job->task;
    *frame = (mgi_frame){.context = job->context, .request = options, .has_target = true};
    json_t *description = json_object();
    if (!description) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory");
    const mgpt_status status = read_rows(job, options, description, frame, split);
    if (status != MGPT_OK) json_decref(description);
    MGPT_TRY(status);
    MGPT_TRY(mgi_predictor_create(job->context, description, &task->predictor));
    if (job->options.from) return make_from_pretrained(job, frame, split);

    const mgi_labelled_kind kind = task->predictor->info.reads_text ? MGI_NGRAM_BAG : MGI_FEATURE_MLP;
    MGPT_TRY(mgi_labelled_recipe_complete(&job->plan.settings, kind, split->training, frame->texts.count, NULL));
    MGPT_TRY(mgi_small_network_create(task->predictor, &job->plan.settings, &task->predictor->network));
    return encode_rows(task, frame, split);
}

static mgpt_status load_predictor(mgpt_training *job, const mgpt_predictor_options *options,
                                  const mgpt_file *checkpoint, mgi_frame *frame, mgi_row_split *split) {
    labelled_task *task = job->task;
    MGPT_TRY(mgpt_predictor_load_file(checkpoint, &task->predictor));
    const mgpt_predictor *predictor = task->predictor;
    MGPT_REQUIRE(!options->task || options->task == predictor->info.task,
                 "the run to resume predicts %s as %s; leave the task unset", predictor->info.target,
                 mgpt_target_kind_names[predictor->info.task - MGPT_TARGET_CLASSES]);
    MGPT_REQUIRE(!options->exact_spelling || !predictor->joins_spellings,
                 "the run to resume takes Yes and yes for one value; start a new run for exact spelling");
    job->kept = (mgi_score){predictor->val_loss, predictor->val_metric};
    MGPT_TRY(mgi_predictor_open_frame(predictor, true, frame));
    frame->repeated_request = options;
    MGPT_TRY(read_rows(job, options, NULL, frame, split));
    MGPT_TRY(mgi_job_compare_data(job));
    return encode_rows(task, frame, split);
}

static size_t weight_bytes(const mgpt_model *network) {
    size_t bytes = 0;
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(network).parameter_count; parameter++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
        bytes += mgpt_dtype_bytes(weight.dtype, weight.rows * weight.cols);
    }
    return bytes;
}

static mgpt_status start(mgpt_training *job, const mgpt_file *checkpoint) {
    const labelled_task *task = job->task;
    mgpt_training_plan *plan = &job->plan;
    mgpt_model *network = trained_network(task);
    const mgpt_trainer_options trainer = {.loss = task->predictor->info.task == MGPT_TARGET_CLASSES ? MGPT_CROSS_ENTROPY
                                                                                                    : MGPT_MSE,
                                          .sequences = plan->settings.batch,
                                          .length = task->training.width ? 1 : task->training.texts.longest};
    MGPT_TRY(mgi_job_check_memory(job, network, trainer, 0));

    const double step_rows = (double)plan->settings.batch * (double)plan->settings.accumulate;
    const bool attends = task->predictor->tokenizer && !task->head;
    const double tokens = attends ? (double)task->training.texts.ids.count / (double)task->training.count : 1;
    const double step_flops =
        6 * step_rows * tokens * (double)(attends ? plan->parameters : plan->trainable_parameters);
    plan->parameters = mgpt_model_get_info(task->predictor->network).weights;
    plan->memory += sizeof(float) * (task->training.values.count + task->training.texts.ids.count);
    if (task->head) plan->memory += weight_bytes(task->predictor->network); /* The trainer does not see the body. */
    plan->context = trainer.length;
    plan->cut_examples = task->training.texts.cut + task->validation.texts.cut;
    plan->epochs = (double)plan->settings.steps * step_rows / (double)task->training.count;
    plan->flops = step_flops * (double)plan->settings.steps;
    plan->validated_share = job->data.validates;
    if (!job->options.save_every) job->options.save_every = (uint64_t)ceil(MGI_SAVE_FLOPS / fmax(step_flops, 1));
    return mgi_job_start(job, network, trainer, checkpoint);
}

static mgpt_status prepare(mgpt_training *job, const void *request, const mgpt_file *checkpoint) {
    mgi_frame frame = {0};
    mgi_row_split split = {0};
    const mgpt_status status = checkpoint ? load_predictor(job, request, checkpoint, &frame, &split)
                                          : make_predictor(job, request, &frame, &split);
    mgpt_free(split.rows);
    mgi_frame_free(&frame);
    return status == MGPT_OK ? start(job, checkpoint) : status;
}

static void destroy(mgpt_training *job) {
    labelled_task *task = job->task;
    mgi_inputs_free(&task->batch);
    mgi_inputs_free(&task->validation);
    mgi_inputs_free(&task->training);
    mgpt_free(task->scalings);
    mgpt_model_destroy(task->head);
    mgpt_predictor_destroy(task->predictor);
}

/* ---- Steps and scores ---- */

static mgpt_status step(mgpt_training *job, mgpt_step_report *report) {
    labelled_task *task = job->task;
    const mgpt_training_settings *settings = &job->plan.settings;
    const size_t step_rows = settings->batch * settings->accumulate, count = task->training.count;
    /* A bag of n-grams has its dropout here, where leaving n-grams out also saves their work. */
    const double dropout = task->predictor->tokenizer ? 0 : settings->model.mlp.dropout;
    mgi_inputs_clear(&task->batch);
    for (uint64_t draw = job->step * step_rows; draw < (job->step + 1) * step_rows; draw++) {
        const uint64_t pass_key = mgpt_random(mgpt_random(settings->seed, 2), draw / count);
        const size_t row = mgi_shuffled(pass_key, (size_t)(draw % count), count);
        MGPT_TRY(mgi_inputs_copy_row(job->context, &task->training, row, dropout, mgpt_random(pass_key, ~draw),
                                     &task->batch));
    }
    const mgpt_batch batch = mgi_inputs_batch(&task->batch);
    MGPT_TRY(mgpt_trainer_step(job->trainer, &batch, 1, report));
    if (job->data.validates || job->step + 1 < settings->steps) return MGPT_OK;
    /* With no validation to come, nothing else would notice a last step that ruined the weights. */
    return mgpt_trainer_evaluate(job->trainer, &batch, &(mgpt_loss_total){0});
}

/* The loss is taken after calibration. A network grows overconfident well before it stops getting more rows right, and
 * would otherwise be stopped too early. */
static void score_classes(const mgpt_training *job, float *logits, mgi_score *score) {
    const labelled_task *task = job->task;
    const size_t rows = task->validation.count, classes = task->predictor->info.classes.count;
    const int32_t *targets = task->validation.targets.items;
    const double temperature = mgi_fit_temperature(logits, targets, rows, classes, &score->loss);
    if (score->loss < job->state.best_loss) task->predictor->temperature = temperature;
    size_t right = 0;
    for (size_t row = 0; row < rows; row++, logits += classes) {
        right += mgi_calibrated_softmax(logits, classes, temperature, logits) == (size_t)targets[row];
    }
    score->metric = (double)right / (double)rows;
}

static void score_numbers(const labelled_task *task, const float *outputs, mgi_score *score) {
    const float *targets = task->validation.targets.items;
    score->loss = 0;
    for (size_t row = 0; row < task->validation.count; row++) {
        score->loss += pow((double)outputs[row] - targets[row], 2) / (double)task->validation.count;
    }
    score->metric = sqrt(score->loss) * task->predictor->target_scale;
}

static mgpt_status validate(mgpt_training *job, bool whole, mgi_score *score) {
    (void)whole;
    const labelled_task *task = job->task;
    float *outputs = NULL;
    const mgpt_status status = mgi_inputs_run(trained_network(task), &task->validation, &outputs);
    if (status == MGPT_OK && task->predictor->info.task == MGPT_TARGET_CLASSES) score_classes(job, outputs, score);
    if (status == MGPT_OK && task->predictor->info.task == MGPT_TARGET_NUMBER) score_numbers(task, outputs, score);
    mgpt_free(outputs);
    return status;
}

/* ---- The result ---- */

static mgpt_status update_predictor(const mgpt_training *job, const mgpt_snapshot *best) {
    const labelled_task *task = job->task;
    task->predictor->val_loss = job->kept.loss;
    task->predictor->val_metric = job->kept.metric;
    return task->head ? mgi_head_copy(task->head, best, task->scalings, task->predictor->network) : MGPT_OK;
}

static mgpt_status attach(mgpt_file_writer *writer, const void *job) { return mgi_checkpoint_attach(writer, job); }

/* A head on a frozen body is not resumed: its vectors would have to be computed again, and they are most of the work.
 */
static mgpt_status save(mgpt_training *job, const mgpt_snapshot *best) {
    const labelled_task *task = job->task;
    MGPT_TRY(update_predictor(job, best));
    return mgi_predictor_write(task->predictor, task->head ? NULL : best, task->head ? NULL : attach, job, job->output,
                               NULL);
}

static mgpt_status conclude(mgpt_training *job, mgpt_training_report *report) {
    (void)report;
    return update_predictor(job, NULL);
}

/* ---- The public calls ---- */

static const mgi_task_type labelled_task_type = {.size = sizeof(labelled_task),
                                                 .prepare = prepare,
                                                 .step = step,
                                                 .validate = validate,
                                                 .save = save,
                                                 .conclude = conclude,
                                                 .destroy = destroy};

mgpt_status mgpt_predictor_training_create(mgpt_context *context, const mgpt_predictor_options *options,
                                           mgpt_training **job) {
    MGPT_REQUIRE(options, "the options are NULL, but must give the rows to learn from");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE((unsigned)options->task <= MGPT_TARGET_NUMBER,
                 "task is %d, but must be MGPT_TARGET_CLASSES or MGPT_TARGET_NUMBER", (int)options->task);
    /* The job keeps its output away from these. */
    mgpt_training_options training = options->training;
    training.sources = options->rows.tables;
    training.source_count = options->rows.table_count;
    training.validation_sources = options->validation.tables;
    training.validation_source_count = options->validation.table_count;
    if (training.team && training.team->size > 1) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "a predictor is trained by one process, not by a team");
    }
    return mgi_job_create(context, &training, &labelled_task_type, options, job);
}

const mgpt_predictor *mgpt_training_get_predictor(const mgpt_training *job) {
    return job->type == &labelled_task_type ? ((const labelled_task *)job->task)->predictor : NULL;
}

mgpt_status mgpt_predictor_train(mgpt_context *context, const mgpt_predictor_options *options,
                                 mgpt_predictor **predictor, mgpt_training_report *report) {
    mgpt_training *job = NULL;
    MGPT_TRY(mgpt_predictor_training_create(context, options, &job));
    const mgpt_status status = mgpt_training_run(job, report);
    if (status == MGPT_OK && predictor) {
        labelled_task *task = job->task;
        *predictor = task->predictor;
        task->predictor = NULL;
    }
    mgpt_training_destroy(job);
    return status;
}
