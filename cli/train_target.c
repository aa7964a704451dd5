#include "train_target.h"

#include "output.h"
#include "phrases.h"
#include "sources.h"
#include "train_report.h"

#include <math.h>

enum { MOST_LISTED = 8 };

mgpt_status cli_create_target_job(const cli_call *call, mgpt_context *context, const cli_train_options *options,
                                  const mgpt_training_options *training, cli_job **job) {
    static const char *const idle_flags[] = {"lines", "format",  "literal", "tokenizer", "vocab",   "model",
                                             "arch",  "context", "heads",   "blocks",    "profile", NULL};
    const char *idle = cli_first_given(call, idle_flags);
    MGPT_REQUIRE(!idle, "--%s is for a language model; leave it out with --target", idle);
    mgpt_predictor_options request = {
        .rows = {.tables = training->sources, .table_count = training->source_count},
        .validation = {.tables = training->validation_sources, .table_count = training->validation_source_count},
        .target = options->target,
        .task = (mgpt_target_kind)cli_choice(call, "task", options->task),
        .exact_spelling = options->exact_spelling,
        .training = *training};
    if (training->from) fputs("It first runs the pretrained model on the texts.\n", stderr);
    mgpt_status status = options->columns ? cli_split_columns(context, options->columns, &request.columns) : MGPT_OK;
    if (status == MGPT_OK) status = cli_predictor_job_create(context, &request, job);
    mgpt_free((void *)request.columns.items);
    return status;
}

static void print_names(const char *heading, mgpt_names names, const char *ending) {
    fputs(heading, stderr);
    for (size_t i = 0; i < names.count && i < MOST_LISTED; i++) fprintf(stderr, "%s%s", i ? ", " : "", names.items[i]);
    if (names.count > MOST_LISTED) fprintf(stderr, " and %zu more", names.count - MOST_LISTED);
    fprintf(stderr, "%s\n", ending);
}

void cli_announce_target(const cli_call *call, const cli_job *job) {
    const mgpt_predictor_info info = mgpt_predictor_get_info(cli_job_predictor(job));
    const mgpt_training_plan *plan = cli_job_plan(job);
    fprintf(stderr, "target  %s: ", info.target);
    if (info.task == MGPT_TARGET_CLASSES) fprintf(stderr, "%s classes", cli_grouped(info.classes.count).text);
    if (info.task == MGPT_TARGET_NUMBER) fputs("a number", stderr);
    fputs(cli_given(call, "task") || cli_given(call, "resume") ? "\n" : " (a guess, which --task overrules)\n", stderr);
    if (info.classes.count) print_names("classes ", info.classes, "");
    print_names("inputs  ", info.columns, info.reads_text ? ", read as text" : "");
    if (info.unused_columns.count) print_names("unused  ", info.unused_columns, " (--columns chooses the inputs)");
    if (info.respelled_cells) {
        fprintf(
            stderr,
            "joined  %s of the cells to a value in another letter case or width (--exact-spelling keeps them apart)\n",
            cli_grouped(info.respelled_cells).text);
    }
    fprintf(stderr, "rows    %s train, %s held out", cli_grouped(info.training_rows).text,
            cli_grouped(info.validation_rows).text);
    if (info.skipped_rows) fprintf(stderr, ", %s left out for lack of a target", cli_grouped(info.skipped_rows).text);
    if (plan->cut_examples) fprintf(stderr, ", %s cut for length", cli_grouped(plan->cut_examples).text);
    fprintf(stderr, "\nsize    %s parameters (%s trained), %s of memory\n", cli_grouped(plan->parameters).text,
            cli_grouped(plan->trainable_parameters).text, cli_bytes(plan->memory).text);
    fprintf(stderr, "plan    up to %s steps of %zu rows, %.3g passes, %s at %.3g\n",
            cli_grouped(plan->settings.steps).text, plan->settings.batch * plan->settings.accumulate, plan->epochs,
            plan->settings.optimizer.type->name, plan->settings.optimizer.learning_rate);
}

mgpt_status cli_report_target(const cli_call *call, const cli_train_options *options, const cli_job *job,
                              const mgpt_training_report *report) {
    const mgpt_training_plan *plan = cli_job_plan(job);
    const mgpt_target_kind task = mgpt_predictor_get_info(cli_job_predictor(job)).task;
    if (report->stopped) {
        fprintf(stderr, "Stopped after step %s, and saved in %s.\n", cli_grouped(report->steps).text, options->out);
    } else if (report->steps < plan->settings.steps) {
        fprintf(stderr, "It ended at step %s, since %s validations in a row found no better weights (--patience).\n",
                cli_grouped(report->steps).text, cli_grouped(plan->settings.patience).text);
    } else if (isnan(report->val_loss) && task == MGPT_TARGET_CLASSES) {
        fputs("No rows were held out, so the probabilities are not calibrated.\n", stderr);
    }
    if (call->json) {
        json_t *result = cli_training_json(plan, report, NAN);
        json_object_set_new(result, "task", json_string(mgpt_target_kind_names[task - MGPT_TARGET_CLASSES]));
        json_object_set_new(result, task == MGPT_TARGET_CLASSES ? "val_accuracy" : "val_rmse",
                            cli_json_real(report->val_metric));
        return cli_print_json(result);
    }
    if (report->stopped) return MGPT_OK;
    printf("%s: trained in %s; the best weights were those of step %s\n", options->out,
           cli_duration(report->seconds).text, cli_grouped(report->best_step).text);
    if (isnan(report->val_loss)) {
        printf("training loss %.4f (nothing was held out)\n", report->train_loss);
    } else {
        printf(task == MGPT_TARGET_CLASSES ? "validation accuracy %.4f (loss %.4f)\n"
                                           : "validation rmse %.5g (loss %.4f)\n",
               report->val_metric, report->val_loss);
    }
    return MGPT_OK;
}
