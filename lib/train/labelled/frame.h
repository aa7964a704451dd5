/* A frame holds rows in memory, column by column, whether they came from tables or from arrays. */
#ifndef MINIGPT_TRAIN_LABELLED_FRAME_H
#define MINIGPT_TRAIN_LABELLED_FRAME_H

#include "core/array.h"

#include <minigpt/predictor.h>

/* With more different values than this, a column of whole numbers is taken as numbers, and not as classes. */
enum { MGI_MOST_NUMERIC_CLASSES = 20 };

typedef struct mgi_frame_column {
    char name[sizeof((mgpt_column *)0)->name];
    bool is_number;
    bool is_date;
    mgi_array numbers; /* A double for each row, NaN if it is missing; only if `is_number`. */
    mgi_array cells;   /* For each row, the offset of its text in the frame's `texts`; not for arrays of numbers. */
} mgi_frame_column;

typedef struct mgi_frame {
    mgpt_context *context;
    /* If it is set, the first rows to be read choose the columns, as these options ask. Else the owner adds them. */
    const mgpt_predictor_options *request;
    /* On a resume, the caller's options. The first table to be read shows whether they name the frame's columns. */
    const mgpt_predictor_options *repeated_request;
    bool has_target; /* Whether `target` is read. Rows that lack one are then skipped. */
    mgi_frame_column target;
    mgi_array columns; /* The inputs, as mgi_frame_column. */
    size_t rows, skipped_rows;
    size_t respelled_cells; /* As in mgpt_predictor_info. */
    size_t skipped_lines;   /* As in mgpt_predictions. */
    mgi_array texts;
} mgi_frame;

void mgi_frame_free(mgi_frame *frame);

mgpt_status mgi_frame_add_column(mgi_frame *frame, const char *name, bool is_number);
void mgi_frame_drop_column(mgi_frame *frame, size_t index);

/* Appends the rows. */
mgpt_status mgi_frame_read(mgi_frame *frame, const mgpt_dataset *rows);

/* Reads a table to its end, and gives each column's kind: numbers, dates or else text. It is in survey.c. */
mgpt_status mgi_survey_table(mgpt_context *context, mgpt_table *table, size_t target, mgpt_cell_kind *kinds);

static inline bool mgi_has_rows(const mgpt_dataset *rows) { return rows->tables || rows->numbers || rows->texts; }

static inline mgi_frame_column *mgi_frame_column_at(const mgi_frame *frame, size_t index) {
    return (mgi_frame_column *)frame->columns.items + index;
}

static inline double mgi_frame_number(const mgi_frame_column *column, size_t row) {
    return ((const double *)column->numbers.items)[row];
}

static inline const char *mgi_frame_cell(const mgi_frame *frame, const mgi_frame_column *column, size_t row) {
    return (const char *)frame->texts.items + ((const size_t *)column->cells.items)[row];
}

#endif
