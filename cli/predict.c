/* minigpt predict */
#include "predict.h"

#include "commands.h"
#include "csv_cells.h"
#include "output.h"
#include "phrases.h"
#include "sources.h"

mgpt_status cli_with_tables(const cli_call *call, cli_texts data, cli_table_work work) {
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
    return cli_with_tables(call, ((const predict_options *)options)->data, predict);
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
