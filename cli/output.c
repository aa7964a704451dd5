#include "output.h"

#include "system.h"

#include <errno.h>
#include <math.h>
#include <string.h>

mgpt_status cli_print_json(json_t *value) {
    if (!value) return MGPT_FAIL(MGPT_ERROR_FORMAT, "cannot write the result as JSON: a text in it is not UTF-8");
    json_dumpf(value, stdout, JSON_REAL_PRECISION(15));
    json_decref(value);
    putchar('\n');
    return cli_flush_results();
}

mgpt_status cli_json_append(json_t *array, json_t *value) {
    return json_array_append_new(array, value) == 0 ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
}

json_t *cli_json_real(double value) { return isfinite(value) ? json_real(value) : json_null(); }

mgpt_status cli_flush_results(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return MGPT_OK;
    /* What asked the command to stop may also have closed its terminal or ended the reader of its pipe. */
    if (cli_interrupted() && (errno == EIO || errno == EPIPE)) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_IO, "cannot write standard output: %s", strerror(errno));
}
