#include "train_report.h"

#include "model.h"
#include "output.h"
#include "phrases.h"
#include "profile.h"

#include <minigpt/trainer.h>

#include <math.h>
#include <string.h>

/* A model that gives its end token less than this, where an example ends, writes on far past the end. */
static const double least_end_probability = 0.05;

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

/* ---- Before the first step ---- */

/* A no-break space looks like any other, so nobody would guess why the model treats it apart. */
static void warn_of_lookalikes(const mgpt_tokenizer *tokenizer) {
    static const char *const spaces[] = {"\xC2\xA0", "\xE2\x80\xAF"};
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    for (size_t i = 0; info.kind == MGPT_TOKENIZER_CHAR && i < sizeof spaces / sizeof *spaces; i++) {
        if (mgpt_tokenizer_find(tokenizer, spaces[i], strlen(spaces[i])) == MGPT_NO_TOKEN) continue;
        fputs("The text has no-break spaces; they are learned apart from plain spaces.\n", stderr);
        return;
    }
}

static void describe_text(const mgpt_corpus_info *corpus) {
    fprintf(stderr, "text    %s: %s tokens", corpus->name, cli_grouped(corpus->tokens).text);
    if (corpus->examples) {
        const char *unit = corpus->format == MGPT_CORPUS_LINES         ? "line"
                           : corpus->chat_examples == corpus->examples ? "conversation"
                                                                       : "example";
        fprintf(stderr, " in %s %s%s (%s held out)", cli_grouped(corpus->examples).text, unit, plural(corpus->examples),
                cli_grouped(corpus->validation_examples).text);
    }
    fprintf(stderr, ", vocabulary %s\n", cli_grouped(corpus->vocabulary).text);
}

static void describe_model(const mgpt_training_plan *plan) {
    fprintf(stderr, "model   %s\n", cli_describe_model(plan->model).text);
    fprintf(stderr, "size    %s parameters", cli_grouped(plan->parameters).text);
    if (plan->trainable_parameters < plan->parameters && plan->trainer) {
        fprintf(stderr, " (%s trained)", cli_grouped(plan->trainable_parameters).text);
    }
    fprintf(stderr, ", %s of memory\n", cli_bytes(plan->memory).text);
}

static void describe_steps(const mgpt_training_plan *plan, bool has_examples) {
    const mgpt_training_settings *settings = &plan->settings;
    fprintf(stderr, "plan    %s step%s of %zu", cli_grouped(settings->steps).text, plural(settings->steps),
            settings->batch * settings->accumulate);
    if (settings->model.kind != MGPT_GPT) {
        fputs(" examples", stderr);
    } else {
        fprintf(stderr, has_examples ? " examples of up to %zu tokens" : " x %zu tokens", plan->context);
    }
    fprintf(stderr, ", %.3g passes over the text, %s at %.3g\n", plan->epochs, settings->optimizer.type->name,
            settings->optimizer.learning_rate);
}

static void describe_device(const cli_call *call, const mgpt_context *context, const mgpt_training_plan *plan) {
    mgpt_context_info machine;
    mgpt_context_get_info(context, &machine);
    fprintf(stderr, "device  %s", machine.description);
    if (machine.runs_on_host) fprintf(stderr, ", %zu thread%s", machine.threads, plural(machine.threads));
    if (call->team && call->team->size > 1) fprintf(stderr, ", %zu ranks", call->team->size);
    fputs(plan->precision == MGPT_PRECISION_BF16 ? ", products in bfloat16\n" : "\n", stderr);
    if (plan->precision != plan->settings.precision)
        fputs("The run began in bfloat16, which this device lacks, so it goes on without it.\n", stderr);
}

