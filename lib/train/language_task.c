/* The task of predicting the next token: for a new model, for one to fine-tune, or for one from a checkpoint. */
#include "core/sizes.h"
#include "formats/language_model_file.h"
#include "models/network.h"
#include "train/evaluate.h"
#include "train/job.h"
#include "train/recipe.h"
#include "train/tuning.h"

#include <inttypes.h>
#include <minigpt/random.h>

enum {
    BIGRAM_ROWS = 1024,  /* A bigram has no batches to size its trainer by; it is only scored. */
    SHORTEST_CUT = 512,  /* To fit in memory, the window for long examples is halved, but never to less than this. */
    SAMPLED_EXAMPLES = 8 /* So many examples show whether a model can end them. */
};

static const char stride_name[] = "training.check_stride", old_reading_name[] = "training.reads_as_0_1";

typedef struct language_task {
    mgpt_corpus *corpus;
    bool reads_as_0_1; /* As in mgi_corpus_create. */
    mgpt_language_model *model;
    bool owns_model;
    mgpt_model *new_network; /* A new model's network, until the model takes it. */
    mgi_tuning tuning;
    bool keeps_tuning; /* Until this is set, destroying the job gives the model to fine-tune its old parts back. */

    mgi_workload work;
    uint64_t check_stride; /* The workload's, or the checkpoint's: losses compare only on the same sample. */
    mgi_batcher batcher, scorer;
} language_task;

/* ---- The plan ---- */

/* It uses the tokenizer of the task's model, if there is one yet. */
static mgpt_status read_corpus(mgpt_training *job, bool adapt_tokenizer) {
    language_task *task = job->task;
    mgpt_training_settings *settings = &job->plan.settings;
    const mgpt_corpus_options options = {.format = settings->format,
                                         .tokenizer = task->model ? task->model->tokenizer : NULL,
                                         .tokenizer_options = settings->tokenizer,
                                         .validation_share = settings->validation_share,
                                         .seed = settings->seed,
                                         .validation_sources = job->options.validation_sources,
                                         .validation_source_count = job->options.validation_source_count,
                                         .lines = settings->model.lines,
                                         .literal = settings->literal,
                                         .adapt_tokenizer = adapt_tokenizer};
    MGPT_TRY(mgi_corpus_create(job->context, job->options.sources, job->options.source_count, &options,
                               task->reads_as_0_1, &task->corpus));
    const mgpt_corpus_info *info = &task->corpus->info;
    settings->format = info->format;
    settings->model.lines = info->format == MGPT_CORPUS_LINES;
    settings->model.pairs = info->raw_pairs + info->chat_examples > 0;
    settings->validation_share = fmax(task->corpus->validation_share, MGPT_ZERO);
    job->plan.corpus = task->corpus;
    job->data = (mgi_job_data){.name = info->name,
                               .identity = info->identity,
                               .split = task->corpus->split_identity,
                               .validates = task->corpus->validates};
    return MGPT_OK;
}

static mgpt_trainer_options trainer_options_of(const mgpt_training *job) {
    const language_task *task = job->task;
    const mgpt_training_settings *settings = &job->plan.settings;
    const bool gpt = settings->model.kind == MGPT_GPT, bigram = settings->model.kind == MGPT_BIGRAM;
    const size_t rows = bigram ? BIGRAM_ROWS : settings->batch * task->work.window_length;
    return (mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY,
                                  .sequences = gpt ? settings->batch : rows,
                                  .length = gpt ? task->work.window_length : 1,
                                  .evaluate_only = bigram};
}

/* Fills in the plan from complete settings, and checks that it will fit in memory. */
static mgpt_status make_plan(mgpt_training *job, const mgpt_model *network) {
    language_task *task = job->task;
    mgpt_training_plan *plan = &job->plan;
    const mgpt_training_settings *settings = &plan->settings;
    const mgi_workload work = task->work = mgi_workload_of(settings, task->corpus);
    const double step_tokens = (double)settings->batch * (double)settings->accumulate * (double)work.window_length;
    MGPT_REQUIRE(step_tokens <= MGPT_MAX_SIZE, "batch × accumulate × context is %.0f tokens, but must be at most %d",
                 step_tokens, MGPT_MAX_SIZE);
    const double batch_bytes = sizeof(int32_t) * step_tokens * (double)(1 + mgpt_model_get_info(network).input.width);
    MGPT_TRY(mgi_job_check_memory(job, network, trainer_options_of(job), batch_bytes));

    const bool gpt = settings->model.kind == MGPT_GPT;
    plan->memory += task->corpus->ids.count * task->corpus->ids.width;
    plan->context = gpt ? work.window_length : mgi_description_context(&settings->model);
    plan->cut_examples = gpt ? mgpt_corpus_count_longer(task->corpus, work.window_length) : 0;
    plan->epochs = work.epochs;
    plan->flops = work.step_flops * (double)settings->steps;
    plan->validated_share = job->data.validates ? 1 / (double)work.final_stride : 0;
    return MGPT_OK;
}

