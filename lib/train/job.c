/* Makes a training job: from nothing, from a model to fine-tune, or from a checkpoint. */
#include "train/job.h"

#include "core/sizes.h"
#include "models/network.h"

#include <math.h>
#include <minigpt/random.h>
#include <string.h>

enum { BIGRAM_ROWS = 1024 }; /* A bigram has no batches to size its trainer by; it is only scored. */

static mgpt_status claim_output(mgpt_training *job) {
    const mgpt_training_options *options = &job->options;
    MGPT_REQUIRE(options->output || !options->resume, "resume needs an output, which holds the run to continue");
    if (!options->output) return MGPT_OK;
    const size_t size = strlen(options->output) + 1;
    job->output = mgpt_allocate(job->context, size, 1);
    if (!job->output) return MGPT_ERROR_MEMORY;
    memcpy(job->output, options->output, size);

    if (options->team && options->team->rank != 0) return MGPT_OK;
    MGPT_REQUIRE(options->overwrite || options->resume || mgpt_path_get_kind(job->output) != MGPT_PATH_FILE,
                 "%s exists; resume it, allow it to be overwritten, or give another path", job->output);
    return mgpt_check_writable(job->context, job->output);
}

/* With the tokenizer of the job's model, if it has one yet. */
static mgpt_status read_corpus(mgpt_training *job) {
    mgpt_training_settings *settings = &job->plan.settings;
    if (!settings->format && settings->model.lines && !mgi_is_json_lines(job->options.sources)) {
        settings->format = MGPT_CORPUS_LINES;
    }
    const mgpt_corpus_options options = {.format = settings->format,
                                         .tokenizer = job->model ? job->model->tokenizer : NULL,
                                         .tokenizer_options = settings->tokenizer,
                                         .validation_share = settings->validation_share,
                                         .seed = settings->seed};
    const size_t count = size_max(job->options.source_count, 1);
    MGPT_TRY(mgpt_corpus_create(job->context, job->options.sources, count, &options, &job->corpus));
    settings->format = job->corpus->info.format;
    settings->model.lines = settings->format == MGPT_CORPUS_LINES;
    settings->validation_share = job->corpus->validation_share;
    return MGPT_OK;
}

/* Whether a validation before the last may choose the weights. */
static bool needs_snapshot(const mgpt_training *job) {
    const mgpt_training_settings *settings = &job->plan.settings;
    return settings->eval_every < settings->steps ||
           (job->state.best_step > 0 && job->state.best_step < settings->steps);
}

static mgpt_trainer_options trainer_options_of(const mgpt_training *job) {
    const mgpt_training_settings *settings = &job->plan.settings;
    const bool gpt = settings->model.kind == MGPT_GPT, bigram = settings->model.kind == MGPT_BIGRAM;
    const size_t rows = bigram ? BIGRAM_ROWS : settings->batch * job->work.window;
    return (mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY,
                                  .sequences = gpt ? settings->batch : rows,
                                  .length = gpt ? job->work.window : 1,
                                  .optimizer = settings->optimizer,
                                  .seed = mgpt_random(settings->seed, 1),
                                  .evaluate_only = bigram,
                                  .profile = job->options.profile,
                                  .team = job->options.team};
}

/* Fills in the plan, and checks that what is still to be allocated will fit. */
static mgpt_status make_plan(mgpt_training *job, const mgpt_model *network, bool has_weights) {
    mgpt_training_plan *plan = &job->plan;
    const mgpt_training_settings *settings = &plan->settings;
    job->work = mgi_workload_of(settings, job->corpus);
    const double step_tokens = (double)settings->batch * (double)settings->accumulate * (double)job->work.window;
    MGPT_REQUIRE(step_tokens <= MGPT_MAX_SIZE, "batch × accumulate × context is %.0f tokens, but must be at most %d",
                 step_tokens, MGPT_MAX_SIZE);
    size_t trainer_bytes = 0;
    const mgpt_trainer_options options = trainer_options_of(job);
    MGPT_TRY(mgpt_trainer_size(network, &options, &trainer_bytes));

    const mgpt_model_info info = mgpt_model_get_info(network);
    const double weights = 4 * (double)info.weights, ids = (double)(job->corpus->ids.count * job->corpus->ids.width);
    const double work = (double)trainer_bytes + (needs_snapshot(job) ? 4 * (double)info.trainable_weights : 0) +
                        4 * step_tokens * (double)(1 + info.input.width);
    const double most = (double)(SIZE_MAX / 2);
    MGPT_TRY(mgpt_check_memory(job->context, (size_t)fmin(has_weights ? work : work + weights, most), "training"));

    plan->corpus = job->corpus;
    plan->parameters = info.weights;
    plan->trainable_parameters = info.trainable_weights;
    plan->memory = (size_t)(weights + work + ids);
    plan->context = settings->model.kind == MGPT_GPT ? job->work.window : mgi_description_context(&settings->model);
    plan->epochs = job->work.epochs;
    plan->flops = job->work.step_flops * (double)settings->steps;
    plan->validated_share = 1 / (double)job->work.final_stride;
    return MGPT_OK;
}

