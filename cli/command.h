/* What a command is, and what it is given.
 *
 * A command fails as the library does, with MGPT_TRY, MGPT_FAIL and MGPT_REQUIRE, and cli_main prints the message.
 * The exit status is 2 for MGPT_ERROR_ARGUMENT (a wrong call), 1 for any other failure, and 128 plus the signal after
 * a request to stop. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "flags.h"

#include <minigpt/io.h>

struct mgpt_team;

/** The shared flags that a command takes. All take --help and --version. */
enum { CLI_THREADS = 1, CLI_DEVICE = 2, CLI_ENCODING = 4, CLI_JSON = 8, CLI_PRECISION = 16, CLI_QUANTIZE = 32 };

typedef struct cli_shared_flag {
    unsigned wanted_by; /**< The bit of `shared_flags` that asks for it, or 0 if every command takes it. */
    cli_flag flag;      /**< Its row, which fills a member of cli_call. */
} cli_shared_flag;

/** Ends with a flag that has no name. */
extern const cli_shared_flag cli_shared_flags[];

enum { CLI_MAX_CLAIMS = 8 };

/** The outputs that a command has claimed, which are released when it ends. */
typedef struct cli_claims {
    const char *paths[CLI_MAX_CLAIMS]; /**< The paths as the command gave them. */
    mgpt_claim *held[CLI_MAX_CLAIMS];  /**< The claim on each path. */
    size_t count;                      /**< The number of claims so far. */
} cli_claims;

typedef struct cli_call {
    const struct cli_program *program; /**< The program that offers the command. */
    mgpt_context *context;             /**< The context that --threads and --device ask for. */
    const struct mgpt_team *team;      /**< The processes that train together, or NULL. */
    const char *operand;               /**< The command's operand, or NULL if it takes none. */
    size_t threads;                    /**< The value of --threads, or 0. */
    const char *device;                /**< The value of --device, or NULL. */
    const char *precision;             /**< The value of --precision, or NULL. */
    int quantize;                      /**< The choice of the shared --quantize, or -1. */
    const char *encoding;              /**< The value of --encoding, or NULL. */
    bool json, help, version;          /**< Whether the switches of these names were given. */
    cli_flag_set flags;                /**< All of the command's flags, and which were given. */
    cli_texts inputs;                  /**< The paths that the command reads, for the calls of files.h. */
    cli_claims *claims;                /**< The paths that it will write, for the same. */
} cli_call;

typedef struct cli_command {
    const char *name;      /**< The word that chooses it. */
    const char *summary;   /**< One line, for the list of commands. */
    const char *usage;     /**< What follows the name in a call. */
    const char *details;   /**< Whole lines that end --help, or NULL. */
    const char *operand;   /**< The name of its one required operand, or NULL. */
    const cli_flag *flags; /**< The table of its own flags, or NULL. */
    unsigned shared_flags; /**< The shared flags that it takes, such as CLI_THREADS | CLI_JSON. */
    size_t options_size;   /**< The size of the struct that `flags` fill, which starts as zeros. */
    mgpt_status (*run)(const cli_call *call, const void *options);
} cli_command;

static inline bool cli_given(const cli_call *call, const char *flag) { return cli_flag_given(&call->flags, flag); }

/** The first of `flags`, which end with NULL, that the call has; or NULL. */
static inline const char *cli_first_given(const cli_call *call, const char *const *flags) {
    while (*flags && !cli_given(call, *flags)) flags++;
    return *flags;
}

/** The library's enum for the `index` that a flag with choices stored. Those count from 1, and 0 means the default. */
static inline int cli_choice(const cli_call *call, const char *flag, int index) {
    return cli_given(call, flag) ? index + 1 : 0;
}

typedef struct cli_program {
    const char *name;                   /**< The name that starts its messages. */
    const cli_command *const *commands; /**< Its commands, ended by NULL. */
    const struct mgpt_team *team;       /**< The processes that train together, or NULL. */
    size_t threads;                     /**< The default of --threads, or 0 for the library's. */
    /** After a failure, whether another process will print this same message. May be NULL. */
    bool (*is_told_elsewhere)(const char *message);
} cli_program;

/** Runs the command that `argv` names. Returns the exit status. */
int cli_main(const cli_program *program, int argc, char **argv);

#endif