/* ---- The three ways to get a model ---- */

static mgpt_status make_new_model(mgpt_training *job) {
    language_task *task = job->task;
    mgpt_training_settings *settings = &job->plan.settings;
    MGPT_TRY(read_corpus(job, false));
    MGPT_TRY(mgi_recipe_complete(settings, task->corpus, NULL));
    MGPT_TRY(mgi_check_predicts_tokens(&settings->model));

    /* A network with no weights says how large the real one will be. */
    const bool bigram = settings->model.kind == MGPT_BIGRAM;
    MGPT_TRY(bigram ? mgi_bigram_create(task->corpus, &task->new_network)
                    : mgi_network_create(job->context, &settings->model, &(mgpt_model_options){.no_weights = true},
                                         &task->new_network));
    MGPT_TRY(make_plan(job, task->new_network));
    const size_t parameter_count = bigram ? 0 : mgpt_model_get_info(task->new_network).parameter_count;
    for (mgpt_parameter parameter = 1; parameter <= parameter_count; parameter++) {
        MGPT_TRY(mgpt_model_initialize(task->new_network, parameter, settings->seed));
    }
    MGPT_TRY(
        mgpt_language_model_create(&settings->model, task->new_network, task->corpus->own_tokenizer, &task->model));
    task->owns_model = true;
    task->new_network = NULL;
    task->corpus->own_tokenizer = NULL;
    return MGPT_OK;
}

static mgpt_status take_model_to_tune(mgpt_training *job) {
    language_task *task = job->task;
    mgpt_training_settings *settings = &job->plan.settings;
    mgpt_language_model *model = task->model = job->options.from;
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    MGPT_REQUIRE(mgpt_model_get_info(model->network).context == job->context,
                 "the model to fine-tune belongs to another context");
    MGPT_REQUIRE((!settings->tokenizer.kind || settings->tokenizer.kind == tokenizer.kind) &&
                     !settings->tokenizer.vocabulary,
                 "the model to fine-tune keeps its %s tokenizer; leave the tokenizer unset", tokenizer.name);
    MGPT_TRY(mgi_check_predicts_tokens(&model->description));
    if (model->description.lines) settings->model.lines = true;
    MGPT_TRY(read_corpus(job, true));
    MGPT_TRY(mgi_recipe_complete(settings, task->corpus, &model->description));

    mgpt_description tuned = settings->model;
    tuned.gpt.context = model->description.gpt.context;
    MGPT_TRY(mgi_tuning_begin(&task->tuning, model, &tuned, &task->corpus->own_tokenizer, settings->seed));

    /* The window holds the longest example if memory allows. One that the caller chose is never changed. */
    size_t *context = &settings->model.gpt.context;
    mgpt_status status = make_plan(job, model->network);
    while (status == MGPT_ERROR_MEMORY && !job->options.settings.model.gpt.context && *context > SHORTEST_CUT) {
        *context = size_max(*context / 2, SHORTEST_CUT);
        status = make_plan(job, model->network);
    }
    return status;
}

static mgpt_status load_model(mgpt_training *job, const mgpt_file *checkpoint) {
    language_task *task = job->task;
    const mgpt_training_settings *settings = &job->plan.settings;
    MGPT_TRY(mgpt_language_model_load_file(checkpoint, &task->model));
    task->owns_model = true;
    job->kept.loss = task->model->val_loss;
    MGPT_TRY(mgpt_file_get_integer(checkpoint, stride_name, &task->check_stride));

    /* Something else may have written the file. */
    mgpt_description planned = settings->model, *stored = &task->model->description;
    if (mgi_description_fill_defaults(&planned) != MGPT_OK || planned.kind != stored->kind ||
        planned.gpt.context > stored->gpt.context || task->check_stride < 1 || task->check_stride > MGPT_MAX_SIZE) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s cannot be resumed: its settings are for another model", job->output);
    }
    task->reads_as_0_1 = settings->format != MGPT_CORPUS_TEXT &&
                         (mgi_is_0_1_checkpoint(checkpoint) || mgpt_file_has(checkpoint, old_reading_name));
    MGPT_TRY(read_corpus(job, false));
    /* Examples that are all equal have no split. A run that began with one goes on without. */
    if (task->corpus->info.examples && !task->corpus->info.validation_examples)
        job->data.validates = task->corpus->validates = false;
    MGPT_TRY(mgi_job_compare_data(job));
    stored->pairs = settings->model.pairs;
    MGPT_TRY(mgi_corpus_check_size(task->corpus, mgi_description_context(&settings->model)));
    return make_plan(job, task->model->network);
}