static mgpt_status allocate_training(mgpt_training *job, mgpt_model *network) {
    mgpt_training_settings *settings = &job->plan.settings;
    job->batcher = job->scorer = mgi_scoring_batcher(job->model, job->corpus, job->work.window);
    job->batcher.capacity = settings->batch * settings->accumulate;
    job->batcher.length = job->work.window;
    MGPT_TRY(mgi_batcher_allocate(&job->batcher));
    MGPT_TRY(mgi_batcher_allocate(&job->scorer));
    const mgpt_trainer_options options = trainer_options_of(job);
    MGPT_TRY(mgpt_trainer_create(network, &options, &job->trainer));
    job->plan.model = job->model;
    if (options.evaluate_only) return MGPT_OK;

    job->plan.trainer = job->trainer;
    job->scorer.watch = job->options.scoring;
    job->scorer.user = job->options.user;
    settings->optimizer = *mgpt_optimizer_get_options(mgpt_trainer_optimizer(job->trainer));
    return needs_snapshot(job) ? mgpt_snapshot_create(network, &job->best) : MGPT_OK;
}

static void start_state(mgpt_training *job) {
    mgpt_context_info context;
    mgpt_context_get_info(job->context, &context);
    job->state = (mgi_job_state){.data = job->corpus->info.identity,
                                 .threads = context.threads,
                                 .check_stride = job->work.check_stride,
                                 .train_loss = NAN,
                                 .val_loss = NAN,
                                 .best_loss = INFINITY};
}

static mgpt_status prepare_new(mgpt_training *job) {
    mgpt_training_settings *settings = &job->plan.settings;
    MGPT_TRY(read_corpus(job));
    MGPT_TRY(mgi_recipe_complete(settings, job->corpus, NULL));

    /* A network with no weights says how large the real one will be. */
    const bool bigram = settings->model.kind == MGPT_BIGRAM;
    MGPT_TRY(bigram ? mgi_bigram_create(job->corpus, &job->new_network)
                    : mgi_network_create(job->context, &settings->model, &(mgpt_model_options){.no_weights = true},
                                         &job->new_network));
    MGPT_TRY(make_plan(job, job->new_network, bigram));
    const size_t parameter_count = bigram ? 0 : mgpt_model_get_info(job->new_network).parameter_count;
    for (mgpt_parameter parameter = 1; parameter <= parameter_count; parameter++) {
        MGPT_TRY(mgpt_model_initialize(job->new_network, parameter, settings->seed));
    }

    MGPT_TRY(
        mgpt_language_model_create(&settings->model, job->new_network, job->corpus->own_tokenizer, &job->own_model));
    job->model = job->own_model;
    job->new_network = NULL;
    job->corpus->own_tokenizer = NULL;
    start_state(job);
    return allocate_training(job, job->model->network);
}

