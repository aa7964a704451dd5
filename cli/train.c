/* minigpt train: carries out a run, and reports it. */
#include "commands.h"
#include "device_flag.h"
#include "interrupt.h"
#include "job.h"
#include "model.h"
#include "output.h"
#include "plot.h"
#include "profile.h"
#include "sources.h"
#include "train_flags.h"

#include <minigpt/exchange.h>

#include <math.h>
#include <signal.h>
#include <string.h>
#include <utf8proc.h>

/* What the command holds while it runs. */
typedef struct session {
    const cli_call *call;
    const cli_train_options *options;
    bool quiet; /* Of processes that train together, all but one. */
    mgpt_context *context, *own_context;
    mgpt_language_model *from;
    cli_job *job;
} session;

/* ---- Before the first step ---- */

static mgpt_status check_outputs(const session *self) {
    const cli_train_options *options = self->options;
    for (size_t i = 0; i < options->data.count; i++) {
        MGPT_REQUIRE(!cli_same_file(options->data.items[i], options->out),
                     "--out %s is the text to learn from; give the model another name", options->out);
        MGPT_REQUIRE(!self->call->team || self->call->team->size == 1 || strcmp(options->data.items[i], "-") != 0,
                     "standard input reaches only the first rank; give --data a file that every rank can read");
    }
    MGPT_REQUIRE(!options->plot ||
                     (strcmp(options->plot, options->out) != 0 && !cli_same_file(options->plot, options->out)),
                 "--plot %s would replace the model; give the picture another name", options->plot);
    if (self->quiet) return MGPT_OK;
    if (options->resume && mgpt_path_get_kind(options->out) == MGPT_PATH_MISSING) {
        return MGPT_FAIL(MGPT_ERROR_IO,
                         "%s does not exist, so there is no run to resume; leave out --resume to start one",
                         options->out);
    }
    MGPT_TRY(cli_check_output(self->context, options->out, options->force || options->resume,
                              "--resume continues its run, and --force replaces it"));
    return options->plot ? cli_check_plot_path(self->context, options->plot) : MGPT_OK;
}

/* Sums are split by thread, so only the count that a run began with gives the bits of an unbroken run. */
static mgpt_status take_threads_of_checkpoint(session *self) {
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

static mgpt_status create_job(session *self) {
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
    MGPT_TRY(check_outputs(self));
    if (options->resume) MGPT_TRY(take_threads_of_checkpoint(self));
    if (options->from && !options->resume)
        MGPT_TRY(mgpt_language_model_open(self->context, options->from, NULL, &self->from));
    cli_sources sources = {0};
    mgpt_status status = cli_gather_sources(self->call, options->data, &sources);
    job.sources = sources.items;
    job.source_count = sources.count;
    job.from = self->from;
    if (status == MGPT_OK) status = cli_job_create(self->context, &job, self->quiet, &self->job);
    cli_release_sources(&sources);
    return status == MGPT_OK ? cli_check_train_plan(self->call, options, cli_job_plan(self->job)) : status;
}

/* Characters that look like others, so that nobody would guess why the model treats them apart. */
static void warn_of_lookalikes(const mgpt_tokenizer *tokenizer) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    bool accents = false, spaces = false;
    for (size_t id = 0; info.kind == MGPT_TOKENIZER_CHAR && id < info.vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, (int32_t)id);
        utf8proc_int32_t code = 0;
        utf8proc_iterate((const utf8proc_uint8_t *)token.bytes, (utf8proc_ssize_t)token.size, &code);
        accents = accents || (code >= 0x300 && code <= 0x36F);
        spaces = spaces || code == 0xA0 || code == 0x202F;
    }
    if (accents)
        fputs("The text has combining accents (Unicode NFD); each is learned apart from its letter.\n", stderr);
    if (spaces) fputs("The text has no-break spaces; they are learned apart from plain spaces.\n", stderr);
}

static void announce(const session *self, const mgpt_training_plan *plan) {
    const mgpt_training_settings *settings = &plan->settings;
    const mgpt_corpus_info corpus = mgpt_corpus_get_info(plan->corpus);
    mgpt_context_info machine;
    mgpt_context_get_info(self->context, &machine);
    cli_warn_of_idle_flags(self->call, settings->model.kind);
    if (!self->from) warn_of_lookalikes(corpus.tokenizer);
    fprintf(stderr, "text    %s: %s tokens", corpus.name, cli_grouped(corpus.tokens).text);
    if (corpus.examples) fprintf(stderr, " in %s lines", cli_grouped(corpus.examples).text);
    fprintf(stderr, ", vocabulary %s\n", cli_grouped(corpus.vocabulary).text);
    fprintf(stderr, "model   %s\n", cli_describe_model(plan->model).text);
    fprintf(stderr, "size    %s parameters", cli_grouped(plan->parameters).text);
    if (plan->trainable_parameters < plan->parameters && plan->trainer) {
        fprintf(stderr, " (%s trained)", cli_grouped(plan->trainable_parameters).text);
    }
    fprintf(stderr, ", %s of memory\n", cli_bytes(plan->memory).text);
    if (!plan->trainer) return;
    fprintf(stderr, "plan    %s step%s of %zu", cli_grouped(settings->steps).text, settings->steps == 1 ? "" : "s",
            settings->batch * settings->accumulate);
    if (settings->model.kind == MGPT_GPT && !corpus.examples) {
        fprintf(stderr, " x %zu tokens", plan->context);
    } else {
        fputs(" examples", stderr);
    }
    fprintf(stderr, ", %.3g passes over the text, %s at %.3g\n", plan->epochs, settings->optimizer.type->name,
            settings->optimizer.learning_rate);
    fprintf(stderr, "device  %s", machine.description);
    if (machine.runs_on_host) fprintf(stderr, ", %zu thread%s", machine.threads, machine.threads > 1 ? "s" : "");
    if (self->call->team && self->call->team->size > 1) fprintf(stderr, ", %zu ranks", self->call->team->size);
    fputc('\n', stderr);
    if (self->options->resume) fprintf(stderr, "resume  after step %s\n", cli_grouped(plan->first_step).text);
    if (self->from && settings->eval_every != MGPT_AT_END)
        fputs("It validates first, which --eval-every 0 leaves out.\n", stderr);
}

