/* A forecast for its readers: as CSV, as JSON, as a plot, and how well it did on held-out rows. */
#ifndef CLI_SERIES_REPORT_H
#define CLI_SERIES_REPORT_H

#include <minigpt/time_grid.h>

typedef struct cli_outlook {
    const mgpt_table_info *table;
    mgpt_time_grid_info grid;
    mgpt_forecaster_info model;
    size_t rows;
    double *forecast, *low, *high; /**< (rows, channels) */
    mgpt_label *labels;
} cli_outlook;

void cli_print_errors(const cli_outlook *outlook);
void cli_print_outlook(const cli_outlook *outlook, bool with_band);
mgpt_status cli_print_outlook_json(const cli_outlook *outlook);
mgpt_status cli_plot_outlook(mgpt_context *context, const cli_outlook *outlook, const char *path);

#endif
