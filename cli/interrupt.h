/* Ctrl-C as a request to stop, for commands that have state to save. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

/** From now on SIGINT and SIGTERM only set a flag, and end a cli_read that is waiting. The command polls the flag,
 *  saves and returns MGPT_OK. A second signal, two seconds or more after the first, ends the process at once. */
void cli_catch_interrupts(void);

/** The signal that was caught, or 0. */
int cli_interrupted(void);

#endif
