/* minigpt train: carries out a run, and reports it. */
#include "commands.h"
#include "device_flag.h"
#include "files.h"
#include "job.h"
#include "model.h"
#include "phrases.h"
#include "sources.h"
#include "system.h"
#include "train_flags.h"
#include "train_report.h"
#include "train_target.h"

#include <minigpt/exchange.h>

#include <math.h>
#include <string.h>

/* What the command holds while it runs. */
typedef struct train_state {
    const cli_call *call;
    const cli_train_options *options;
    bool quiet; /* Of processes that train together, all but one. */
    mgpt_context *context, *own_context;
    mgpt_language_model *from;
    cli_job *job;
} train_state;

/* ---- Before the first step ---- */

static mgpt_status check_files(const train_state *self) {
    const cli_train_options *options = self->options;
    const cli_call *call = self->call;
    size_t standard_inputs = options->validation && strcmp(options->validation, "-") == 0;
    for (size_t i = 0; i < options->data.count; i++) standard_inputs += strcmp(options->data.items[i], "-") == 0;
    MGPT_REQUIRE(standard_inputs <= 1, "- is given twice, but standard input can be read only once");
    MGPT_REQUIRE(!standard_inputs || !call->team || call->team->size == 1,
                 "standard input reaches only the first rank; give --data a file that every rank can read");
    MGPT_REQUIRE(!options->plot || !mgpt_path_is_same(options->plot, options->out),
                 "--plot %s would replace the model; give the picture another name", options->plot);
    if (self->quiet) return MGPT_OK;
    if (options->resume && mgpt_path_get_kind(options->out) == MGPT_PATH_MISSING) {
        return MGPT_FAIL(MGPT_ERROR_IO,
                         "%s does not exist, so there is no run to resume; leave out --resume to start one",
                         options->out);
    }
    /* The job claims the model's path, but only the command knows all of its inputs and flags. */
    mgpt_output_rules rules = cli_output_rules(call);
    /* A folder of texts is read without its .safetensors files, so the model may lie in it. */
    const char *const besides_texts[] = {"-", options->from};
    if (cli_has_suffix(options->out, ".safetensors")) {
        rules.inputs = besides_texts;
        rules.input_count = sizeof besides_texts / sizeof *besides_texts;
    }
    rules.resume = options->resume;
    rules.remedy = "--resume continues its run, and --force replaces it";
    MGPT_TRY(mgpt_check_output(self->context, options->out, &rules));
    return options->plot ? cli_claim_picture(call, options->plot) : MGPT_OK;
}

/* Sums are split by thread, so only the count that a run began with gives the bits of an unbroken run. */
static mgpt_status take_threads_of_checkpoint(train_state *self) {
    mgpt_context_info info;
    mgpt_context_get_info(self->context, &info);
    mgpt_file *file = NULL;
    uint64_t threads = 0;
    MGPT_TRY(mgpt_file_open(self->context, self->options->out, &(mgpt_load_options){.skip_checksum = true}, &file));
    const bool stored = mgpt_file_get_integer(file, "training.threads", &threads) == MGPT_OK;
    mgpt_file_destroy(file);
    if (!stored || threads == info.threads) return MGPT_OK;
    if (self->call->threads || self->call->team || threads > info.threads) {
        if (!self->quiet)
            fprintf(stderr, "The run began with --threads %s; with %zu, its sums round differently.\n",
                    cli_grouped(threads).text, info.threads);
        return MGPT_OK;
    }
    MGPT_TRY(cli_create_context(self->call->device, (size_t)threads, &self->own_context));
    self->context = self->own_context;
    return MGPT_OK;
}

