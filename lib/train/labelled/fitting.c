/* Describes a predictor from its rows: the task, the columns to use, the split, and the scaling of each column. */
#include "core/sizes.h"
#include "data/document.h"
#include "train/labelled/predictor.h"

#include <math.h>
#include <minigpt/random.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MOST_CATEGORIES = 256, /* Of a column with more values, the rarest count as unseen. */
    PROSE_BYTES = 16,      /* Varied cells that are longer than this on average, and have blanks, are prose. */
    MOST_BESIDE_PROSE = 2, /* With more other columns than this, they are used and the prose is not. */
    FEWEST_TO_JUDGE = 20,  /* In fewer rows, cells may all differ by chance. */
    MOST_NGRAMS = 8192,    /* The n-grams of about a thousand words. */
    MOST_PRETRAINED_TOKENS = 512
};

static mgpt_status set_count(json_t *object, const char *key, size_t count) {
    return mgi_json_set(object, key, json_integer((json_int_t)count));
}

/* ---- The different values of a column ---- */

static mgpt_status count_distinct(const mgi_frame *frame, const mgi_frame_column *column, size_t *distinct) {
    mgi_tally *tallies = NULL;
    MGPT_TRY(mgi_count_values(frame, column, NULL, frame->rows, &tallies, distinct));
    mgpt_free(tallies);
    return MGPT_OK;
}

static mgpt_status set_names(json_t *object, const char *key, const mgi_tally *tallies, size_t count) {
    json_t *names = json_array();
    MGPT_TRY(mgi_json_set(object, key, names));
    for (size_t i = 0; i < count; i++) MGPT_TRY(mgi_json_append(names, json_string(tallies[i].name)));
    return MGPT_OK;
}

/* ---- The task and the columns ---- */

static mgpt_status choose_task(mgi_frame *frame, mgpt_target_kind task) {
    mgi_frame_column *target = &frame->target;
    size_t distinct = 0;
    MGPT_TRY(count_distinct(frame, target, &distinct));
    bool whole = true, constant = true;
    for (size_t row = 0; target->is_number && row < frame->rows; row++) {
        whole = whole && mgi_frame_number(target, row) == floor(mgi_frame_number(target, row));
        constant = constant && mgi_frame_number(target, row) == mgi_frame_number(target, 0);
    }
    MGPT_REQUIRE(whole || task != MGPT_TARGET_CLASSES, "classes that are given as `values` must be whole numbers");
    if (target->is_number ? constant : distinct == 1) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is the same in every row%s, so there is nothing to learn", target->name,
                         frame->respelled_cells ? " but for letter case or width" : "");
    }
    const bool looks_like_classes = whole && distinct <= MGI_MOST_NUMERIC_CLASSES && 2 * distinct <= frame->rows;
    if (task ? task == MGPT_TARGET_CLASSES : looks_like_classes) target->is_number = false;
    if (!target->is_number &&
        (distinct > MGPT_MAX_CLASSES || (distinct == frame->rows && distinct > FEWEST_TO_JUDGE))) {
        return MGPT_FAIL(
            MGPT_ERROR_FORMAT,
            "%s has %zu different values in %zu rows, but classes must repeat, and there may be at most %d",
            target->name, distinct, frame->rows, MGPT_MAX_CLASSES);
    }
    return MGPT_OK;
}

/* Dates and empty columns are as useless as identifiers, and count among them. */
typedef enum content { NUMBERS, CATEGORIES, PROSE, IDENTIFIERS } content;

/* A row's number says nothing of new rows. In a table that is sorted by class, it would seem to say everything. */
static bool only_counts(const mgi_frame *frame, const mgi_frame_column *column, size_t count) {
    for (size_t row = 1; row < count; row++) {
        const double rise = mgi_frame_number(column, row) - mgi_frame_number(column, row - 1);
        if (!(rise >= 1 && rise <= (double)(1 + frame->skipped_rows) && rise == floor(rise))) return false;
    }
    return count > FEWEST_TO_JUDGE;
}

