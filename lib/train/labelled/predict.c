/* Using a predictor: its answers for rows, and how good they are. */
#include "train/labelled/predictor.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { CONFIDENCE_BINS = 10 };

/* One block holds the struct, a class or a value for each row, and the probabilities. */
static mgpt_status make_predictions(const mgpt_predictor *predictor, const mgi_inputs *inputs, const float *outputs,
                                    mgpt_predictions **predictions) {
    const size_t rows = inputs->count, classes = predictor->info.classes.count;
    const size_t row_bytes = sizeof(double) + classes * sizeof(float),
                 header = sizeof(mgpt_predictions) / sizeof(double) + 1;
    mgpt_predictions *made = mgpt_allocate(predictor->context, header + rows, row_bytes);
    if (!made) return MGPT_ERROR_MEMORY;
    double *values = (double *)made + header;
    size_t *likeliest = (size_t *)values;
    float *probabilities = (float *)(values + rows);
    for (size_t row = 0; row < rows; row++) {
        if (classes) {
            likeliest[row] = mgi_calibrated_softmax(outputs + row * classes, classes, predictor->temperature,
                                                    probabilities + row * classes);
        } else {
            values[row] = predictor->target_mean + predictor->target_scale * outputs[row];
        }
    }
    *made = (mgpt_predictions){.count = rows,
                               .classes = classes ? likeliest : NULL,
                               .probabilities = classes ? probabilities : NULL,
                               .values = classes ? NULL : values,
                               .unseen_categories = inputs->unseen_categories,
                               .missing_numbers = inputs->missing_numbers,
                               .cut_texts = inputs->texts.cut};
    *predictions = made;
    return MGPT_OK;
}

/* Free the frame afterwards, after a failure too. */
static mgpt_status read_and_predict(const mgpt_predictor *predictor, const mgpt_dataset *rows, bool with_target,
                                    mgi_frame *frame, mgpt_predictions **predictions) {
    MGPT_TRY(mgi_predictor_open_frame(predictor, with_target, frame));
    MGPT_TRY(mgi_frame_read(frame, rows));
    if (frame->rows == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "no row has a value for %s", frame->target.name);
    MGPT_TRY(mgi_respell_as_known(predictor, frame));
    mgi_inputs inputs = {0};
    float *outputs = NULL;
    mgpt_status status = mgi_inputs_encode(predictor, frame, NULL, frame->rows, &inputs);
    if (status == MGPT_OK) status = mgi_inputs_run(predictor->network, &inputs, &outputs);
    if (status == MGPT_OK) status = make_predictions(predictor, &inputs, outputs, predictions);
    if (status == MGPT_OK) (*predictions)->skipped_lines = frame->skipped_lines;
    mgpt_free(outputs);
    mgi_inputs_free(&inputs);
    return status;
}

mgpt_status mgpt_predictor_predict(const mgpt_predictor *predictor, const mgpt_dataset *rows,
                                   mgpt_predictions **predictions) {
    MGPT_REQUIRE(predictor && predictions, "predictor or predictions is NULL");
    mgi_frame frame = {0};
    const mgpt_status status = read_and_predict(predictor, rows, false, &frame, predictions);
    mgi_frame_free(&frame);
    return status;
}

/* ---- Scores ---- */

static void score_numbers(const mgpt_predictor *predictor, const mgi_frame *frame, const mgpt_predictions *predictions,
                          mgpt_predictor_score *score) {
    double errors = 0, baseline_errors = 0;
    for (size_t row = 0; row < frame->rows; row++) {
        errors += pow(predictions->values[row] - mgi_frame_number(&frame->target, row), 2);
        baseline_errors += pow(predictor->target_mean - mgi_frame_number(&frame->target, row), 2);
    }
    score->rmse = sqrt(errors / (double)frame->rows);
    score->baseline_rmse = sqrt(baseline_errors / (double)frame->rows);
}

static int compare_mistakes(const void *a, const void *b) {
    const mgpt_confusion *left = a, *right = b;
    if (left->count != right->count) return left->count < right->count ? 1 : -1;
    if (left->actual != right->actual) return left->actual < right->actual ? -1 : 1;
    return (left->predicted > right->predicted) - (left->predicted < right->predicted);
}

