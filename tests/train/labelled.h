/* What the tests of the job on labelled rows share. */
#ifndef MINIGPT_TESTS_LABELLED_H
#define MINIGPT_TESTS_LABELLED_H

#include "support/texts.h"

static inline mgpt_predictor *learned(const mgpt_predictor_options *options, mgpt_training_report *report) {
    mgpt_predictor *predictor = NULL;
    assert_ok(mgpt_predictor_train(context, options, &predictor, report));
    return predictor;
}

static inline mgpt_predictor_score score_of(const mgpt_predictor *predictor, const mgpt_dataset *rows) {
    mgpt_predictor_score score;
    assert_ok(mgpt_predictor_evaluate(predictor, rows, &score));
    return score;
}

/* Few steps of a small network, which the rules in these tests do not outgrow. */
static inline mgpt_predictor_options brief(mgpt_dataset rows) {
    return (mgpt_predictor_options){
        .rows = rows, .target = "y", .training.settings = {.model.mlp = {.hidden = 16, .width = 8}, .steps = 200}};
}

#endif