/* Such as id, user_id and PassengerId, but not acid. */
static bool is_named_as_identifier(const char *name) {
    const size_t size = strlen(name);
    if (size < 2 || !mgi_spells(name + size - 2, 2, "id")) return false;
    if (size == 2) return true;
    const char before = name[size - 3];
    return strchr("_- .", before) || (name[size - 2] == 'I' && before >= 'a' && before <= 'z');
}

static mgpt_status find_content(const mgi_frame *frame, const mgi_frame_column *column, size_t count, content *found) {
    *found = column->is_date || (column->is_number && only_counts(frame, column, count)) ? IDENTIFIERS : NUMBERS;
    const bool may_identify = column->cells.count > 0 && is_named_as_identifier(column->name);
    if (*found == IDENTIFIERS || (column->is_number && !may_identify)) return MGPT_OK;
    size_t distinct = 0, bytes = 0, with_blanks = 0;
    MGPT_TRY(count_distinct(frame, column, &distinct));
    for (size_t row = 0; row < frame->rows; row++) {
        const char *cell = mgi_frame_cell(frame, column, row);
        bytes += strlen(cell);
        /* Chinese and Japanese have no blanks, but nor are they ASCII, as identifiers are. */
        while (*cell && *cell != ' ' && (unsigned char)*cell < 0xE3) cell++;
        with_blanks += *cell != '\0';
    }
    const bool varied = distinct > MOST_CATEGORIES || 2 * distinct > frame->rows;
    const bool wordy = bytes > PROSE_BYTES * frame->rows && 2 * with_blanks > frame->rows;
    const bool unique = frame->rows > FEWEST_TO_JUDGE && 10 * distinct > 9 * frame->rows;
    if (!column->is_number) *found = varied && wordy ? PROSE : CATEGORIES;
    if ((unique && *found != PROSE) || bytes == 0) *found = IDENTIFIERS;
    return MGPT_OK;
}

static mgpt_status keep_columns(mgi_frame *frame, const mgpt_predictor_options *options, size_t count,
                                content *contents, json_t *description) {
    const size_t column_count = frame->columns.count;
    /* A column that was asked for, or the only one, is used whatever it looks like. */
    const bool keeps_all = options->columns.count || !options->rows.tables || column_count == 1;
    size_t prose = 0, others = 0;
    for (size_t index = 0; index < column_count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, index);
        MGPT_TRY(find_content(frame, column, count, &contents[index]));
        if (keeps_all && contents[index] == IDENTIFIERS) contents[index] = column->is_number ? NUMBERS : CATEGORIES;
        if (column_count == 1 && !column->is_number) contents[index] = PROSE;
        prose += contents[index] == PROSE;
        others += contents[index] < PROSE;
    }
    const bool reads_text = options->training.from || (prose > 0 && (keeps_all || others <= MOST_BESIDE_PROSE));
    MGPT_REQUIRE(!options->training.from || prose > 0, "a pretrained model reads text, but no column holds any");
    MGPT_TRY(mgi_json_set(description, "reads_text", json_boolean(reads_text)));

    json_t *columns = json_array();
    MGPT_TRY(mgi_json_set(description, "columns", columns));
    json_t *unused = json_array();
    MGPT_TRY(mgi_json_set(description, "unused_columns", unused));
    for (size_t index = 0; index < column_count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, json_array_size(columns));
        if (contents[index] == IDENTIFIERS || (contents[index] == PROSE && !reads_text)) {
            MGPT_TRY(mgi_json_append(unused, json_string(column->name)));
            mgi_frame_drop_column(frame, json_array_size(columns));
            continue;
        }
        MGPT_TRY(mgi_json_append(columns, json_pack("{ss sb sb}", "name", column->name, "number", column->is_number,
                                                    "prose", contents[index] == PROSE)));
    }
    if (frame->columns.count > 0) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "there is no column to predict %s from, other than identifiers and dates; name the columns to use",
                     frame->target.name);
}

