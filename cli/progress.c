#include "progress.h"

#include "phrases.h"
#include "system.h"

#include <minigpt/context.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 256, USUAL_COLUMNS = 80, NARROWEST_BAR = 5, WIDEST_BAR = 30 };

static const double seconds_between_bars = 0.1;
static const double seconds_between_lines = 10;

cli_progress cli_progress_begin(const char *label, uint64_t first_step, uint64_t steps) {
    const double now = mgpt_seconds();
    return (cli_progress){label, first_step, steps, cli_is_terminal(stderr), false, now, now, "tokens"};
}

static int terminal_columns(void) {
    const int columns = cli_terminal_columns(stderr);
    return columns ? columns : USUAL_COLUMNS;
}

static int digits_of(uint64_t count) { return snprintf(NULL, 0, "%" PRIu64, count); }

static void describe(const cli_progress *progress, cli_step step, double now, char line[LINE_SIZE]) {
    const double seconds = fmax(now - progress->started, 1e-9);
    const double pace = seconds / fmax((double)(step.step - progress->first_step), 1);
    char validation[40] = "";
    char left[48] = "";
    if (!isnan(step.val_loss)) snprintf(validation, sizeof validation, "  validation %.4f", step.val_loss);
    if (step.step < progress->steps && !(progress->terminal && validation[0])) {
        snprintf(left, sizeof left, "  %s left", cli_duration(pace * (double)(progress->steps - step.step)).text);
    }
    char loss[32] = "";
    char speed[48] = "";
    if (step.step > progress->first_step) {
        snprintf(loss, sizeof loss, "  loss %.4f", step.train_loss);
        snprintf(speed, sizeof speed, "  %s %s/s", cli_grouped((uint64_t)(step.tokens / seconds)).text, progress->unit);
    }
    snprintf(line, LINE_SIZE, "%s %*" PRIu64 "/%" PRIu64 "%s%s%s%s", progress->label, digits_of(progress->steps),
             step.step, progress->steps, loss, validation, speed, speed[0] ? left : "");
}

/* The bar's width follows only the terminal's, so that it stays still while the text beside it changes. A line that
 * wrapped could not be written over, so the text is cut to fit. */
static void draw_bar(cli_progress *progress, double share, const char *line) {
    const int longest_text =
        (int)strlen("[] step /  loss 0.0000  0,000,000 tokens/s  00 min 00 s left") + 2 * digits_of(progress->steps);
    const int columns = terminal_columns() - 1;
    const int width = (int)fmin(columns - longest_text, WIDEST_BAR);
    char bar[WIDEST_BAR + sizeof "[] "] = "";
    if (width >= NARROWEST_BAR) {
        snprintf(bar, sizeof bar, "[%*s] ", width, "");
        memset(bar + 1, '#', (size_t)lround(fmin(share, 1) * width));
    }
    fprintf(stderr, "\r%s%.*s\033[K", bar, columns - (int)strlen(bar), line);
    progress->bar_drawn = true;
}

static bool is_due(const cli_progress *progress, double now) {
    return now - progress->shown >= (progress->terminal ? seconds_between_bars : seconds_between_lines);
}

void cli_progress_show(cli_progress *progress, cli_step step) {
    const double now = mgpt_seconds();
    /* A validation before the first step says nothing of the pace. */
    if (step.step == progress->first_step) progress->started = now;
    const bool validated = !isnan(step.val_loss);
    if (!validated && !is_due(progress, now)) return;
    char line[LINE_SIZE];
    describe(progress, step, now, line);
    progress->shown = now;
    if (validated || !progress->terminal) {
        cli_progress_end(progress);
        fprintf(stderr, "%s\n", line);
    } else {
        draw_bar(progress, (double)step.step / (double)progress->steps, line);
    }
}

void cli_progress_show_share(cli_progress *progress, const char *work, double share) {
    const double now = mgpt_seconds();
    if (!is_due(progress, now)) return;
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%s %.0f%%", work, floor(100 * share));
    progress->shown = now;
    if (progress->terminal) {
        draw_bar(progress, share, line);
    } else {
        fprintf(stderr, "%s\n", line);
    }
}

void cli_progress_end(cli_progress *progress) {
    if (progress->bar_drawn) fputs("\r\033[K", stderr);
    progress->bar_drawn = false;
}
