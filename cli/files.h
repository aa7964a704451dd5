/* The files that a command writes. Each is claimed before the work begins, under the library's rule for outputs. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "command.h"

#include <minigpt/io.h>

#include <stdio.h>

/** Starts every picture that the command draws, so that a later run may replace it without --force. */
#define CLI_PICTURE_SIGNATURE "<svg class=\"minigpt\" "

/** The rules that the call's arguments imply. --force allows overwriting. The inputs are standard input, the operand,
 *  and the values of the flags that are marked `is_input`. */
mgpt_output_rules cli_output_rules(const cli_call *call);

/** Claims `path` until the command ends; see mgpt_claim_create. NULL `rules` mean cli_output_rules(call). */
mgpt_status cli_claim_output(const cli_call *call, const char *path, const mgpt_output_rules *rules);

/** Claims the path of a picture, which must end in .svg. */
mgpt_status cli_claim_picture(const cli_call *call, const char *path);

/** Whether `path` ends with `suffix`, in upper or lower case. */
bool cli_has_suffix(const char *path, const char *suffix);

/** Replaces `path`, all at once, by what `print` writes. */
mgpt_status cli_print_to_file(mgpt_context *context, const char *path, void (*print)(FILE *file, const void *user),
                              const void *user);

#endif
