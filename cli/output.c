#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

mgpt_status cli_print_json(json_t *value) {
    if (!value) return MGPT_FAIL(MGPT_ERROR_FORMAT, "cannot write the result as JSON: a text in it is not UTF-8");
    json_dumpf(value, stdout, JSON_REAL_PRECISION(15));
    json_decref(value);
    putchar('\n');
    return cli_flush_results();
}

json_t *cli_json_real(double value) { return isfinite(value) ? json_real(value) : json_null(); }

static mgpt_status cannot_write(const char *path, int error) {
    return MGPT_FAIL(MGPT_ERROR_IO, "cannot write %s: %s", path, strerror(error));
}

mgpt_status cli_flush_results(void) {
    return fflush(stdout) != 0 || ferror(stdout) ? cannot_write("standard output", errno) : MGPT_OK;
}

bool cli_has_suffix(const char *path, const char *suffix) {
    const size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}

bool cli_same_file(const char *path, const char *other) {
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

mgpt_status cli_check_output(mgpt_context *context, const char *path, bool may_replace, const char *remedy) {
    MGPT_REQUIRE(path[0], "the name of a file to write is empty");
    MGPT_TRY(mgpt_check_writable(context, path));
    if (may_replace || mgpt_path_get_kind(path) != MGPT_PATH_FILE) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_IO, "%s exists; %s", path, remedy);
}

mgpt_status cli_print_to_file(mgpt_context *context, const char *path, void (*print)(FILE *file, const void *user),
                              const void *user) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) return cannot_write(path, errno);
    print(file, user);
    const bool lost = ferror(file) != 0;
    const mgpt_status status =
        fclose(file) != 0 || lost ? cannot_write(path, ENOMEM) : mgpt_write_file(context, path, text, size);
    free(text);
    return status;
}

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
