/* Gathers all that is wrong with a file of settings into one message, so that a user need not meet it key by key. */
#ifndef MINIGPT_FORMATS_EXCHANGE_REFUSALS_H
#define MINIGPT_FORMATS_EXCHANGE_REFUSALS_H

#include "core/json.h"

/* Starts as zeros. */
typedef struct mgi_refusals {
    char text[MGPT_MESSAGE_SIZE - 120]; /* The rest of a message is for the file's path. */
    size_t unlisted;                    /* How many did not fit. */
    bool has_malformed;
} mgi_refusals;

/* A valid setting that this library does not implement. */
void mgi_refuse_unsupported(mgi_refusals *refusals, const char *key, const json_t *value);

/* A setting that is wrong. `expected` says what it should be, as in "a number above 0". */
void mgi_refuse_malformed(mgi_refusals *refusals, const char *key, const json_t *value, const char *expected);

/* MGPT_OK if there are none, MGPT_ERROR_FORMAT if any is malformed, and else MGPT_ERROR_UNSUPPORTED. */
mgpt_status mgi_refusals_status(const mgi_refusals *refusals);

#endif