void cli_announce_training(const cli_call *call, const mgpt_context *context, const mgpt_training_plan *plan,
                           bool tuning) {
    const mgpt_corpus_info corpus = mgpt_corpus_get_info(plan->corpus);
    cli_warn_of_idle_flags(call, plan->settings.model.kind);
    if (!tuning) warn_of_lookalikes(corpus.tokenizer);
    describe_text(&corpus);
    describe_model(plan);
    if (!plan->trainer) return;
    describe_steps(plan, corpus.examples > 0);
    describe_device(call, context, plan);
    if (cli_given(call, "resume")) fprintf(stderr, "resume  after step %s\n", cli_grouped(plan->first_step).text);
    if (plan->split_changed && plan->validated_share == 0) {
        fputs("The run held out a part of the text, but now nothing is held out, so its last weights are kept.\n",
              stderr);
    } else if (plan->split_changed) {
        fputs("The run held out another part of the text, so its best weights are validated again. They may have "
              "trained on some of the new part, which flatters the loss.\n",
              stderr);
    }
    if (plan->cut_examples) {
        fprintf(stderr, "%s example%s cut to fit %zu tokens; the longest has %s.\n",
                cli_grouped(plan->cut_examples).text, plan->cut_examples == 1 ? " is" : "s are", plan->context,
                cli_grouped(corpus.longest_example).text);
    }
    /* Training pushes a token that never occurs below the probability of a blind guess. */
    if (plan->end_probability < 1 / (double)corpus.vocabulary) {
        fprintf(
            stderr,
            "The end token looks untrained: where an example ends, its probability is %.2g. LoRA leaves that token's "
            "weights frozen, so the tuned model may never stop. To train them, tune without --lora.\n",
            plan->end_probability);
    }
    if (tuning && plan->validated_share > 0 && plan->settings.eval_every != MGPT_AT_END) {
        fputs("It validates first, which --eval-every 0 leaves out.\n", stderr);
    }
}

/* ---- After the last step ---- */

static void explain(const char *path, const mgpt_training_plan *plan, const mgpt_training_report *report) {
    if (report->stopped) {
        fprintf(stderr, "Stopped after step %s, and saved in %s. Add --resume to go on.\n",
                cli_grouped(report->steps).text, path);
        return;
    }
    if (plan->validated_share > 0 && plan->validated_share < 1) {
        fprintf(stderr, "The validation loss is from an even sample of %.2g%% of the held-out text.\n",
                100 * plan->validated_share);
    }
    if (report->best_step == 0) {
        fputs(
            "Tuning did not help: no step lowered the validation loss, so the model keeps its starting weights. Try a "
            "lower --lr or more text; to learn a small set by heart, give --validation 0.\n",
            stderr);
    } else if (report->end_probability < least_end_probability) {
        fprintf(stderr,
                "The model may never stop: where an example ends, it gives the end token a probability of %.2g. LoRA "
                "leaves that token's weights frozen, so it cannot teach one that was never trained. If more steps do "
                "not help, tune without --lora.\n",
                report->end_probability);
    }
}

json_t *cli_training_json(const mgpt_training_plan *plan, const mgpt_training_report *report, double bigram_loss) {
    return json_pack("{sI sI sI sI so so so so sI sf sb}", "parameters", (json_int_t)plan->parameters,
                     "trained_parameters", (json_int_t)plan->trainable_parameters, "steps", (json_int_t)report->steps,
                     "best_step", (json_int_t)report->best_step, "train_loss", cli_json_real(report->train_loss),
                     "val_loss", cli_json_real(report->val_loss), "start_val_loss",
                     cli_json_real(report->start_val_loss), "bigram_loss", cli_json_real(bigram_loss), "cut_examples",
                     (json_int_t)plan->cut_examples, "seconds", report->seconds, "stopped", report->stopped);
}

static void print_summary(const char *path, const mgpt_training_report *report, double bigram_loss) {
    printf("%s: trained in %s", path, cli_duration(report->seconds).text);
    if (report->best_step == 0) {
        fputs("; tuning did not help, so the weights are those that it started from", stdout);
    } else if (report->best_step < report->steps) {
        printf("; the best weights were those of step %s", cli_grouped(report->best_step).text);
    }
    if (isnan(report->val_loss)) {
        printf("\ntraining loss %.4f (nothing was held out)\n", report->train_loss);
        return;
    }
    printf("\nvalidation loss %.4f", report->val_loss);
    if (!isnan(report->start_val_loss)) printf(" (from %.4f)", report->start_val_loss);
    if (!isnan(bigram_loss)) printf(" (bigram %.4f)", bigram_loss);
    putchar('\n');
}

mgpt_status cli_report_training(const cli_call *call, const cli_train_options *options, const mgpt_training_plan *plan,
                                const mgpt_training_report *report, double bigram_loss) {
    explain(options->out, plan, report);
    const mgpt_model *network = mgpt_language_model_get_info(plan->model).network;
    json_t *profile = options->profile && plan->trainer ? cli_gather_profile(network, plan->trainer) : NULL;
    if (call->json) {
        json_t *result = cli_training_json(plan, report, bigram_loss);
        if (profile) json_object_set_new(result, "profile", profile);
        return cli_print_json(result);
    }
    cli_print_profile(profile, report->steps - plan->first_step, report->seconds);
    json_decref(profile);
    if (!report->stopped) print_summary(options->out, report, bigram_loss);
    return MGPT_OK;
}
