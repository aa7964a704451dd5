/* The one interface between the command and the operating system, apart from the library's own calls for files. Each
 * system implements it in files of its own: system_posix.c, or windows/. */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include <minigpt/status.h>

#include <stdio.h>

/** Call it first. It makes the arguments UTF-8, and the standard streams carry bytes unchanged. Under
 *  `ulimit -v` it may start the program again, once. */
void cli_start(int *argc, char ***argv);

/* ---- Requests to stop ---- */

/** From now on Ctrl-C, SIGTERM and the closing of the terminal only set a flag, and end a cli_read that is waiting. The
 *  command polls the flag, saves and returns MGPT_OK. A second Ctrl-C or SIGTERM, two seconds or more after the first,
 *  ends the process at once. Under nohup, a closed terminal stays unnoticed. */
void cli_catch_interrupts(void);

/** The number of the signal that was caught, or 0. */
int cli_interrupted(void);

/** From now on a write to a closed pipe fails and does not end the process, which may have something to save. */
void cli_survive_closed_pipes(void);

/* ---- Terminals and standard streams ---- */

/** Whether `stream` is a terminal that can redraw a line. */
bool cli_is_terminal(FILE *stream);

/** The width of that terminal in characters, or 0 if it is not known. */
int cli_terminal_columns(FILE *stream);

/** Whether standard input is a file, which is all there already, and not a pipe or a terminal. */
bool cli_standard_input_is_file(void);

/** Whether `path` leads to the file or the pipe that standard output goes to. */
bool cli_is_standard_output(const char *path);

/** Throws away all later standard output. False if it cannot. */
bool cli_discard_standard_output(void);

/** Gives what `print` writes to its stream, for the caller to free. NULL if there is no memory for it. */
char *cli_print_to_memory(void (*print)(FILE *file, const void *user), const void *user, size_t *size);

/* ---- Input that may come slowly. A failure gives -1 and sets errno. ---- */

/** Gives a handle on a file, or on standard input if `path` is NULL. */
int cli_handle_open(const char *path);
void cli_handle_close(int handle);

/** Whether more input, or its end, comes within this time. */
bool cli_handle_wait(int handle, double seconds);

/** Reads what has come, up to `size` bytes, and gives the count; 0 is the end. */
ptrdiff_t cli_handle_read(int handle, void *data, size_t size);

/* ---- The process ---- */

/** A seed that differs from run to run. It is below 2^53, so that it survives being read from JSON. */
uint64_t cli_fresh_seed(void);

void cli_sleep(double seconds);

/** Sets a variable of the environment, unless the user has set it. */
void cli_set_default_variable(const char *name, const char *value);

/** Sets `allowed[core]` to 1 for each core that this process may use, and to 0 for the others. Where the system cannot
 *  say, all are allowed. */
void cli_find_allowed_cores(int *allowed, int cores);

#endif
