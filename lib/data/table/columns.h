/* What each column of a table is for: a channel, a part of the row's label, or neither. */
#ifndef MINIGPT_DATA_TABLE_COLUMNS_H
#define MINIGPT_DATA_TABLE_COLUMNS_H

#include "data/table/trend.h"

enum { MGI_LABEL_PARTS = 6 };

typedef enum mgi_label_kind {
    MGI_NO_LABEL,
    MGI_TEXT_LABEL,
    MGI_NUMBER_LABEL,  /* A counter, or a date as a number, which may have columns for the time of day. */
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
    char period;         /* 'Q' or 'W' if a calendar label's second part counts quarters or weeks, and otherwise 0. */
    size_t by;           /* The column that names each row's series, or SIZE_MAX. */
    size_t clock_digits; /* 4 or 6 if the label's last part is a time of day as hhmm or hhmmss, and otherwise 0. */
    const char *label_name;
    const char *unsure_clock; /* The name of a column that it took many rows to read as the time of day, or NULL. */
    mgi_trend counter;        /* That of the label, or of its year, if it is a number; otherwise zeros. */
    mgi_trend day_fraction;   /* That of the label's second part, if it is a fraction of a day; otherwise zeros. */
} mgi_table_layout;

/* Follows the sample's options. The layout starts as zeros, and is released even after a failure. */
mgpt_status mgi_lay_out(mgpt_context *context, const mgi_table_sample *sample, const char *table_name,
                        mgi_table_layout *layout);
void mgi_release_layout(mgi_table_layout *layout);

mgi_trend mgi_column_trend(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column);

/* Whether a column of numbers such as 202401 holds dates. Its name must say so, or it must step as no counter would. */
bool mgi_holds_compact_dates(const mgi_table_sample *sample, const char *name, size_t column, size_t by);

/* A spreadsheet that saves its dates as serial days saves the times beside them as fractions of a day. */
bool mgi_holds_day_fractions(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column);

/* As mgpt_table_find_column. */
mgpt_status mgi_find_column(const mgi_table_layout *layout, const char *table_name, const char *name, size_t *column);

#endif