static mgpt_status prepare(mgpt_training *job, const void *request, const mgpt_file *checkpoint) {
    (void)request;
    language_task *task = job->task;
    const mgpt_training_settings *settings = &job->plan.settings;
    MGPT_TRY(checkpoint          ? load_model(job, checkpoint)
             : job->options.from ? take_model_to_tune(job)
                                 : make_new_model(job));
    job->plan.model = task->model;
    if (!checkpoint) task->check_stride = task->work.check_stride;
    job->data.samples = task->check_stride != task->work.final_stride;
    if (!job->options.save_every) job->options.save_every = task->work.save_every;

    task->batcher = task->scorer = mgi_scoring_batcher(task->model, task->corpus, task->work.window_length);
    task->batcher.capacity = settings->batch * settings->accumulate;
    task->batcher.length = task->work.window_length;
    MGPT_TRY(mgi_batcher_allocate(&task->batcher));
    MGPT_TRY(mgi_batcher_allocate(&task->scorer));
    return mgi_job_start(job, task->model->network, trainer_options_of(job), checkpoint);
}

static void destroy(mgpt_training *job) {
    language_task *task = job->task;
    mgi_batcher_free(&task->scorer);
    mgi_batcher_free(&task->batcher);
    mgpt_corpus_destroy(task->corpus);
    mgi_tuning_end(&task->tuning, task->keeps_tuning);
    mgpt_model_destroy(task->new_network);
    if (task->owns_model) mgpt_language_model_destroy(task->model);
}

/* ---- Steps and scores ---- */

static mgpt_status mean_loss(const mgpt_training *job, mgi_sweep sweep, mgpt_scoring_callback watch, void *user,
                             double *loss) {
    language_task *task = job->task;
    mgpt_loss_total total = {0};
    MGPT_TRY(mgi_score_sweep(&task->scorer, job->trainer, sweep, watch, user, &total));
    *loss = mgpt_mean_loss(total);
    return MGPT_OK;
}

/* About so many windows of the training part, evenly spaced. */
static mgi_sweep training_sample(const language_task *task, size_t windows) {
    const size_t examples = task->corpus->parts[MGI_TRAINING_PART].count;
    const size_t all = examples ? examples : task->corpus->info.training_tokens / task->scorer.length;
    return (mgi_sweep){.part = MGI_TRAINING_PART, .stride = size_max(all / windows, 1)};
}

static mgpt_status step(mgpt_training *job, mgpt_step_report *report) {
    language_task *task = job->task;
    const mgpt_training_settings *settings = &job->plan.settings;
    if (settings->model.kind == MGPT_BIGRAM) {
        /* It has been counted already, and only its training loss is missing. */
        return mean_loss(job, training_sample(task, 8 * task->scorer.capacity), NULL, NULL, &report->loss);
    }
    mgi_batcher_draw(&task->batcher, mgpt_random(settings->seed, 2), job->step);
    MGPT_TRY(mgpt_trainer_step(job->trainer, &task->batcher.batch, 1, report));
    if (job->data.validates || job->step + 1 < settings->steps) return MGPT_OK;

    /* With no validation to come, nothing else would notice a last step that ruined the weights. */
    double loss = 0;
    const mgpt_status status = mean_loss(job, training_sample(task, 1), NULL, NULL, &loss);
    if (status != MGPT_ERROR_NUMERIC) return status;
    return MGPT_FAIL(status, "the loss after step %" PRIu64 " is not finite; lower the learning rate", settings->steps);
}