static size_t max_tokens_of(const mgpt_language_model *from) {
    if (!from) return MOST_NGRAMS;
    const mgpt_language_model_info info = mgpt_language_model_get_info(from);
    const size_t stated = info.description.sentence.max_tokens;
    return size_min(info.context, stated ? stated : MOST_PRETRAINED_TOKENS);
}

mgpt_status mgi_choose_inputs(mgi_frame *frame, size_t count, const mgpt_predictor_options *options,
                              json_t *description) {
    const bool joins = !options->exact_spelling;
    MGPT_TRY(mgi_json_set(description, "joins_spellings", json_boolean(joins)));
    if (joins) MGPT_TRY(mgi_respell(frame, &frame->target, (mgpt_names){0}));
    MGPT_TRY(choose_task(frame, options->task));
    MGPT_TRY(mgi_json_set_text(description, "target", frame->target.name));
    MGPT_TRY(set_count(description, "max_tokens", max_tokens_of(options->training.from)));
    content *contents = mgpt_allocate(frame->context, frame->columns.count + 1, sizeof *contents);
    if (!contents) return MGPT_ERROR_MEMORY;
    const mgpt_status status = keep_columns(frame, options, count, contents, description);
    mgpt_free(contents);
    MGPT_TRY(status);
    const bool reads_text = json_is_true(json_object_get(description, "reads_text"));
    for (size_t index = 0; joins && !reads_text && index < frame->columns.count; index++)
        MGPT_TRY(mgi_respell(frame, mgi_frame_column_at(frame, index), (mgpt_names){0}));
    return set_count(description, "respelled_cells", frame->respelled_cells);
}

/* ---- The split ---- */

typedef struct hashed_row {
    uint64_t label, inputs; /* Hashes of its class, which is 0 for a number, and of its inputs. */
    size_t row;
} hashed_row;

static uint64_t hash_cell(const mgi_frame *frame, const mgi_frame_column *column, size_t row, uint64_t seed) {
    if (column->is_number) {
        const double number = mgi_frame_number(column, row);
        return isnan(number) ? mgpt_random(seed, 0) : XXH3_64bits_withSeed(&number, sizeof number, seed);
    }
    const char *cell = mgi_frame_cell(frame, column, row);
    return XXH3_64bits_withSeed(cell, strlen(cell), seed);
}

