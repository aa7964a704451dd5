/* Training's progress on standard error: a bar on a terminal, and plain lines elsewhere. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cli_progress {
    const char *label; /**< Starts each line. */
    uint64_t first_step, steps;
    bool terminal, bar_drawn;
    double started, shown; /**< When it began, and when it last wrote. */
    const char *unit;      /**< What the speed counts. It starts as "tokens". */
} cli_progress;

typedef struct cli_step {
    uint64_t step;
    double tokens; /**< Since cli_progress_begin. */
    double train_loss;
    double val_loss; /**< NaN unless it was measured at this step. */
} cli_step;

/** `first_step` is how many of the `steps` were taken before. */
cli_progress cli_progress_begin(const char *label, uint64_t first_step, uint64_t steps);

/** Call it at every step; it writes only now and then. A validation always gets a line that stays. */
void cli_progress_show(cli_progress *progress, cli_step step);

/** The same for `work` between the steps, such as "validating", of which `share` is done. */
void cli_progress_show_share(cli_progress *progress, const char *work, double share);

/** Takes the bar away. */
void cli_progress_end(cli_progress *progress);

#endif