/* Each of the mistakes has a count of 1. Equal ones are merged, and the commonest go into the score. */
static void rank_mistakes(mgpt_confusion *mistakes, size_t count, mgpt_predictor_score *score) {
    qsort(mistakes, count, sizeof *mistakes, compare_mistakes);
    size_t kinds = 0;
    for (size_t index = 0; index < count; index++) {
        const mgpt_confusion next = mistakes[index];
        if (kinds && mistakes[kinds - 1].actual == next.actual && mistakes[kinds - 1].predicted == next.predicted) {
            mistakes[kinds - 1].count++;
        } else {
            mistakes[kinds++] = next;
        }
    }
    qsort(mistakes, kinds, sizeof *mistakes, compare_mistakes);
    for (size_t index = 0; index < kinds && index < MGPT_CONFUSIONS; index++)
        score->confusions[index] = mistakes[index];
}

static mgpt_status score_classes(const mgpt_predictor *predictor, const mgi_frame *frame,
                                 const mgpt_predictions *predictions, mgpt_predictor_score *score) {
    const mgpt_names classes = predictor->info.classes;
    mgpt_confusion *mistakes = mgpt_allocate(predictor->context, frame->rows, sizeof *mistakes);
    if (!mistakes) return MGPT_ERROR_MEMORY;
    double gaps[CONFIDENCE_BINS] = {0}, loss = 0; /* A bin's gap is its stated probabilities less its right answers. */
    size_t right = 0, baseline_right = 0, mistake_count = 0;
    for (size_t row = 0; row < frame->rows; row++) {
        const size_t actual = mgi_find_name(classes, mgi_frame_cell(frame, &frame->target, row));
        const size_t predicted = predictions->classes[row];
        const float *probabilities = predictions->probabilities + row * classes.count;
        const double stated = probabilities[predicted];
        gaps[(size_t)fmin(stated * CONFIDENCE_BINS, CONFIDENCE_BINS - 1)] += stated - (actual == predicted);
        right += actual == predicted;
        baseline_right += actual == predictor->commonest_class;
        score->unknown_classes += actual == classes.count;
        if (actual == classes.count) continue;
        loss -= log((double)fmaxf(probabilities[actual], FLT_MIN));
        if (actual != predicted) mistakes[mistake_count++] = (mgpt_confusion){actual, predicted, 1};
    }
    rank_mistakes(mistakes, mistake_count, score);
    mgpt_free(mistakes);
    if (score->unknown_classes == frame->rows) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "no value of %s is a class that the model knows, such as \"%s\"",
                         frame->target.name, classes.items[0]);
    }
    const double rows = (double)frame->rows;
    score->accuracy = (double)right / rows;
    score->baseline_accuracy = (double)baseline_right / rows;
    score->loss = loss / (rows - (double)score->unknown_classes);
    score->calibration_error = 0;
    for (size_t bin = 0; bin < CONFIDENCE_BINS; bin++) score->calibration_error += fabs(gaps[bin]) / rows;
    return MGPT_OK;
}

mgpt_status mgpt_predictor_evaluate(const mgpt_predictor *predictor, const mgpt_dataset *rows,
                                    mgpt_predictor_score *score) {
    MGPT_REQUIRE(predictor && score, "predictor or score is NULL");
    mgi_frame frame = {0};
    mgpt_predictions *predictions = NULL;
    mgpt_status status = read_and_predict(predictor, rows, true, &frame, &predictions);
    mgpt_predictor_score result = {.rows = frame.rows,
                                   .accuracy = NAN,
                                   .baseline_accuracy = NAN,
                                   .loss = NAN,
                                   .calibration_error = NAN,
                                   .rmse = NAN,
                                   .baseline_rmse = NAN};
    if (status == MGPT_OK && predictions->values) score_numbers(predictor, &frame, predictions, &result);
    if (status == MGPT_OK && predictions->classes) status = score_classes(predictor, &frame, predictions, &result);
    if (status == MGPT_OK) *score = result;
    mgpt_free(predictions);
    mgi_frame_free(&frame);
    return status;
}
