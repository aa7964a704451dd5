/* What a command is, and what it is given.
 *
 * A command fails as the library does, with MGPT_TRY, MGPT_FAIL and MGPT_REQUIRE, and cli_main prints the message.
 * The exit status is 2 for MGPT_ERROR_ARGUMENT (a wrong call), 1 for any other failure, and 130 after Ctrl-C. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "flags.h"

#include <minigpt/context.h>

struct mgpt_team;

/** The shared flags that a command takes. All take --help and --version. */
enum { CLI_THREADS = 1, CLI_DEVICE = 2, CLI_ENCODING = 4, CLI_JSON = 8 };

typedef struct cli_shared_flag {
    unsigned wanted_by; /**< 0: every command. */
    cli_flag flag;
} cli_shared_flag;

/** Ends with a flag that has no name. */
extern const cli_shared_flag cli_shared_flags[];

typedef struct cli_call {
    const struct cli_program *program;
    mgpt_context *context; /**< Made from --threads and --device. */
    const struct mgpt_team *team;
    const char *operand;
    size_t threads;       /**< 0 unless given. */
    const char *device;   /**< NULL unless given. */
    const char *encoding; /**< NULL unless given. */
    bool json, help, version;
    cli_flag_set flags;
} cli_call;

typedef struct cli_command {
    const char *name;
    const char *summary;   /**< One line, for the list of commands. */
    const char *usage;     /**< What follows the name in a call. */
    const char *details;   /**< Whole lines that end --help, or NULL. */
    const char *operand;   /**< The name of its one required operand, or NULL. */
    const cli_flag *flags; /**< Or NULL. */
    unsigned shared_flags;
    size_t options_size; /**< Of the struct that `flags` fill. It starts as zeros. */
    mgpt_status (*run)(const cli_call *call, const void *options);
} cli_command;

static inline bool cli_given(const cli_call *call, const char *flag) { return cli_flag_given(&call->flags, flag); }

typedef struct cli_program {
    const char *name;
    const cli_command *const *commands; /**< Ends with NULL. */
    const struct mgpt_team *team;       /**< The processes that train together, or NULL. */
    size_t threads;                     /**< The default of --threads, or 0 for the library's. */
    /** After a failure, whether another process will print this same message. May be NULL. */
    bool (*is_told_elsewhere)(const char *message);
} cli_program;

/** Runs the command that `argv` names. Returns the exit status. */
int cli_main(const cli_program *program, int argc, char **argv);

#endif
