/* Turns rows into what a predictor's network takes: scaled numbers, or the ids of a text. */
#include "core/sizes.h"
#include "models/text_runner.h"
#include "train/labelled/predictor.h"

#include <math.h>
#include <minigpt/random.h>
#include <minigpt/trainer.h>
#include <string.h>

/* A class and a number have one size, so one array can hold either kind of target. */
enum { VALUE_SIZE = sizeof(float) };
_Static_assert(VALUE_SIZE == sizeof(int32_t), "a float has the size of an id");

/* A number that is further than this many deviations from the mean is taken as this far, so that it fits a float. */
static const double farthest = 1e6;

void mgi_inputs_free(mgi_inputs *inputs) {
    mgpt_free(inputs->values.items);
    mgpt_free(inputs->lengths.items);
    mgi_texts_clear(&inputs->texts);
    mgpt_free(inputs->targets.items);
    *inputs = (mgi_inputs){0};
}

void mgi_inputs_clear(mgi_inputs *inputs) {
    inputs->count = inputs->values.count = inputs->lengths.count = inputs->targets.count = 0;
    mgi_texts_clear(&inputs->texts);
}

/* Notes that the ids from `start` on are a text. */
static mgpt_status end_text(mgpt_context *context, size_t start, mgi_texts *texts) {
    texts->longest = size_max(texts->longest, texts->ids.count - start);
    return mgi_array_append(context, &texts->ends, &texts->ids.count, 1, sizeof texts->ids.count);
}

/* ---- Encoding ---- */

static float scaled(double number, double mean, double scale) {
    return (float)fmin(fmax((number - mean) / scale, -farthest), farthest);
}

static mgpt_status encode_features(const mgpt_predictor *predictor, const mgi_frame *frame, size_t row,
                                   mgi_inputs *inputs) {
    MGPT_TRY(mgi_array_reserve(predictor->context, &inputs->values, inputs->values.count + inputs->width, VALUE_SIZE));
    float *input = memset((float *)inputs->values.items + inputs->values.count, 0, inputs->width * VALUE_SIZE);
    inputs->values.count += inputs->width;
    for (size_t index = 0; index < frame->columns.count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, index);
        const mgi_feature *feature = &predictor->features[index];
        if (feature->is_number) {
            const double number = mgi_frame_number(column, row);
            *input++ = isnan(number) ? 0 : scaled(number, feature->mean, feature->scale);
            if (feature->marks_missing) *input++ = isnan(number) ? 1.0F : 0.0F;
            inputs->missing_numbers += isnan(number) && !feature->marks_missing;
            continue;
        }
        const size_t category = mgi_find_name(feature->categories, mgi_frame_cell(frame, column, row));
        if (category < feature->categories.count) input[category] = 1;
        inputs->unseen_categories += category == feature->categories.count;
        input += feature->categories.count;
    }
    return MGPT_OK;
}

static mgpt_status append_string(mgpt_context *context, mgi_array *text, const char *string) {
    return mgi_array_append(context, text, string, strlen(string), 1);
}

/* A row's text has a line for each column: prose as it stands, and any other cell after its column's name. */
static mgpt_status join_cells(const mgpt_predictor *predictor, const mgi_frame *frame, size_t row, mgi_array *text) {
    mgpt_context *context = predictor->context;
    text->count = 0;
    for (size_t index = 0; index < frame->columns.count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, index);
        MGPT_REQUIRE(column->cells.count > row, "this predictor reads text; give it `texts` or a table");
        if (index > 0) MGPT_TRY(append_string(context, text, "\n"));
        if (!predictor->features[index].is_prose) {
            MGPT_TRY(append_string(context, text, column->name));
            MGPT_TRY(append_string(context, text, ": "));
        }
        MGPT_TRY(append_string(context, text, mgi_frame_cell(frame, column, row)));
    }
    return mgi_array_append(context, text, "", 1, 1);
}

static mgpt_status encode_text(const mgpt_predictor *predictor, const char *text, mgi_texts *texts) {
    if (predictor->tokenizer) {
        mgpt_tokenizer_info info;
        mgpt_tokenizer_get_info(predictor->tokenizer, &info);
        const mgi_text_encoding encoding = {predictor->tokenizer, predictor->max_tokens,
                                            info.end_of_text == MGPT_NO_TOKEN ? 0 : info.end_of_text};
        return mgi_texts_add(predictor->context, texts, encoding, text, strlen(text));
    }
    const size_t start = texts->ids.count, buckets = mgpt_model_get_info(predictor->network).input.symbols;
    bool cut = false;
    MGPT_TRY(mgi_append_ngrams(predictor->context, text, buckets, predictor->max_tokens, &texts->ids, &cut));
    texts->cut += cut;
    return end_text(predictor->context, start, texts);
}

