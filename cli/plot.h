/* Plots as SVG: panels one above another, each with its axes and legend. Any text is safe to pass. */
#ifndef CLI_PLOT_H
#define CLI_PLOT_H

#include <minigpt/context.h>

/** More could not be read. */
enum { CLI_MOST_LABELS = 300 };

typedef enum cli_mark {
    CLI_LINE,  /**< A NaN breaks it. */
    CLI_BAND,  /**< From `y` up to `y_high`. */
    CLI_POINTS /**< Dots, with their `labels` if there are any. */
} cli_mark;

typedef struct cli_curve {
    const char *name; /**< For the legend, or NULL. */
    cli_mark mark;
    size_t color; /**< An index into the palette. */
    size_t count;
    const double *x, *y, *y_high;
    const char *const *labels;
} cli_curve;

/** Names for the whole numbers along an axis, such as dates. */
typedef struct cli_axis_names {
    const char *const *items;
    size_t count;
    double first; /**< The number that the first one stands for. */
} cli_axis_names;

typedef struct cli_panel {
    const char *title, *x_label, *y_label; /**< Each may be NULL. */
    const cli_curve *curves;               /**< Drawn in this order. */
    size_t curve_count;
    double height;          /**< In pixels, of a picture 900 wide. Default: 420. */
    cli_axis_names x_names; /**< Default: the numbers themselves. */
} cli_panel;

mgpt_status cli_write_plot(mgpt_context *context, const char *path, const cli_panel *panels, size_t count);

#endif
