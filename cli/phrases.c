#include "phrases.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

cli_phrase cli_grouped(uint64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    cli_phrase phrase = {{0}};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) phrase.text[at++] = ',';
        phrase.text[at++] = digits[i];
    }
    return phrase;
}

cli_phrase cli_bytes(size_t bytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    double amount = (double)bytes / 1000;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < sizeof units / sizeof *units; unit++) amount /= 1000;
    cli_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.1f %s", amount, units[unit]);
    return phrase;
}

cli_phrase cli_duration(double seconds) {
    const int whole = (int)lround(fmin(seconds, 1e9));
    cli_phrase phrase;
    if (whole < 60) {
        snprintf(phrase.text, sizeof phrase.text, "%.1f s", seconds);
    } else if (whole < 3600) {
        snprintf(phrase.text, sizeof phrase.text, "%d min %02d s", whole / 60, whole % 60);
    } else {
        snprintf(phrase.text, sizeof phrase.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    }
    return phrase;
}
