/* Makes and destroys a training job. */
#include "train/job.h"

#include "core/checks.h"
#include "core/sizes.h"

#include <minigpt/random.h>
#include <string.h>

const char *const mgpt_precision_names[] = {"f32", "bf16", NULL};

/* ---- The output ---- */

static size_t list_paths(const mgpt_source *sources, size_t count, const char **paths) {
    for (size_t index = 0; index < count; index++) paths[index] = sources[index].text ? NULL : sources[index].path;
    return count;
}

static mgpt_status claim_output(mgpt_training *job) {
    const mgpt_training_options *options = &job->options;
    MGPT_REQUIRE(options->output || !options->resume, "resume needs an output, which holds the run to continue");
    if (!options->output) return MGPT_OK;
    const size_t size = strlen(options->output) + 1;
    job->output = mgpt_allocate(job->context, size, 1);
    if (!job->output) return MGPT_ERROR_MEMORY;
    memcpy(job->output, options->output, size);
    if (options->team && options->team->rank != 0) return MGPT_OK;

    const char **inputs =
        mgpt_allocate(job->context, options->source_count + options->validation_source_count + 1, sizeof *inputs);
    if (!inputs) return MGPT_ERROR_MEMORY;
    size_t count = list_paths(options->sources, options->source_count, inputs);
    count += list_paths(options->validation_sources, options->validation_source_count, inputs + count);
    const mgpt_output_rules rules = {.overwrite = options->overwrite,
                                     .resume = options->resume,
                                     .inputs = inputs,
                                     .input_count = count,
                                     .remedy = "resume it, allow it to be overwritten, or give another path"};
    const mgpt_status status = mgpt_claim_create(job->context, job->output, &rules, &job->claim);
    mgpt_free(inputs);
    return status;
}

/* ---- The trainer and the best weights ---- */

/* Whether a validation before the last may choose the weights. */
static bool needs_snapshot(const mgpt_training *job) {
    const mgpt_training_settings *settings = &job->plan.settings;
    return job->data.validates && (settings->eval_every < settings->steps || mgi_job_validates_start(job) ||
                                   (mgi_job_has_best(job) && job->state.best_step < settings->steps));
}

static void complete_trainer_options(const mgpt_training *job, mgpt_trainer_options *trainer) {
    trainer->optimizer = job->plan.settings.optimizer;
    trainer->seed = mgpt_random(job->plan.settings.seed, 1);
    trainer->profile = job->options.profile;
    trainer->team = job->options.team;
    trainer->precision = job->plan.precision;
}

mgpt_status mgi_job_check_memory(mgpt_training *job, const mgpt_model *network, mgpt_trainer_options trainer,
                                 double more_bytes) {
    size_t trainer_bytes = 0;
    complete_trainer_options(job, &trainer);
    MGPT_TRY(mgpt_trainer_size(network, &trainer, &trainer_bytes));
    const mgpt_model_info info = mgpt_model_get_info(network);
    const double snapshot_bytes = needs_snapshot(job) ? sizeof(float) * (double)info.trainable_weights : 0;
    double bytes = (double)trainer_bytes + snapshot_bytes + more_bytes, held = 0;
    for (mgpt_parameter parameter = 1; parameter <= info.parameter_count; parameter++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
        *(weight.buffer ? &held : &bytes) += (double)mgpt_dtype_bytes(weight.dtype, weight.rows * weight.cols);
    }
    MGPT_TRY(mgpt_check_memory(job->context, (size_t)fmin(bytes, (double)(SIZE_MAX / 2)), "training"));
    job->plan.parameters = info.weights;
    job->plan.trainable_parameters = info.trainable_weights;
    job->plan.memory = (size_t)(held + bytes);
    return MGPT_OK;
}

/* The best loss of a checkpoint says nothing on another split. The loop measures it again if anything validates. */
mgpt_status mgi_job_compare_data(mgpt_training *job) {
    MGPT_REQUIRE(job->data.identity == job->state.data,
                 "%s is not the text that %s was training and validating on; give that text, or fine-tune from the "
                 "model instead",
                 job->data.name, job->output);
    job->plan.split_changed = job->data.split != job->state.split;
    if (!job->data.validates) job->state.best_loss = INFINITY;
    return MGPT_OK;
}

mgpt_status mgi_job_start(mgpt_training *job, mgpt_model *network, mgpt_trainer_options trainer,
                          const mgpt_file *checkpoint) {
    job->state.data = job->data.identity;
    if (!mgi_job_has_best(job)) job->state.split = job->data.split;

    complete_trainer_options(job, &trainer);
    MGPT_TRY(mgpt_trainer_create(network, &trainer, &job->trainer));
    if (trainer.evaluate_only) return MGPT_OK;
    mgpt_optimizer *optimizer = mgpt_trainer_optimizer(job->trainer);
    job->plan.trainer = job->trainer;
    job->plan.settings.optimizer = *mgpt_optimizer_get_options(optimizer);
    if (needs_snapshot(job)) MGPT_TRY(mgpt_snapshot_create(network, &job->best));
    if (!checkpoint) return MGPT_OK;

    /* A checkpoint loads with its best weights, which the snapshot has just kept. */
    MGPT_TRY(mgpt_file_restore_training(checkpoint, network, optimizer));
    return mgi_job_show_best(job, true);
}

