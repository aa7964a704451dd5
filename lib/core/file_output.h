/* What the library's own writers need beyond minigpt/io.h. */
#ifndef MINIGPT_CORE_FILE_OUTPUT_H
#define MINIGPT_CORE_FILE_OUTPUT_H

#include <minigpt/io.h>
#include <stdio.h>

/* Does the part of a commit that a full disk can fail. To replace all of several files or none, sync each one first. */
mgpt_status mgi_output_sync(mgpt_output *output);

/* The first failure of an object whose later calls must all repeat it. */
typedef struct mgi_failure {
    mgpt_status status;              /* The failure's status, or MGPT_OK if there has been none. */
    char message[MGPT_MESSAGE_SIZE]; /* A copy of its message. */
} mgi_failure;

static inline mgpt_status mgi_failure_keep(mgi_failure *failure, mgpt_status status) {
    if (status != MGPT_OK && failure->status == MGPT_OK) {
        failure->status = status;
        snprintf(failure->message, sizeof failure->message, "%s", mgpt_last_error());
    }
    return status;
}

static inline mgpt_status mgi_failure_repeat(const mgi_failure *failure) {
    return failure->status == MGPT_OK ? MGPT_OK : MGPT_FAIL(failure->status, "%s", failure->message);
}

#endif
