/* Tables as people save them: CSV and its kin, read one row at a time. The reader finds the separator, the header, the
 * decimal mark and the dates. One thread uses a table at a time. docs/series.md has the rules. */
#ifndef MINIGPT_TABLE_H
#define MINIGPT_TABLE_H

#include <minigpt/io.h>

MGPT_BEGIN_DECLS

enum { MGPT_MAX_CHANNELS = 4096 /**< The most columns of readings in a series. */ };

/** The largest magnitude of a reading. NaN stands for a missing one. */
#define MGPT_MAX_READING 1e100

typedef struct mgpt_table mgpt_table;

/** A list of names that something else owns. */
typedef struct mgpt_names {
    const char *const *items; /**< Each is UTF-8 text. */
    size_t count;             /**< How many there are. */
} mgpt_names;

/** Where a table's text comes from: the function `read` if it is set, else `bytes`, else the file `name`. */
typedef struct mgpt_table_source {
    const char *name; /**< What messages call the table. Required. */
    mgpt_bytes bytes; /**< The whole text, which must outlive the table. */
    /** Gives the next bytes as soon as there are any; they last until its next call. `size` is 0 only at the end. */
    mgpt_status (*read)(void *user, const char **bytes, size_t *size);
    /** Says whether more bytes, or the end, come within this time. It may be NULL. */
    bool (*has_input)(void *user, double seconds);
    void *user; /**< Passed to both functions. */
} mgpt_table_source;

typedef enum mgpt_decimal_mark { MGPT_DECIMAL_FIND, MGPT_DECIMAL_POINT, MGPT_DECIMAL_COMMA } mgpt_decimal_mark;

/** How to read 01/02/2024. MGPT_DATES_IGNORE takes the rows in the order of the text. */
typedef enum mgpt_date_order { MGPT_DATES_FIND, MGPT_DATES_DMY, MGPT_DATES_MDY, MGPT_DATES_IGNORE } mgpt_date_order;

typedef enum mgpt_table_form {
    MGPT_TABLE_SERIES, /**< Each row holds the readings of one time, and most tables label it with that time. */
    /** A series whose rows are used as they come. The oldest must be first. A bad cell is a missing reading, which the
     *  row's `fault` reports, and no failure. */
    MGPT_TABLE_STREAM,
    /** Each row is an example, whose cells may be numbers, categories or long texts. It has no channels or label. */
    MGPT_TABLE_EXAMPLES
} mgpt_table_form;

/** The names and the source's name must outlive the table. */
typedef struct mgpt_table_options {
    mgpt_table_form form; /**< What the rows are. Default: a series. */
    /** The channels of a series, by name or by number from 1. Default: all columns of measurements.
     *  For examples: names that the header may hold, which show where it is. */
    mgpt_names columns;
    mgpt_names header;         /**< Names the columns of a table that has no header, if it has as many. */
    const char *by;            /**< The column that says which series a row belongs to, if there are several. */
    mgpt_decimal_mark decimal; /**< The decimal mark. Default: the one that the numbers show. */
    mgpt_date_order dates;     /**< The order of day and month. Default: the one that the dates show. */
    bool live; /**< Judges the columns by the rows that have come, where it would wait for 1,000 lines. */
    MGPT_RESERVED;
} mgpt_table_options;

/** Reads far enough to know the columns.
 *  @return MGPT_ERROR_ARGUMENT if a column that the options name is not there; MGPT_ERROR_FORMAT, with the line, for a
 *          text that cannot be read without guessing. */
MGPT_API mgpt_status mgpt_table_open(mgpt_context *context, mgpt_table_source source, const mgpt_table_options *options,
                                     mgpt_table **table);
MGPT_API void mgpt_table_destroy(mgpt_table *table);

