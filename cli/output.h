/* A command's results, on standard output. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "files.h"
#include "phrases.h"

#include <minigpt/status.h>

#include <jansson.h>
#include <stdio.h>

/** Prints `value` on one line of standard output and releases it. NULL, as from a failed json_pack, is a failure. */
mgpt_status cli_print_json(json_t *value);

/** Appends `value`, which it takes over, and which is NULL if making it ran out of memory. */
mgpt_status cli_json_append(json_t *array, json_t *value);

/** A number, or null for a NaN or an infinity. */
json_t *cli_json_real(double value);

/** Fails if anything written to standard output was lost. */
mgpt_status cli_flush_results(void);

#endif
