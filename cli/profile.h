/* The report of --profile: where a trainer's time went, by layer and by method. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include <minigpt/trainer.h>

#include <jansson.h>

/** An array with an object for each layer that took time: its `layer`, and the seconds of each method without those
 *  of its parts. Like layers of all the blocks are one entry, such as "block*.attention.qkv". NULL if out of memory. */
json_t *cli_gather_profile(const mgpt_model *model, const mgpt_trainer *trainer);

/** Prints that array as a table of milliseconds for each of `steps`, which took `total` seconds in all. */
void cli_print_profile(const json_t *profile, uint64_t steps, double total);

#endif
