/* A whole table's rows, put at their times: sorted, evenly spaced, and with absent rows missing. The grid follows the
 * calendar, and the opening days and hours that the rows show. docs/series.md has the rules. */
#ifndef MINIGPT_TIME_GRID_H
#define MINIGPT_TIME_GRID_H

#include <minigpt/forecaster.h>
#include <minigpt/table.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_time_grid mgpt_time_grid;

/** Reads the rest of a table of series. A column with no value at all is left out, unless it was asked for. The grid
 *  does not need the table afterwards.
 *  @return MGPT_ERROR_FORMAT, with both lines, if two rows of a series have one time and differ. */
MGPT_API mgpt_status mgpt_time_grid_read(mgpt_table *table, mgpt_time_grid **grid);
MGPT_API void mgpt_time_grid_destroy(mgpt_time_grid *grid);

/** Its pointers last as long as the grid. */
typedef struct mgpt_time_grid_info {
    const mgpt_series *series; /**< One series or, with the table's option `by`, all of them as they first appear. */
    const char *const *names;  /**< The name of each series; "" for the only one. */
    size_t series_count;       /**< How many series there are. */
    const size_t *columns;     /**< The index of each channel's column in the table. */
    size_t season;             /**< The rows in a day, week or year, as the step suggests; 1 for none, 0 if unknown. */
    bool has_times;            /**< Whether the labels are times or a counter. Otherwise they count rows from 1. */
    bool was_sorted;           /**< Whether the table had its rows in another order. */
    bool is_irregular;         /**< Whether the times fit no grid, so that the rows are taken as evenly spaced. */
    size_t missing_cells;      /**< How many readings are missing from the rows that are used. */
    size_t absent_rows;        /**< How many times of the grid the table has no row for. */
    size_t repeated_rows;      /**< How many rows were dropped because they repeat another. */
    size_t closed_rows;        /**< How many rows were dropped because they lie outside the usual opening times. */
    size_t blank_rows;         /**< How many last rows were dropped because they wait to be forecast. */
    size_t old_step_rows;      /**< How many first rows were dropped because the step changed after them. */
    size_t planned_rows;       /**< How many of `blank_rows` hold flags or prices, and so may instead be history. */
    MGPT_RESERVED;
} mgpt_time_grid_info;

MGPT_API mgpt_time_grid_info mgpt_time_grid_get_info(const mgpt_time_grid *grid);

typedef struct mgpt_label {
    char text[96]; /**< A time, written as the table writes its own. */
} mgpt_label;

/** Writes the labels of `count` rows of a series, from row `first`, which may be the one after its last. */
MGPT_API mgpt_status mgpt_time_grid_label(const mgpt_time_grid *grid, size_t series, size_t first, size_t count,
                                          mgpt_label *labels);

MGPT_END_DECLS

#endif