/* Adapters leave the end token's own weights alone, so under LoRA it matters whether the model can give that token. */
static mgpt_status measure_end(const mgpt_training *job, double *probability) {
    const language_task *task = job->task;
    if (!job->plan.settings.model.gpt.lora.rank || !task->corpus->info.examples) return MGPT_OK;
    mgi_sweep sweep = training_sample(task, SAMPLED_EXAMPLES);
    sweep.ends_only = true;
    double loss = 0;
    MGPT_TRY(mean_loss(job, sweep, NULL, NULL, &loss));
    *probability = exp(-loss);
    return MGPT_OK;
}

static bool may_go_on(void *job, double share) { return mgi_job_may_go_on(job, share); }

static mgpt_status validate(mgpt_training *job, bool whole, mgi_score *score) {
    const language_task *task = job->task;
    const mgi_sweep sweep = {.part = MGI_VALIDATION_PART,
                             .stride = whole ? task->work.final_stride : (size_t)task->check_stride};
    /* A bigram cannot be resumed, so it is not stopped either. */
    return mean_loss(job, sweep, job->plan.trainer ? may_go_on : NULL, job, &score->loss);
}

/* ---- The result ---- */

static void record_in_model(const mgpt_training *job) {
    const language_task *task = job->task;
    task->model->steps = mgi_job_best_step(job);
    task->model->val_loss = mgi_job_has_best(job) ? job->kept.loss : NAN;
}

static mgpt_status attach(mgpt_file_writer *writer, const void *user) {
    const mgpt_training *job = user;
    const language_task *task = job->task;
    MGPT_TRY(mgpt_file_put_integer(writer, stride_name, task->check_stride));
    if (task->reads_as_0_1) MGPT_TRY(mgpt_file_put_integer(writer, old_reading_name, 1));
    return mgi_checkpoint_attach(writer, job);
}

static mgpt_status save(mgpt_training *job, const mgpt_snapshot *best) {
    const language_task *task = job->task;
    record_in_model(job);
    return mgi_language_model_write(task->model, best, job->plan.trainer ? attach : NULL, job, job->output, NULL);
}

static mgpt_status conclude(mgpt_training *job, mgpt_training_report *report) {
    record_in_model(job);
    return report && !report->stopped ? measure_end(job, &report->end_probability) : MGPT_OK;
}

/* ---- The public calls ---- */

static const mgi_task_type language_task_type = {.size = sizeof(language_task),
                                                 .prepare = prepare,
                                                 .step = step,
                                                 .validate = validate,
                                                 .save = save,
                                                 .conclude = conclude,
                                                 .destroy = destroy};

mgpt_status mgpt_training_create(mgpt_context *context, const mgpt_training_options *options, mgpt_training **job) {
    MGPT_REQUIRE(options && options->sources, "the options have no sources; give the text to train on");
    MGPT_REQUIRE(job, "job is NULL");
    mgpt_training *made = NULL;
    MGPT_TRY(mgi_job_create(context, options, &language_task_type, NULL, &made));
    language_task *task = made->task;
    /* The ranks of a team score together, so this waits until they are known to agree. */
    const bool may_never_end = task->tuning.model && !task->tuning.thaws_tokens;
    const mgpt_status status = may_never_end ? measure_end(made, &made->plan.end_probability) : MGPT_OK;
    task->keeps_tuning = status == MGPT_OK;
    if (status == MGPT_OK) *job = made;
    if (status != MGPT_OK) mgpt_training_destroy(made);
    return status;
}

/* Runs the job. If that fails, weights that were tuned in place get their old values back. */
static mgpt_status run_or_undo(mgpt_training *job, mgpt_training_report *report) {
    const language_task *task = job->task;
    mgpt_snapshot *start = NULL;
    if (mgi_tuning_is_in_place(&task->tuning)) MGPT_TRY(mgpt_snapshot_create(task->model->network, &start));
    const mgpt_status status = mgpt_training_run(job, report);
    const mgpt_status restored = status != MGPT_OK && start ? mgpt_snapshot_restore(start) : MGPT_OK;
    mgpt_snapshot_destroy(start);
    return restored == MGPT_OK ? status : restored;
}

mgpt_status mgpt_train(mgpt_context *context, const mgpt_training_options *options, mgpt_language_model **model,
                       mgpt_training_report *report) {
    mgpt_training *job = NULL;
    MGPT_TRY(mgpt_training_create(context, options, &job));
    language_task *task = job->task;
    const mgpt_status status = run_or_undo(job, report);
    task->keeps_tuning = status == MGPT_OK;
    if (status == MGPT_OK && model) {
        *model = task->model;
        task->owns_model = false;
    }
    mgpt_training_destroy(job);
    return status;
}
