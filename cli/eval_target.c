#include "eval_target.h"

#include "output.h"
#include "predict.h"

static size_t count_confusions(const mgpt_predictor_score *score) {
    size_t count = 0;
    while (count < MGPT_CONFUSIONS && score->confusions[count].count) count++;
    return count;
}

static json_t *classes_as_json(mgpt_names classes, const mgpt_predictor_score *score) {
    json_t *confusions = json_array();
    for (size_t i = 0; i < count_confusions(score); i++) {
        const mgpt_confusion mistake = score->confusions[i];
        json_array_append_new(confusions,
                              json_pack("{ss ss sI}", "actual", classes.items[mistake.actual], "predicted",
                                        classes.items[mistake.predicted], "count", (json_int_t)mistake.count));
    }
    return json_pack("{sf sf sf sf sI so}", "accuracy", score->accuracy, "baseline_accuracy", score->baseline_accuracy,
                     "loss", score->loss, "calibration_error", score->calibration_error, "rows",
                     (json_int_t)score->rows, "confusions", confusions);
}

static mgpt_status report_classes(const cli_call *call, mgpt_names classes, const mgpt_predictor_score *score) {
    if (score->unknown_classes) {
        fprintf(stderr, "Rows of a class that training never saw, which count as wrong: %s.\n",
                cli_grouped(score->unknown_classes).text);
    }
    if (call->json) return cli_print_json(classes_as_json(classes, score));
    printf("accuracy %.4f over %s rows (always guessing the commonest class: %.4f)\n", score->accuracy,
           cli_grouped(score->rows).text, score->baseline_accuracy);
    printf("loss %.4f; stated probabilities are off by %.4f on average\n", score->loss, score->calibration_error);
    for (size_t i = 0; i < count_confusions(score); i++) {
        const mgpt_confusion mistake = score->confusions[i];
        printf("%s%7zu  %s taken for %s\n", i ? "" : "most confused:\n", mistake.count, classes.items[mistake.actual],
               classes.items[mistake.predicted]);
    }
    return MGPT_OK;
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

mgpt_status cli_evaluate_predictor(const cli_call *call, cli_texts data) {
    MGPT_REQUIRE(!cli_given(call, "quantize"),
                 "--quantize is only for language models here; export this one with it, and evaluate that file");
    const char *idle = cli_first_given(call, (const char *[]){"format", "literal", "exact", "context", NULL});
    MGPT_REQUIRE(!idle, "--%s is for a language model, and this one was trained with --target; leave the flag out",
                 idle);
    return cli_with_tables(call, data, evaluate);
}