/** A missing cell is empty, or holds NA, NaN, null, a spreadsheet's #N/A or the like. A clock is a time of day. */
typedef enum mgpt_cell_kind {
    MGPT_CELL_MISSING,
    MGPT_CELL_NUMBER,
    MGPT_CELL_DATE,
    MGPT_CELL_CLOCK,
    MGPT_CELL_TEXT
} mgpt_cell_kind;

MGPT_API mgpt_cell_kind mgpt_cell_get_kind(const char *cell);

/** What a column is to a series. In a table of examples, each is a MGPT_COLUMN_CHANNEL or a MGPT_COLUMN_TEXT. */
typedef enum mgpt_column_role {
    MGPT_COLUMN_CHANNEL, /**< It holds readings. */
    MGPT_COLUMN_LABEL,   /**< It holds the row's time, or a part of it. */
    MGPT_COLUMN_BY,      /**< It names the row's series. */
    MGPT_COLUMN_COUNTER, /**< It only counts, as a row's number does. */
    MGPT_COLUMN_TEXT,    /**< It holds something other than numbers. */
    MGPT_COLUMN_UNUSED   /**< It is empty, or was not asked for. */
} mgpt_column_role;

typedef struct mgpt_column {
    char name[256];        /**< From the header, or else column1, column2 and so on. */
    mgpt_cell_kind kind;   /**< What most of its cells in the first 1,000 lines are, other than missing. */
    mgpt_column_role role; /**< What it is used for. */
} mgpt_column;

/** Its pointers last as long as the table. */
typedef struct mgpt_table_info {
    const char *name;           /**< The source's name. */
    const mgpt_column *columns; /**< All the columns, from left to right. */
    size_t column_count;        /**< How many there are. */
    const size_t *channels;     /**< The index of each channel's column. */
    size_t channel_count;       /**< How many channels there are. */
    const char *label_name;     /**< What the rows' labels are called: a column's name, "date" or "row". */
    const char *by_name;        /**< The name of the column that the option `by` chose, or NULL. */
    bool is_timed;              /**< Whether the labels are dates or a counter, and so order the rows. */
    mgpt_names header;          /**< The cells of the header as they were written; none if there is no header. */
    size_t header_line;         /**< The header's line, from 1, or 0 if there is none. */
    size_t first_line;          /**< The line of the first row of data. */
    size_t skipped_rows;        /**< How many rows before that are not the header, such as a title. */
    size_t missing_cells;       /**< How many readings have been missing so far. */
    MGPT_RESERVED;
} mgpt_table_info;

MGPT_API mgpt_table_info mgpt_table_get_info(const mgpt_table *table);

/** Finds the column with this name; failing that, with it in another letter case, or with this number from 1.
 *  @return MGPT_ERROR_ARGUMENT, with the names that there are, if there is none. */
MGPT_API mgpt_status mgpt_table_find_column(const mgpt_table *table, const char *name, size_t *column);

/** Its pointers last until the next row is read. */
typedef struct mgpt_table_row {
    /** The text of each column, or NULL at the end of the table. An example keeps the spaces inside its quotes. */
    const char *const *cells;
    const double *values; /**< The reading of each channel, NaN if it is missing. */
    const char *label;    /**< The row's time as text, or NULL if the table has no labels. */
    double date;          /**< That time in seconds since 1970; NaN if it is no date, or could be either of two. */
    size_t line;          /**< The line on which the row starts, from 1. */
    const char *fault;    /**< In a stream: the first thing that was wrong with the row, or NULL. */
    bool may_follow_skipped_hour; /**< Whether a local clock may have skipped the hour before, for summer time. */
    MGPT_RESERVED;
} mgpt_table_row;

MGPT_API mgpt_status mgpt_table_next(mgpt_table *table, mgpt_table_row *row);

/** Reads a cell of the last row as a number, with the table's decimal mark. A missing cell gives NaN.
 *  @return MGPT_ERROR_FORMAT, with the line and the column, if it holds anything else. */
MGPT_API mgpt_status mgpt_table_get_number(mgpt_table *table, size_t column, double *value);

MGPT_END_DECLS

#endif
