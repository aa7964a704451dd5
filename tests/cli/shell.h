/* Runs command lines as a user would: through the shell, in a scratch folder, with the built programs in the PATH. */
#ifndef MINIGPT_TESTS_SHELL_H
#define MINIGPT_TESTS_SHELL_H

#include "support/support.h"

#include <jansson.h>
#include <sys/types.h>

/* Flags for a GPT that trains in a blink. */
#define TINY "--embed 32 --heads 2 --blocks 1 --context 16 --batch 8 --threads 1"

/* A group's set-up and tear-down: they make and remove the scratch folder, which holds story.txt and words.txt. */
int shell_open(void **state);
int shell_close(void **state);

/* Its texts last until the next command ends. */
typedef struct outcome {
    int status; /* 128 plus the signal, if one killed it. */
    const char *out, *err;
    size_t peak_bytes;
} outcome;

/* Starts a command line. Begin it with `exec`, and the process is the program's own. One runs at a time. */
pid_t shell_start(const char *format, ...) MGPT_PRINTF(1);
outcome shell_finish(pid_t process);

/* Waits until a file holds `words`. The running command's standard error is the file "stderr". */
void wait_for(const char *path, const char *words);

/* These fail the test unless the command exits with 0. */
outcome succeeds(const char *format, ...) MGPT_PRINTF(1);
const json_t *json_from(const char *format, ...) MGPT_PRINTF(1); /* Valid until the next call. */

/* The command exits with `status`, prints no result, and has `words` in its message. */
void refuses(int status, const char *words, const char *format, ...) MGPT_PRINTF(3);

/* Fails the test unless `key` is a number. */
double number_at(const json_t *object, const char *key);

void assert_contains(const char *text, const char *words);
size_t count_of(const char *text, const char *words);

#endif
