/* A checkpoint is a model's file, with the best weights, and the job's own state attached. */
#include "formats/file_struct.h"
#include "formats/model_file.h"
#include "models/description.h"
#include "train/job.h"

#include <inttypes.h>
#include <minigpt/predictor.h>

static const char job_prefix[] = "training.", settings_prefix[] = "training.settings.";
static const char model_prefix[] = "training.settings.model.", owner[] = "the run to resume";

/* Files call the format of examples by its earlier name. */
static const char *const format_names[] = {"text", "lines", "pairs", NULL};
static const char *const tokenizer_names[] = {"byte", "bpe", NULL};

/* The model and the optimizer have schemas of their own. */
static const mgpt_setting settings_schema[] = {
    MGI_CHOICE(mgpt_training_settings, preset, mgpt_preset_names),
    MGI_CHOICE(mgpt_training_settings, format, format_names),
    MGI_CHOICE(mgpt_training_settings, tokenizer.kind, tokenizer_names),
    MGI_MEMBER(mgpt_training_settings, tokenizer.vocabulary, SIZE),
    MGI_MEMBER(mgpt_training_settings, tokenizer.end_of_text, FLAG),
    MGI_MEMBER(mgpt_training_settings, validation_share, REAL),
    MGI_MEMBER(mgpt_training_settings, seed, COUNT),
    MGI_MEMBER(mgpt_training_settings, steps, COUNT),
    MGI_MEMBER(mgpt_training_settings, batch, SIZE),
    MGI_MEMBER(mgpt_training_settings, accumulate, SIZE),
    MGI_MEMBER(mgpt_training_settings, eval_every, COUNT),
    MGI_MEMBER(mgpt_training_settings, patience, COUNT),
    MGI_MEMBER(mgpt_training_settings, literal, FLAG),
    MGI_CHOICE(mgpt_training_settings, precision, mgpt_precision_names),
    {0},
};

static const mgpt_setting state_schema[] = {
    MGI_MEMBER(mgi_job_state, data, COUNT),      MGI_MEMBER(mgi_job_state, split, COUNT),
    MGI_MEMBER(mgi_job_state, reviewed, COUNT),  MGI_MEMBER(mgi_job_state, best_step, COUNT),
    MGI_MEMBER(mgi_job_state, threads, SIZE),    MGI_MEMBER(mgi_job_state, train_loss, REAL),
    MGI_MEMBER(mgi_job_state, val_loss, REAL),   MGI_MEMBER(mgi_job_state, best_loss, REAL),
    MGI_MEMBER(mgi_job_state, start_loss, REAL), {0},
};

mgpt_status mgi_checkpoint_attach(mgpt_file_writer *writer, const mgpt_training *job) {
    MGPT_TRY(mgi_file_put_struct(writer, job_prefix, state_schema, &job->state));
    MGPT_TRY(mgi_file_put_struct(writer, settings_prefix, settings_schema, &job->plan.settings));
    MGPT_TRY(mgi_file_put_struct(writer, model_prefix, mgi_description_schema, &job->plan.settings.model));
    return mgpt_file_put_training(writer, mgpt_trainer_optimizer(job->trainer));
}

/* What the job relies on, in a file that something else may have written. */
static mgpt_status check_stored(const mgpt_training *job) {
    const mgpt_training_settings *settings = &job->plan.settings;
    MGPT_REQUIRE(settings->batch && settings->accumulate && settings->eval_every && settings->steps,
                 "its settings are not complete");
    MGPT_REQUIRE(job->state.reviewed <= job->step && job->step - job->state.reviewed <= 1 &&
                     job->state.best_step <= job->step && job->step <= settings->steps,
                 "its counts of steps do not agree");
    return MGPT_OK;
}

static mgpt_status apply_options(mgpt_training *job) {
    mgpt_training_settings given = job->options.settings, *stored = &job->plan.settings;
    if (stored->format == MGPT_CORPUS_EXAMPLES) given.model.lines = false;
    if (given.eval_every) stored->eval_every = given.eval_every;
    if (given.patience) stored->patience = given.patience;
    /* A run resumes on any CPU, and keeps its setting for the next one. Only a new request for bfloat16 can fail. */
    const bool asks_anew = given.precision && given.precision != stored->precision;
    if (asks_anew) stored->precision = given.precision;
    const bool falls_back =
        stored->precision == MGPT_PRECISION_BF16 && !asks_anew && !mgpt_can_train_in_bf16(job->context);
    job->plan.precision = falls_back ? MGPT_PRECISION_AUTO : stored->precision;
    if (given.steps) {
        MGPT_REQUIRE(given.steps == stored->steps || given.steps > job->state.reviewed,
                     "steps is %" PRIu64 ", but %s has already taken %" PRIu64 "; give more", given.steps, owner,
                     job->state.reviewed);
        if (stored->optimizer.schedule.steps == stored->steps) stored->optimizer.schedule.steps = given.steps;
        stored->steps = given.steps;
    }
    MGPT_REQUIRE(!given.optimizer.type || given.optimizer.type == stored->optimizer.type,
                 "the optimizer is %s, but %s has %s; leave it unset", given.optimizer.type->name, owner,
                 stored->optimizer.type->name);
    MGPT_TRY(mgi_match_descriptions(given.model, &stored->model, owner));
    MGPT_TRY(mgi_schema_match(mgi_optimizer_schema, &given.optimizer, &stored->optimizer, owner));
    return mgi_schema_match(settings_schema, &given, stored, owner);
}

mgpt_status mgi_checkpoint_load(mgpt_training *job, const mgpt_file *file) {
    MGPT_REQUIRE(mgpt_file_get_info(file).has_training && mgpt_file_has(file, "training.settings.steps"),
                 "%s holds no run to resume; %s", job->output,
                 mgpt_file_has_predictor(file) ? "start a new one" : "fine-tune from it instead");
    mgpt_training_settings *settings = &job->plan.settings;
    *settings = (mgpt_training_settings){.optimizer.type = job->options.settings.optimizer.type};
    MGPT_TRY(mgpt_file_get_optimizer_options(file, &settings->optimizer));
    MGPT_TRY(mgi_file_get_struct(file, job_prefix, state_schema, &job->state));
    MGPT_TRY(mgi_file_get_struct(file, settings_prefix, settings_schema, settings));
    MGPT_TRY(mgi_file_get_struct(file, model_prefix, mgi_description_schema, &settings->model));
    MGPT_TRY(mgpt_file_get_integer(file, MGI_STEPS_NAME, &job->step));
    if (!mgpt_file_has(file, "training.start_loss")) job->state.start_loss = NAN;
    if (check_stored(job) != MGPT_OK) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s cannot be resumed: %s", job->output, mgpt_last_error());
    }
    return apply_options(job);
}
