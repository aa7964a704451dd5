/* What each column of a table is for: a channel, a part of the row's label, or neither. */
#ifndef CLI_SERIES_COLUMNS_H
#define CLI_SERIES_COLUMNS_H

#include "sample.h"

enum { CLI_LABEL_PARTS = 6, CLI_NAME_SIZE = 256 };

/** Names that something else owns. */
typedef struct cli_names {
    const char *const *items;
    size_t count;
} cli_names;

typedef enum cli_role { CLI_CHANNEL, CLI_LABEL, CLI_COUNTER, CLI_TEXT_COLUMN, CLI_UNUSED } cli_role;

typedef struct cli_column {
    char name[CLI_NAME_SIZE];
    cli_role role;
    cli_cell_kind kind;
    bool is_unproven; /**< A channel that has had no number yet, and so may be a column of remarks. */
    size_t word_line; /**< Of its first word while it was unproven, or 0. */
} cli_column;

typedef enum cli_label_kind {
    CLI_NO_LABEL,
    CLI_TEXT_LABEL,
    CLI_NUMBER_LABEL,
    CLI_DATE_LABEL,    /**< A date, a time, or a column of each. */
    CLI_CALENDAR_LABEL /**< Columns for the year, the month and so on. */
} cli_label_kind;

typedef struct cli_layout {
    cli_column *columns;
    size_t width;
    size_t *channels; /**< Their columns. */
    size_t channel_count;
    cli_label_kind label_kind;
    size_t label_parts[CLI_LABEL_PARTS], label_part_count;
    bool has_quarters; /**< In the second part of a calendar label. */
    const char *label_name;
} cli_layout;

/** `wanted` are the channels, by name or by number from 1; with none, they are all the columns of measurements.
 *  `header` names the columns of a table that has no header, if it has as many. The layout starts as zeros, and is
 *  released even after a failure. */
mgpt_status cli_lay_out(mgpt_context *context, const cli_sample *sample, const char *table_name, cli_names wanted,
                        cli_names header, cli_layout *layout);
void cli_release_layout(cli_layout *layout);

#endif