/* ---- After the last step ---- */

static json_t *result_as_json(const mgpt_training_plan *plan, const mgpt_training_report *report, double bigram_loss) {
    return json_pack("{sI sI sI sI so so so sf sb}", "parameters", (json_int_t)plan->parameters, "trained_parameters",
                     (json_int_t)plan->trainable_parameters, "steps", (json_int_t)report->steps, "best_step",
                     (json_int_t)report->best_step, "train_loss", cli_json_real(report->train_loss), "val_loss",
                     cli_json_real(report->val_loss), "bigram_loss", cli_json_real(bigram_loss), "seconds",
                     report->seconds, "stopped", report->stopped);
}

static void print_summary(const char *path, const mgpt_training_report *report, double bigram_loss) {
    printf("%s: trained in %s", path, cli_duration(report->seconds).text);
    if (report->best_step < report->steps)
        printf("; the best weights were those of step %s", cli_grouped(report->best_step).text);
    putchar('\n');
    printf("validation loss %.4f", report->val_loss);
    if (!isnan(bigram_loss)) printf(" (bigram %.4f)", bigram_loss);
    putchar('\n');
}

static mgpt_status print_result(const session *self, const mgpt_training_report *report, double bigram_loss) {
    const mgpt_training_plan *plan = cli_job_plan(self->job);
    const mgpt_model *network = mgpt_language_model_get_info(plan->model).network;
    json_t *profile = self->options->profile && plan->trainer ? cli_gather_profile(network, plan->trainer) : NULL;
    if (self->call->json) {
        json_t *result = result_as_json(plan, report, bigram_loss);
        if (profile) json_object_set_new(result, "profile", profile);
        return cli_print_json(result);
    }
    cli_print_profile(profile, report->steps - plan->first_step, report->seconds);
    json_decref(profile);
    if (!report->stopped) print_summary(self->options->out, report, bigram_loss);
    return MGPT_OK;
}

static mgpt_status conclude(const session *self, const mgpt_training_report *report) {
    const cli_train_options *options = self->options;
    double bigram_loss = NAN;
    if (report->stopped) {
        fprintf(stderr, "Stopped after step %s, and saved in %s. Add --resume to go on.\n",
                cli_grouped(report->steps).text, options->out);
    } else if (!options->from) {
        MGPT_TRY(mgpt_corpus_bigram_loss(cli_job_plan(self->job)->corpus, &bigram_loss));
    }
    const double share = cli_job_plan(self->job)->validated_share;
    if (share < 1 && !report->stopped)
        fprintf(stderr, "The validation loss is from an even sample of %.2g%% of the held-out text.\n", 100 * share);
    MGPT_TRY(print_result(self, report, bigram_loss));
    return options->plot ? cli_job_plot(self->job, bigram_loss, options->plot) : MGPT_OK;
}

static mgpt_status run_session(session *self) {
    MGPT_TRY(create_job(self));
    cli_catch_interrupts();
    /* Ctrl-C also ends a `tee` that reads the progress, and the run must outlive it to save. */
    signal(SIGPIPE, SIG_IGN);
    if (!self->quiet) announce(self, cli_job_plan(self->job));
    mgpt_training_report report;
    MGPT_TRY(cli_job_run(self->job, "step", &report));
    return self->quiet ? MGPT_OK : conclude(self, &report);
}

static mgpt_status train(const cli_call *call, const void *options) {
    session self = {
        .call = call, .options = options, .quiet = call->team && call->team->rank > 0, .context = call->context};
    const mgpt_status status = run_session(&self);
    cli_job_destroy(self.job);
    mgpt_language_model_destroy(self.from);
    mgpt_context_destroy(self.own_context);
    return status;
}

const cli_command cli_train = {
    .name = "train",
    .summary = "Train a language model on a text, or fine-tune one",
    .usage = "--data TEXT --out MODEL [FLAGS]",
    .details = "Every size and rate that is left out is chosen to suit the text. A tenth of the text is held out,\n"
               "and the model keeps the weights that did best on it. Ctrl-C saves the run.\n"
               "\n"
               "Hugging Face and GGUF have neither the modern architecture nor a character tokenizer. To export\n"
               "to them, train with --arch llama --tokenizer bpe.\n"
               "\n"
               "  minigpt train --data book.txt --out book.safetensors\n"
               "  minigpt train --data names.txt --lines --out names.safetensors\n"
               "  minigpt train --data book.txt --from gpt2/ --lora 8 --out tuned.safetensors\n",
    .flags = cli_train_flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(cli_train_options),
    .run = train,
};
