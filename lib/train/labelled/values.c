/* The different values of a column, and their spellings. */
#include "train/labelled/predictor.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>

mgpt_status mgi_count_values(const mgi_frame *frame, const mgi_frame_column *column, const size_t *rows, size_t count,
                             mgi_tally **tallies, size_t *distinct) {
    mgi_tally *all = *tallies = mgpt_allocate(frame->context, count, sizeof *all);
    if (!all) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) all[i] = (mgi_tally){mgi_frame_cell(frame, column, rows ? rows[i] : i), 1};
    qsort(all, count, sizeof *all, mgi_compare_names);
    *distinct = 1;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(all[i].name, all[*distinct - 1].name) == 0) {
            all[*distinct - 1].count++;
        } else {
            all[(*distinct)++] = all[i];
        }
    }
    return MGPT_OK;
}

int mgi_compare_by_count(const void *a, const void *b) {
    const mgi_tally *left = a, *right = b;
    return left->count != right->count ? (left->count < right->count ? 1 : -1) : mgi_compare_names(a, b);
}

/* ---- Spellings ---- */

typedef struct spelling {
    mgi_tally tally;   /* It comes first, so that mgi_compare_names sorts spellings. */
    uint64_t value;    /* A hash that all the spellings of one value share. */
    const char *usual; /* The spelling that stands for that value. */
} spelling;

/* Folding turns full-width letters and no-break spaces into plain ones, and drops characters that are invisible. */
static mgpt_status hash_value(const char *name, uint64_t *value) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)name);
    if (!folded) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for normalising a text");
    const char *start = folded + strspn(folded, " ");
    size_t size = strlen(start);
    while (size > 0 && start[size - 1] == ' ') size--;
    *value = XXH3_64bits(start, size);
    free(folded);
    return MGPT_OK;
}

static int compare_spellings(const void *a, const void *b) {
    const spelling *left = a, *right = b;
    return left->value != right->value ? (left->value < right->value ? -1 : 1) : mgi_compare_by_count(a, b);
}

/* Leaves the spellings sorted by name. */
static mgpt_status choose_usual(spelling *spellings, size_t count) {
    for (size_t i = 0; i < count; i++) MGPT_TRY(hash_value(spellings[i].tally.name, &spellings[i].value));
    qsort(spellings, count, sizeof *spellings, compare_spellings);
    for (size_t i = 0; i < count; i++) {
        const bool same_value = i > 0 && spellings[i].value == spellings[i - 1].value;
        spellings[i].usual = same_value ? spellings[i - 1].usual : spellings[i].tally.name;
    }
    qsort(spellings, count, sizeof *spellings, mgi_compare_names);
    return MGPT_OK;
}

/* Lists the column's spellings, and the known ones as commoner than any. Free the list. */
static mgpt_status list_spellings(mgi_frame *frame, const mgi_frame_column *column, mgpt_names known,
                                  spelling **spellings, size_t *count) {
    /* A cell is an offset into the frame's texts, so the known names must be among them. */
    size_t offset = frame->texts.count;
    for (size_t i = 0; i < known.count; i++)
        MGPT_TRY(mgi_array_append(frame->context, &frame->texts, known.items[i], strlen(known.items[i]) + 1, 1));
    mgi_tally *tallies = NULL;
    size_t distinct = 0;
    MGPT_TRY(mgi_count_values(frame, column, NULL, frame->rows, &tallies, &distinct));
    spelling *list = *spellings = mgpt_allocate(frame->context, known.count + distinct, sizeof *list);
    *count = known.count + distinct;
    for (size_t i = 0; list && i < distinct; i++) list[i].tally = tallies[i];
    for (size_t i = 0; list && i < known.count; offset += strlen(known.items[i++]) + 1)
        list[distinct + i].tally = (mgi_tally){(const char *)frame->texts.items + offset, SIZE_MAX};
    mgpt_free(tallies);
    return list ? MGPT_OK : MGPT_ERROR_MEMORY;
}

static bool is_all_known(const mgi_frame *frame, const mgi_frame_column *column, mgpt_names known) {
    for (size_t row = 0; row < frame->rows; row++) {
        if (mgi_find_name(known, mgi_frame_cell(frame, column, row)) == known.count) return false;
    }
    return true;
}

mgpt_status mgi_respell(mgi_frame *frame, mgi_frame_column *column, mgpt_names known) {
    if (column->is_number || is_all_known(frame, column, known)) return MGPT_OK;
    spelling *spellings = NULL;
    size_t count = 0;
    MGPT_TRY(list_spellings(frame, column, known, &spellings, &count));
    const mgpt_status status = choose_usual(spellings, count);
    for (size_t row = 0; status == MGPT_OK && row < frame->rows; row++) {
        const char *cell = mgi_frame_cell(frame, column, row);
        const spelling *found = bsearch(&cell, spellings, count, sizeof *spellings, mgi_compare_names);
        frame->respelled_cells += strcmp(cell, found->usual) != 0;
        ((size_t *)column->cells.items)[row] = (size_t)(found->usual - (const char *)frame->texts.items);
    }
    mgpt_free(spellings);
    return status;
}

mgpt_status mgi_respell_as_known(const mgpt_predictor *predictor, mgi_frame *frame) {
    if (!predictor->joins_spellings) return MGPT_OK;
    for (size_t index = 0; !predictor->info.reads_text && index < frame->columns.count; index++)
        MGPT_TRY(mgi_respell(frame, mgi_frame_column_at(frame, index), predictor->features[index].categories));
    return frame->has_target ? mgi_respell(frame, &frame->target, predictor->info.classes) : MGPT_OK;
}
