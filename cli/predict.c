/* minigpt predict, and eval and info on a predictor. */
#include "predict.h"

#include "commands.h"
#include "output.h"
#include "phrases.h"
#include "series/csv_cells.h"
#include "sources.h"

#include <math.h>

bool cli_holds_predictor(mgpt_context *context, const char *path) {
    /* Mapped and unchecked, a file of any size opens at once. A pipe could not be read a second time. */
    const mgpt_load_options glance = {.skip_checksum = true, .map = true};
    mgpt_file *file = NULL;
    const bool opened =
        mgpt_path_get_kind(path) == MGPT_PATH_FILE && mgpt_file_open(context, path, &glance, &file) == MGPT_OK;
    const bool holds = opened && mgpt_file_has_predictor(file);
    mgpt_file_destroy(file);
    return holds;
}

typedef mgpt_status (*table_work)(const cli_call *call, const mgpt_predictor *predictor, const mgpt_dataset *rows);

static mgpt_status with_tables(const cli_call *call, cli_texts data, table_work work) {
    mgpt_predictor *predictor = NULL;
    MGPT_TRY(mgpt_predictor_load(call->context, call->operand, NULL, &predictor));
    cli_sources sources = {0};
    mgpt_status status = cli_gather_sources(call, data, &sources);
    if (status == MGPT_OK)
        status = work(call, predictor, &(mgpt_dataset){.tables = sources.items, .table_count = sources.count});
    cli_release_sources(&sources);
    mgpt_predictor_destroy(predictor);
    return status;
}

/* ---- predict ---- */

static double probability_at(const mgpt_predictions *predictions, size_t classes, size_t row) {
    return predictions->probabilities[row * classes + predictions->classes[row]];
}

static json_t *predictions_as_json(mgpt_names classes, const mgpt_predictions *predictions) {
    json_t *answers = json_array(), *probabilities = classes.count ? json_array() : NULL;
    for (size_t row = 0; row < predictions->count; row++) {
        json_array_append_new(answers, classes.count ? json_string(classes.items[predictions->classes[row]])
                                                     : cli_json_real(predictions->values[row]));
        if (classes.count)
            json_array_append_new(probabilities, json_real(probability_at(predictions, classes.count, row)));
    }
    if (json_array_size(answers) == predictions->count &&
        (!classes.count || json_array_size(probabilities) == predictions->count)) {
        return json_pack("{so so*}", "predictions", answers, "probabilities", probabilities);
    }
    json_decref(probabilities);
    json_decref(answers);
    return NULL;
}

static void print_predictions(mgpt_names classes, const mgpt_predictions *predictions) {
    puts(classes.count ? "prediction,probability" : "prediction");
    for (size_t row = 0; row < predictions->count; row++) {
        if (classes.count) {
            cli_print_cell(classes.items[predictions->classes[row]], "");
            printf(",%.4f\n", probability_at(predictions, classes.count, row));
        } else {
            printf("%.10g\n", predictions->values[row]);
        }
    }
}

static mgpt_status predict(const cli_call *call, const mgpt_predictor *predictor, const mgpt_dataset *rows) {
    const mgpt_names classes = mgpt_predictor_get_info(predictor).classes;
    mgpt_predictions *predictions = NULL;
    MGPT_TRY(mgpt_predictor_predict(predictor, rows, &predictions));
    if (predictions->unseen_categories) {
        fprintf(stderr, "Cells with a category that training never saw, which count as none: %s.\n",
                cli_grouped(predictions->unseen_categories).text);
    }
    if (predictions->missing_numbers) {
        fprintf(stderr, "Numbers missing from a column that was complete in training, which count as its mean: %s.\n",
                cli_grouped(predictions->missing_numbers).text);
    }
    if (predictions->skipped_lines) {
        fprintf(stderr, "Lines among the rows that are empty, remarks or headers, and so have no prediction: %s.\n",
                cli_grouped(predictions->skipped_lines).text);
    }
    if (predictions->cut_texts) {
        fprintf(stderr, "Texts that were too long, and lost their ends: %s.\n",
                cli_grouped(predictions->cut_texts).text);
    }
    const mgpt_status status = call->json ? cli_print_json(predictions_as_json(classes, predictions)) : MGPT_OK;
    if (!call->json) print_predictions(classes, predictions);
    mgpt_free(predictions);
    return status;
}

typedef struct predict_options {
    cli_texts data;
} predict_options;

static const cli_flag flags[] = {
    {"data", "TABLE", "one or more tables, or - for standard input", CLI_FIELD(predict_options, data), .required = true,
     .is_input = true, .takes_several = true},
    {0},
};