static int compare_rows(const void *a, const void *b) {
    const hashed_row *left = a, *right = b;
    if (left->label != right->label) return left->label < right->label ? -1 : 1;
    if (left->inputs != right->inputs) return left->inputs < right->inputs ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

mgpt_status mgi_split_rows(const mgi_frame *frame, size_t count, double share, uint64_t seed, mgi_row_split *split) {
    *split =
        (mgi_row_split){.rows = mgpt_allocate(frame->context, frame->rows, sizeof *split->rows), .identity = count};
    hashed_row *hashed = split->rows ? mgpt_allocate(frame->context, frame->rows, sizeof *hashed) : NULL;
    if (!hashed) return MGPT_ERROR_MEMORY;
    for (size_t row = 0; row < frame->rows; row++) {
        hashed[row] = (hashed_row){frame->target.is_number ? 0 : hash_cell(frame, &frame->target, row, 0), seed, row};
        for (size_t index = 0; index < frame->columns.count; index++) {
            hashed[row].inputs = hash_cell(frame, mgi_frame_column_at(frame, index), row, hashed[row].inputs);
        }
        split->identity = hash_cell(frame, &frame->target, row, mgpt_random(split->identity, hashed[row].inputs));
        split->rows[row] = row;
    }
    qsort(hashed, count, sizeof *hashed, compare_rows);

    /* The rows are now in groups of equal ones, class by class, in a seeded order. A group is held out whenever the
     * running share has room for it, unless it is the last of its class: every class must train. */
    size_t held_out = 0;
    for (size_t group = 0, end = 1; end <= count; end++) {
        const bool same_class = end < count && hashed[end].label == hashed[group].label;
        if (same_class && hashed[end].inputs == hashed[group].inputs) continue;
        const bool validates = same_class && (double)(held_out + end - group) <= share * (double)end + 0.5;
        for (; group < end; group++)
            split->rows[validates ? count - ++held_out : split->training++] = hashed[group].row;
    }
    mgpt_free(hashed);
    return MGPT_OK;
}

/* ---- Scaling, categories and classes ---- */

/* A number that never changed in training has weights that never learned. This scale makes any value of it 0. */
static const double silencing_scale = 1e300;

static mgpt_status fit_number(const mgi_frame_column *column, const mgi_row_split *split, double constant_scale,
                              json_t *object) {
    double count = 0, mean = 0, squares = 0; /* Welford's running sums. */
    for (size_t index = 0; index < split->training; index++) {
        const double number = mgi_frame_number(column, split->rows[index]), difference = number - mean;
        if (isnan(number)) continue;
        count++;
        mean += difference / count;
        squares += difference * (number - mean);
    }
    if (!isfinite(squares))
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "the numbers in %s are too large to scale", column->name);
    MGPT_TRY(mgi_json_set(object, "mean", json_real(mean)));
    MGPT_TRY(mgi_json_set(object, "scale", json_real(squares > 0 ? sqrt(squares / count) : constant_scale)));
    return mgi_json_set(object, "marks_missing", json_boolean(count < (double)split->training));
}

static mgpt_status fit_categories(const mgi_frame *frame, const mgi_frame_column *column, const mgi_row_split *split,
                                  json_t *object) {
    mgi_tally *tallies = NULL;
    size_t distinct = 0;
    MGPT_TRY(mgi_count_values(frame, column, split->rows, split->training, &tallies, &distinct));
    qsort(tallies, distinct, sizeof *tallies, mgi_compare_by_count);
    distinct = size_min(distinct, MOST_CATEGORIES);
    qsort(tallies, distinct, sizeof *tallies, mgi_compare_names);
    const mgpt_status status = set_names(object, "categories", tallies, distinct);
    mgpt_free(tallies);
    return status;
}

/* A class that only the given validation rows have is listed too, so that they can be scored. */
static mgpt_status fit_classes(const mgi_frame *frame, json_t *description) {
    mgi_tally *tallies = NULL;
    size_t distinct = 0, commonest = 0;
    MGPT_TRY(mgi_count_values(frame, &frame->target, NULL, frame->rows, &tallies, &distinct));
    for (size_t i = 0; i < distinct; i++) commonest = tallies[i].count > tallies[commonest].count ? i : commonest;
    const mgpt_status status = set_names(description, "classes", tallies, distinct);
    mgpt_free(tallies);
    return status == MGPT_OK ? set_count(description, "commonest_class", commonest) : status;
}

mgpt_status mgi_fit_description(const mgi_frame *frame, const mgi_row_split *split, json_t *description) {
    const bool reads_text = json_is_true(json_object_get(description, "reads_text"));
    for (size_t index = 0; index < frame->columns.count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, index);
        json_t *object = json_array_get(json_object_get(description, "columns"), index);
        if (column->is_number) MGPT_TRY(fit_number(column, split, silencing_scale, object));
        if (!column->is_number && !reads_text) MGPT_TRY(fit_categories(frame, column, split, object));
    }
    MGPT_TRY(frame->target.is_number ? fit_number(&frame->target, split, 1, description)
                                     : fit_classes(frame, description));
    MGPT_TRY(set_count(description, "training_rows", split->training));
    MGPT_TRY(set_count(description, "validation_rows", frame->rows - split->training));
    return set_count(description, "skipped_rows", frame->skipped_rows);
}