static mgpt_status create_job(train_state *self) {
    const cli_train_options *options = self->options;
    mgpt_training_options job = {
        .output = options->out,
        .overwrite = options->force,
        .resume = options->resume,
        .save_every = cli_interval(self->call, "save-every", options->save_every),
        .profile = options->profile,
        .team = self->call->team,
    };
    MGPT_TRY(cli_train_settings(self->call, options, &job.settings));
    MGPT_TRY(check_files(self));
    const bool predicts = options->target || (options->resume && cli_holds_predictor(self->context, options->out));
    MGPT_REQUIRE(predicts || (!options->columns && !cli_given(self->call, "task") && !options->exact_spelling),
                 "--columns, --task and --exact-spelling need --target COLUMN, the column to predict");
    if (options->resume) MGPT_TRY(take_threads_of_checkpoint(self));
    const unsigned bits = cli_quantization_bits(self->call, options->quantize);
    const mgpt_load_options loading = {.quantize = bits != 0, .bits = bits};
    if (options->from && !options->resume)
        MGPT_TRY(mgpt_language_model_open(self->context, options->from, &loading, &self->from));
    if (loading.quantize && !self->quiet) {
        if (self->from) cli_warn_of_odd_rows(self->from);
        if (options->resume)
            fputs("--quantize has no effect on a run that resumes: its weights stay as stored.\n", stderr);
    }
    cli_sources sources = {0}, validation = {0};
    const char *validation_path = cli_validation_path(options);
    mgpt_status status = cli_gather_sources(self->call, options->data, &sources);
    if (status == MGPT_OK && validation_path) {
        status = cli_gather_sources(self->call, (cli_texts){&validation_path, 1}, &validation);
    }
    job.validation_sources = validation.items;
    job.validation_source_count = validation.count;
    job.sources = sources.items;
    job.source_count = sources.count;
    job.from = self->from;
    if (status == MGPT_OK) {
        status = predicts ? cli_create_target_job(self->call, self->context, options, &job, &self->job)
                          : cli_job_create(self->context, &job, self->quiet, &self->job);
    }
    cli_release_sources(&validation);
    cli_release_sources(&sources);
    return status == MGPT_OK ? cli_check_train_plan(self->call, options, cli_job_plan(self->job)) : status;
}

/* ---- The run ---- */

static mgpt_status conclude(const train_state *self, const mgpt_training_report *report) {
    const cli_train_options *options = self->options;
    const mgpt_training_plan *plan = cli_job_plan(self->job);
    const mgpt_predictor *predictor = cli_job_predictor(self->job);
    double bigram_loss = NAN;
    const bool tunes = options->from || !isnan(report->start_val_loss); /* A run that resumes needs no --from. */
    if (!predictor && !report->stopped && !tunes && plan->validated_share > 0) {
        MGPT_TRY(mgpt_corpus_bigram_loss(plan->corpus, &bigram_loss));
    }
    MGPT_TRY(predictor ? cli_report_target(self->call, options, self->job, report)
                       : cli_report_training(self->call, options, plan, report, bigram_loss));
    return options->plot ? cli_job_plot(self->job, bigram_loss, options->plot) : MGPT_OK;
}

static mgpt_status create_and_run(train_state *self) {
    const double started = mgpt_seconds();
    MGPT_TRY(create_job(self));
    const double preparing = mgpt_seconds() - started;
    cli_catch_interrupts();
    /* Ctrl-C also ends a `tee` that reads the progress, and the run must outlive it to save. */
    cli_survive_closed_pipes();
    if (cli_job_predictor(self->job)) {
        cli_announce_target(self->call, self->job);
    } else if (!self->quiet) {
        cli_announce_training(self->call, self->context, cli_job_plan(self->job), self->from != NULL);
    }
    mgpt_training_report report;
    MGPT_TRY(cli_job_run(self->job, "step", &report));
    /* A frozen encoder reads every text before the first step, and that is most of its job. */
    if (cli_job_predictor(self->job)) report.seconds += preparing;
    return self->quiet ? MGPT_OK : conclude(self, &report);
}

static mgpt_status train(const cli_call *call, const void *options) {
    train_state self = {
        .call = call, .options = options, .quiet = call->team && call->team->rank > 0, .context = call->context};
    const mgpt_status status = create_and_run(&self);
    cli_job_destroy(self.job);
    mgpt_language_model_destroy(self.from);
    mgpt_context_destroy(self.own_context);
    return status;
}

const cli_command cli_train = {
    .name = "train",
    .summary = "Train or fine-tune a model: on a text, or on a column of a table",
    .usage = "--data TEXT --out MODEL [FLAGS]",
    .details = "Every size and rate that is left out is chosen to suit the text. A tenth of each file is held out,\n"
               "and the model keeps the weights that did best on it. Ctrl-C saves the run.\n"
               "\n"
               "Examples are read from JSON Lines, a JSON array or a CSV table: messages, ShareGPT, Alpaca, prompt\n"
               "and completion, or text. Only the answers are learned.\n"
               "\n"
               "Hugging Face and GGUF have neither the modern architecture nor a character tokenizer. To export\n"
               "to them, train with --arch llama --tokenizer bpe.\n"
               "\n"
               "  minigpt train --data book.txt --out book.safetensors\n"
               "  minigpt train --data names.txt --lines --out names.safetensors\n"
               "  minigpt train --data tickets.csv --target team --out router.safetensors\n"
               "  minigpt train --data chats.jsonl --from SmolLM2-135M-Instruct/ --lora 8 --out tuned.safetensors\n",
    .flags = cli_train_flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(cli_train_options),
    .run = train,
};