static mgpt_status run(const cli_call *call, const void *options) {
    return with_tables(call, ((const predict_options *)options)->data, predict);
}

const cli_command cli_predict = {
    .name = "predict",
    .summary = "Give a class or a number for each row of a table",
    .usage = "MODEL --data TABLE [FLAGS]",
    .details = "MODEL comes from `minigpt train --target`. Its columns are found by name, and others are ignored.\n"
               "The result is a CSV table, with one row for each row that was read.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_PRECISION | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(predict_options),
    .run = run,
};

/* ---- eval ---- */

static mgpt_status report_classes(const cli_call *call, mgpt_names classes, const mgpt_predictor_score *score) {
    if (score->unknown_classes) {
        fprintf(stderr, "Rows of a class that training never saw, which count as wrong: %s.\n",
                cli_grouped(score->unknown_classes).text);
    }
    if (!call->json) {
        printf("accuracy %.4f over %s rows (always guessing the commonest class: %.4f)\n", score->accuracy,
               cli_grouped(score->rows).text, score->baseline_accuracy);
        printf("loss %.4f; stated probabilities are off by %.4f on average\n", score->loss, score->calibration_error);
    }
    json_t *confusions = json_array();
    for (size_t index = 0; index < MGPT_CONFUSIONS && score->confusions[index].count; index++) {
        const mgpt_confusion mistake = score->confusions[index];
        const char *actual = classes.items[mistake.actual], *predicted = classes.items[mistake.predicted];
        if (!call->json)
            printf("%s%7zu  %s taken for %s\n", index ? "" : "most confused:\n", mistake.count, actual, predicted);
        json_array_append_new(confusions, json_pack("{ss ss sI}", "actual", actual, "predicted", predicted, "count",
                                                    (json_int_t)mistake.count));
    }
    if (!call->json) json_decref(confusions);
    return !call->json ? MGPT_OK
                       : cli_print_json(json_pack("{sf sf sf sf sI so}", "accuracy", score->accuracy,
                                                  "baseline_accuracy", score->baseline_accuracy, "loss", score->loss,
                                                  "calibration_error", score->calibration_error, "rows",
                                                  (json_int_t)score->rows, "confusions", confusions));
}

static mgpt_status evaluate(const cli_call *call, const mgpt_predictor *predictor, const mgpt_dataset *rows) {
    const mgpt_names classes = mgpt_predictor_get_info(predictor).classes;
    mgpt_predictor_score score;
    MGPT_TRY(mgpt_predictor_evaluate(predictor, rows, &score));
    if (classes.count) return report_classes(call, classes, &score);
    if (call->json) {
        return cli_print_json(json_pack("{so so sI}", "rmse", cli_json_real(score.rmse), "baseline_rmse",
                                        cli_json_real(score.baseline_rmse), "rows", (json_int_t)score.rows));
    }
    printf("rmse %.5g over %s rows (always guessing the mean: %.5g)\n", score.rmse, cli_grouped(score.rows).text,
           score.baseline_rmse);
    return MGPT_OK;
}

mgpt_status cli_evaluate_predictor(const cli_call *call, cli_texts data) { return with_tables(call, data, evaluate); }

/* ---- info ---- */

static json_t *names_as_json(mgpt_names names) {
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++) json_array_append_new(list, json_string(names.items[i]));
    return list;
}

static void print_names(const char *heading, mgpt_names names) {
    for (size_t i = 0; i < names.count; i++) printf("%-12s%s\n", i ? "" : heading, names.items[i]);
}

static mgpt_status describe(const cli_call *call, const mgpt_predictor_info *info) {
    const char *task = mgpt_target_kind_names[info->task - MGPT_TARGET_CLASSES];
    const size_t parameters = mgpt_model_get_info(info->network).weights;
    if (call->json) {
        return cli_print_json(json_pack("{ss ss sI so so}", "target", info->target, "task", task, "parameters",
                                        (json_int_t)parameters, "columns", names_as_json(info->columns), "classes",
                                        names_as_json(info->classes)));
    }
    printf("target      %s (%s)\nparameters  %s\n", info->target, task, cli_grouped(parameters).text);
    print_names("columns", info->columns);
    print_names("classes", info->classes);
    return MGPT_OK;
}

mgpt_status cli_describe_predictor(const cli_call *call) {
    mgpt_predictor *predictor = NULL;
    MGPT_TRY(mgpt_predictor_load(call->context, call->operand, NULL, &predictor));
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    const mgpt_status status = describe(call, &info);
    mgpt_predictor_destroy(predictor);
    return status;
}
