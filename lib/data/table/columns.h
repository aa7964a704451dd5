/* What each column of a table is for: a channel, a part of the row's label, or neither. */
#ifndef MINIGPT_DATA_TABLE_COLUMNS_H
#define MINIGPT_DATA_TABLE_COLUMNS_H

#include "data/table/trend.h"

enum { MGI_LABEL_PARTS = 6 };

typedef enum mgi_label_kind {
    MGI_NO_LABEL,
    MGI_TEXT_LABEL,
    MGI_NUMBER_LABEL,
    MGI_DATE_LABEL,    /* A date, a time, or a column of each. */
    MGI_CALENDAR_LABEL /* Columns for the year, the month and so on. */
} mgi_label_kind;

typedef struct mgi_table_layout {
    mgpt_column *columns;
    size_t width;
    size_t *channels; /* The index of each channel's column. */
    size_t channel_count;
    mgi_label_kind label_kind;
    size_t label_parts[MGI_LABEL_PARTS], label_part_count;
    char period; /* 'Q' or 'W' if a calendar label's second part counts quarters or weeks, and otherwise 0. */
    size_t by;   /* The column that names each row's series, or SIZE_MAX. */
    const char *label_name;
    mgi_trend counter; /* That of the label, or of its year, if it is a number; otherwise zeros. */
} mgi_table_layout;

/* Follows the sample's options. The layout starts as zeros, and is released even after a failure. */
mgpt_status mgi_lay_out(mgpt_context *context, const mgi_table_sample *sample, const char *table_name,
                        mgi_table_layout *layout);
void mgi_release_layout(mgi_table_layout *layout);

/* As mgpt_table_find_column. */
mgpt_status mgi_find_column(const mgi_table_layout *layout, const char *table_name, const char *name, size_t *column);

#endif
