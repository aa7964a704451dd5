#include "progress.h"

#include "output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LINE_SIZE = 160, USUAL_COLUMNS = 80, NARROWEST_BAR = 5, WIDEST_BAR = 30 };

static const double seconds_between_bars = 0.1;
static const double seconds_between_lines = 10;

cli_progress cli_progress_begin(const char *label, uint64_t first_step, uint64_t steps) {
    const char *kind = getenv("TERM");
    const bool terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    const double now = mgpt_seconds();
    return (cli_progress){label, first_step, steps, terminal, false, now, now};
}

static int terminal_columns(void) {
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

static void describe(const cli_progress *progress, cli_step step, double now, char line[LINE_SIZE]) {
    const double seconds = fmax(now - progress->started, 1e-9);
    const double pace = seconds / fmax((double)(step.step - progress->first_step), 1);
    char validation[40] = "";
    char left[48] = "";
    if (!isnan(step.val_loss)) snprintf(validation, sizeof validation, "  validation %.4f", step.val_loss);
    if (step.step < progress->steps && !(progress->terminal && validation[0])) {
        snprintf(left, sizeof left, "  %s left", cli_duration(pace * (double)(progress->steps - step.step)).text);
    }
    const int digits = snprintf(NULL, 0, "%" PRIu64, progress->steps);
    snprintf(line, LINE_SIZE, "%s %*" PRIu64 "/%" PRIu64 "  loss %.4f%s  %s tokens/s%s", progress->label, digits,
             step.step, progress->steps, step.train_loss, validation,
             cli_grouped((uint64_t)(step.tokens / seconds)).text, left);
}

/* The bar's width follows only the terminal's, so that it stays still while the text beside it changes. A line that
 * wrapped could not be written over, so the text is cut to fit. */
static void draw_bar(double share, const char *line) {
    const int longest_text = 68;
    const int columns = terminal_columns() - 1;
    const int width = (int)fmin(columns - longest_text, WIDEST_BAR);
    char bar[WIDEST_BAR + sizeof "[] "] = "";
    if (width >= NARROWEST_BAR) {
        snprintf(bar, sizeof bar, "[%*s] ", width, "");
        memset(bar + 1, '#', (size_t)lround(fmin(share, 1) * width));
    }
    fprintf(stderr, "\r%s%.*s\033[K", bar, columns - (int)strlen(bar), line);
}

void cli_progress_show(cli_progress *progress, cli_step step) {
    const double now = mgpt_seconds();
    const bool validated = !isnan(step.val_loss);
    const double pause = progress->terminal ? seconds_between_bars : seconds_between_lines;
    if (!validated && now - progress->shown < pause) return;
    char line[LINE_SIZE];
    describe(progress, step, now, line);
    progress->shown = now;
    if (validated || !progress->terminal) {
        cli_progress_end(progress);
        fprintf(stderr, "%s\n", line);
    } else {
        draw_bar((double)step.step / (double)progress->steps, line);
        progress->bar_drawn = true;
    }
}

void cli_progress_end(cli_progress *progress) {
    if (progress->bar_drawn) fputs("\r\033[K", stderr);
    progress->bar_drawn = false;
}