static mgpt_status encode_target(const mgpt_predictor *predictor, const mgi_frame *frame, size_t row,
                                 mgi_inputs *inputs) {
    if (predictor->info.task == MGPT_TARGET_NUMBER) {
        const float value =
            scaled(mgi_frame_number(&frame->target, row), predictor->target_mean, predictor->target_scale);
        return mgi_array_append(predictor->context, &inputs->targets, &value, 1, VALUE_SIZE);
    }
    const size_t index = mgi_find_name(predictor->info.classes, mgi_frame_cell(frame, &frame->target, row));
    const int32_t id = index < predictor->info.classes.count ? (int32_t)index : MGPT_UNSCORED;
    return mgi_array_append(predictor->context, &inputs->targets, &id, 1, VALUE_SIZE);
}

mgpt_status mgi_inputs_encode(const mgpt_predictor *predictor, const mgi_frame *frame, const size_t *rows, size_t count,
                              mgi_inputs *inputs) {
    inputs->width = predictor->info.reads_text ? 0 : predictor->width;
    mgi_array text = {0};
    mgpt_status status = MGPT_OK;
    for (size_t index = 0; status == MGPT_OK && index < count; index++, inputs->count++) {
        const size_t row = rows ? rows[index] : index;
        status =
            inputs->width ? encode_features(predictor, frame, row, inputs) : join_cells(predictor, frame, row, &text);
        if (status == MGPT_OK && !inputs->width) status = encode_text(predictor, text.items, &inputs->texts);
        if (status == MGPT_OK && frame->has_target) status = encode_target(predictor, frame, row, inputs);
    }
    mgpt_free(text.items);
    return status;
}

/* ---- Batches ---- */

mgpt_status mgi_inputs_copy_row(mgpt_context *context, const mgi_inputs *from, size_t row, double dropout, uint64_t key,
                                mgi_inputs *inputs) {
    inputs->width = from->width;
    inputs->count++;
    MGPT_TRY(mgi_array_append(context, &inputs->targets, (const int32_t *)from->targets.items + row, 1, VALUE_SIZE));
    if (from->width) {
        const float *values = (const float *)from->values.items + row * from->width;
        return mgi_array_append(context, &inputs->values, values, from->width, VALUE_SIZE);
    }
    const size_t length = mgi_text_length(&from->texts, row), end = ((const size_t *)from->texts.ends.items)[row];
    const int32_t *ids = (const int32_t *)from->texts.ids.items + (end - length);
    mgi_array *copies = &inputs->texts.ids;
    MGPT_TRY(mgi_array_reserve(context, copies, copies->count + length, sizeof *ids));
    size_t kept = 0;
    for (size_t at = 0; at < length; at++) {
        if (at == 0 || mgpt_random_uniform(key, at) >= dropout)
            ((int32_t *)copies->items)[copies->count + kept++] = ids[at];
    }
    copies->count += kept;
    MGPT_TRY(mgi_array_append(context, &inputs->lengths, &kept, 1, sizeof kept));
    return end_text(context, copies->count - kept, &inputs->texts);
}

mgpt_batch mgi_inputs_batch(const mgi_inputs *inputs) {
    return (mgpt_batch){.inputs = inputs->width ? inputs->values.items : inputs->texts.ids.items,
                        .targets = inputs->targets.items,
                        .sequences = inputs->count,
                        .lengths = inputs->width ? NULL : inputs->lengths.items};
}

static mgpt_status run_on_texts(const mgpt_model *network, const mgi_texts *texts, float *outputs) {
    mgi_text_runner *runner = NULL;
    MGPT_TRY(mgi_text_runner_create(network, &runner));
    const mgpt_status status = mgi_text_runner_predict(runner, texts, outputs);
    mgi_text_runner_destroy(runner);
    return status;
}

/* A trainer shares the rows among the threads. One that only evaluates changes nothing, and uses no loss here. */
static mgpt_status run_on_values(const mgpt_model *network, const mgi_inputs *inputs, float *outputs) {
    const mgpt_trainer_options options = {.loss = MGPT_MSE, .sequences = inputs->count, .evaluate_only = true};
    mgpt_trainer *trainer = NULL;
    MGPT_TRY(mgpt_trainer_create((mgpt_model *)network, &options, &trainer));
    const mgpt_batch batch = {.inputs = inputs->values.items, .sequences = inputs->count};
    const mgpt_status status = mgpt_trainer_predict(trainer, &batch, outputs);
    mgpt_trainer_destroy(trainer);
    return status;
}

mgpt_status mgi_inputs_run(const mgpt_model *network, const mgi_inputs *inputs, float **outputs) {
    const mgpt_model_info info = mgpt_model_get_info(network);
    *outputs = mgpt_allocate(info.context, inputs->count, info.output.width * sizeof **outputs);
    if (!*outputs) return MGPT_ERROR_MEMORY;
    return inputs->width ? run_on_values(network, inputs, *outputs) : run_on_texts(network, &inputs->texts, *outputs);
}