/* ---- The job ---- */

/* Each rank reads its own files, which on different hosts may differ. The ranks' marks are all equal only if their
 * variance is 0, and every rank finds the same variance. */
static mgpt_status check_team_agrees(const mgpt_training *job) {
    const mgpt_team *team = job->options.team;
    const mgpt_training_settings *settings = &job->plan.settings;
    const uint64_t facts[] = {job->step,          job->data.split,     job->plan.parameters, job->plan.context,
                              settings->seed,     settings->steps,     settings->batch,      settings->accumulate,
                              settings->patience, settings->eval_every};
    uint64_t hash = job->state.data;
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) hash = mgpt_random(hash, facts[i]);
    double sums[sizeof hash][2]; /* A byte at a time, so that the arithmetic is exact. */
    for (size_t i = 0; i < sizeof hash; i++) {
        sums[i][0] = (double)(hash >> 8 * i & 0xFF);
        sums[i][1] = sums[i][0] * sums[i][0];
    }
    MGPT_TRY(team->start_sum(team->user, MGPT_F64, sums, 2 * sizeof hash));
    MGPT_TRY(team->finish_sums(team->user));
    for (size_t i = 0; i < sizeof hash; i++) {
        MGPT_REQUIRE(sums[i][0] * sums[i][0] == (double)team->size * sums[i][1],
                     "the ranks differ; each needs the same text, settings and checkpoint");
    }
    return MGPT_OK;
}

static mgpt_status resume(mgpt_training *job, const void *request) {
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(job->context, job->output, NULL, &file));
    mgpt_status status = mgi_checkpoint_load(job, file);
    if (status == MGPT_OK) status = job->type->prepare(job, request, file);
    mgpt_file_destroy(file);
    return status;
}

static mgpt_status prepare(mgpt_training *job, const void *request) {
    mgpt_training_options *options = &job->options;
    options->source_count = options->sources ? size_max(options->source_count, 1) : 0;
    options->validation_source_count = options->validation_sources ? size_max(options->validation_source_count, 1) : 0;
    MGPT_TRY(claim_output(job));
    job->task = mgpt_allocate(job->context, 1, job->type->size);
    if (!job->task) return MGPT_ERROR_MEMORY;
    MGPT_TRY(options->resume ? resume(job, request) : job->type->prepare(job, request, NULL));
    job->plan.first_step = job->step;
    job->plan.threads = job->state.threads;
    return options->team ? check_team_agrees(job) : MGPT_OK;
}

mgpt_status mgi_job_create(mgpt_context *context, const mgpt_training_options *options, const mgi_task_type *type,
                           const void *request, mgpt_training **job) {
    MGPT_REQUIRE(context && job, "context or job is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_TRY(MGI_CHECK_RESERVED(&options->settings));
    mgpt_context_info machine;
    mgpt_context_get_info(context, &machine);
    mgpt_training *made = mgpt_allocate(context, 1, sizeof *made);
    if (!made) return MGPT_ERROR_MEMORY;
    *made = (mgpt_training){.context = context,
                            .options = *options,
                            .plan = {.settings = options->settings, .end_probability = NAN},
                            .type = type,
                            .state = {.threads = machine.threads,
                                      .train_loss = NAN,
                                      .val_loss = NAN,
                                      .best_loss = INFINITY,
                                      .start_loss = NAN},
                            .kept = {NAN, NAN}};

    const bool tunes_in_bf16 = options->from && machine.has_fast_bf16 && machine.precision == MGPT_PRECISION_AUTO;
    if (!options->settings.precision && tunes_in_bf16) made->plan.settings.precision = MGPT_PRECISION_BF16;
    made->plan.precision = made->plan.settings.precision;

    const mgpt_status status = prepare(made, request);
    if (status != MGPT_OK) {
        mgpt_training_destroy(made);
        return status;
    }
    *job = made;
    return MGPT_OK;
}

void mgpt_training_destroy(mgpt_training *job) {
    if (!job) return;
    mgpt_snapshot_destroy(job->best);
    mgpt_trainer_destroy(job->trainer);
    if (job->task) job->type->destroy(job);
    mgpt_claim_destroy(job->claim);
    mgpt_free(job->task);
    mgpt_free(job->output);
    mgpt_free(job);
}

const mgpt_training_plan *mgpt_training_get_plan(const mgpt_training *job) { return &job->plan; }
