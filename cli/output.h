/* Results: JSON, files, and numbers for people. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <minigpt/io.h>

#include <jansson.h>
#include <stdio.h>

/** Prints `value` on one line of standard output and releases it. NULL, as from a failed json_pack, is a failure. */
mgpt_status cli_print_json(json_t *value);

/** A number, or null for a NaN or an infinity. */
json_t *cli_json_real(double value);

/** Fails if anything written to standard output was lost. */
mgpt_status cli_flush_results(void);

bool cli_has_suffix(const char *path, const char *suffix);

/** Whether both paths lead to one file that exists. */
bool cli_same_file(const char *path, const char *other);

/** Fails unless a file can be written at `path`, so that a command refuses before it works. The path must be free
 *  unless `may_replace`; `remedy` ends that message: "--force replaces it". Changes nothing. */
mgpt_status cli_check_output(mgpt_context *context, const char *path, bool may_replace, const char *remedy);

/** Replaces `path`, all at once, by what `print` writes. */
mgpt_status cli_print_to_file(mgpt_context *context, const char *path, void (*print)(FILE *file, const void *user),
                              const void *user);

/** A short text returned by value, for use as an argument: `printf("%s", cli_bytes(size).text)`. */
typedef struct cli_phrase {
    char text[32];
} cli_phrase;

cli_phrase cli_grouped(uint64_t count);  /**< 1,115,394 */
cli_phrase cli_bytes(size_t bytes);      /**< 12.3 MB */
cli_phrase cli_duration(double seconds); /**< 4.2 s, or 3 min 05 s */

#endif
