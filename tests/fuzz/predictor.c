/* Takes the input as a table: trains a predictor of its column y for one step, and checks what the predictor promises.
 */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const mgpt_predictor *predictor, const mgpt_dataset *rows) {
    const size_t classes = mgpt_predictor_get_info(predictor).classes.count;
    mgpt_predictions *predictions = NULL;
    mgpt_predictor_score score;
    if (mgpt_predictor_evaluate(predictor, rows, &score) == MGPT_OK && score.unknown_classes > 0) abort();
    if (mgpt_predictor_predict(predictor, rows, &predictions) != MGPT_OK) return;
    for (size_t row = 0; row < predictions->count; row++) {
        double sum = 0;
        for (size_t i = 0; i < classes; i++) sum += predictions->probabilities[row * classes + i];
        if (classes ? !(fabs(sum - 1) < 1e-3) || predictions->classes[row] >= classes : isnan(predictions->values[row]))
            abort();
    }
    mgpt_free(predictions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 256 << 20}, &context) != MGPT_OK)
        abort();
    const mgpt_source table = {.text = size ? (const char *)data : "", .size = size};
    const mgpt_predictor_options options = {
        .rows.tables = &table,
        .target = "y",
        .training.settings = {.model.mlp = {.width = 2, .hidden = 2}, .validation_share = 0.3, .steps = 1}};
    mgpt_predictor *predictor = NULL;
    if (mgpt_predictor_train(context, &options, &predictor, NULL) == MGPT_OK) check(predictor, &options.rows);
    mgpt_predictor_destroy(predictor);
    mgpt_context_destroy(context);
    return 0;
}