static mgpt_status prepare_tuning(mgpt_training *job) {
    mgpt_training_settings *settings = &job->plan.settings;
    mgpt_language_model *model = job->model = job->options.from;
    const mgpt_description *base = &model->description;
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    MGPT_REQUIRE(mgpt_model_get_info(model->network).context == job->context,
                 "the model to fine-tune belongs to another context");
    MGPT_REQUIRE((!settings->tokenizer.kind || settings->tokenizer.kind == tokenizer.kind) &&
                     !settings->tokenizer.vocabulary,
                 "the model to fine-tune keeps its %s tokenizer; leave the tokenizer unset", tokenizer.name);
    if (base->lines) settings->model.lines = true;
    MGPT_TRY(read_corpus(job));
    MGPT_TRY(mgi_recipe_complete(settings, job->corpus, base));

    mgpt_description tuned = settings->model;
    tuned.gpt.context = base->gpt.context;
    if (tuned.gpt.lora.rank || base->gpt.lora.rank || tuned.gpt.dropout != base->gpt.dropout ||
        tuned.mlp.dropout != base->mlp.dropout) {
        MGPT_TRY(mgi_language_model_rebuild(model, &tuned, settings->seed, &job->new_network));
    }
    mgpt_model *network = job->new_network ? job->new_network : model->network;
    MGPT_TRY(make_plan(job, network, true));
    start_state(job);
    MGPT_TRY(allocate_training(job, network));

    /* Last, so that a failure leaves the model as it was. */
    if (job->new_network) mgi_language_model_adopt(model, &tuned, job->new_network);
    job->new_network = NULL;
    model->description = tuned;
    return MGPT_OK;
}

static mgpt_status restore(mgpt_training *job, const mgpt_file *file) {
    MGPT_TRY(mgi_checkpoint_load(job, file));
    MGPT_TRY(read_corpus(job));
    MGPT_REQUIRE(job->corpus->info.identity == job->state.data,
                 "%s is not the text that %s was training on; give that text, or fine-tune from the model instead",
                 job->corpus->name, job->output);
    MGPT_TRY(mgi_corpus_check_size(job->corpus, mgi_description_context(&job->plan.settings.model)));

    MGPT_TRY(make_plan(job, job->model->network, true));
    MGPT_TRY(allocate_training(job, job->model->network));
    MGPT_TRY(mgpt_file_restore_training(file, job->model->network, mgpt_trainer_optimizer(job->trainer)));
    return mgi_job_show_best(job, true);
}

static mgpt_status prepare(mgpt_training *job) {
    MGPT_TRY(claim_output(job));
    if (!job->options.resume) return job->options.from ? prepare_tuning(job) : prepare_new(job);

    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(job->context, job->output, NULL, &file));
    const mgpt_status status = restore(job, file);
    mgpt_file_destroy(file);
    return status;
}

/* Each rank reads its own files, which on different hosts may differ. The ranks' marks are all equal only if their
 * variance is 0, and every rank finds the same variance. */
static mgpt_status check_team_agrees(const mgpt_training *job) {
    const mgpt_team *team = job->options.team;
    const mgpt_training_settings *settings = &job->plan.settings;
    const uint64_t facts[] = {job->step,       job->plan.parameters, settings->seed,      settings->steps,
                              settings->batch, settings->accumulate, settings->eval_every};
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

mgpt_status mgpt_training_create(mgpt_context *context, const mgpt_training_options *options, mgpt_training **job) {
    MGPT_REQUIRE(context && job, "context or job is NULL");
    MGPT_REQUIRE(options && options->sources, "the options have no sources; give the text to train on");
    mgpt_training *made = mgpt_allocate(context, 1, sizeof *made);
    if (!made) return MGPT_ERROR_MEMORY;
    *made = (mgpt_training){.context = context, .options = *options, .plan.settings = options->settings};

    mgpt_status status = prepare(made);
    if (status == MGPT_OK && options->team) status = check_team_agrees(made);
    if (status != MGPT_OK) {
        mgpt_training_destroy(made);
        return status;
    }
    made->plan.first_step = made->step;
    made->plan.threads = made->state.threads;
    if (!options->save_every) made->options.save_every = made->work.save_every;
    *job = made;
    return MGPT_OK;
}

void mgpt_training_destroy(mgpt_training *job) {
    if (!job) return;
    mgpt_snapshot_destroy(job->best);
    mgpt_trainer_destroy(job->trainer);
    mgi_batcher_free(&job->scorer);
    mgi_batcher_free(&job->batcher);
    mgpt_corpus_destroy(job->corpus);
    mgpt_model_destroy(job->new_network);
    mgpt_language_model_destroy(job->own_model);
    mgpt_free(job->output);
    mgpt_free(job);
}

const mgpt_training_plan *mgpt_training_get_plan(const mgpt_training *job) { return &job->plan; }
