/* A forecast for its readers: as CSV, as JSON, as a plot, and how well it did on held-out rows. */
#ifndef CLI_SERIES_REPORT_H
#define CLI_SERIES_REPORT_H

#include <minigpt/time_grid.h>

typedef struct cli_outlook {
    mgpt_context *context;
    const mgpt_table_info *table;
    const mgpt_time_grid *grid;
    mgpt_time_grid_info history;
    mgpt_forecaster_info model;
    size_t rows;                   /**< The rows to show, which may be fewer than the model's horizon. */
    double level;                  /**< The share of the readings that the band should hold. */
    double *forecast, *low, *high; /**< (series, horizon, channels) */
    mgpt_label *labels;            /**< Room for the labels of one series' forecast. */
} cli_outlook;

void cli_print_errors(const cli_outlook *outlook);
void cli_point_out_empty_forecasts(const cli_outlook *outlook);
mgpt_status cli_print_outlook(const cli_outlook *outlook, bool with_band);
mgpt_status cli_print_outlook_json(const cli_outlook *outlook);
mgpt_status cli_plot_outlook(const cli_outlook *outlook, const char *path);

#endif
