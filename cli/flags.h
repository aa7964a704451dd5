/* Flags described by tables, which give both the parser and --help. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include <minigpt/status.h>

enum { CLI_MAX_FLAGS = 64, CLI_DESCRIPTION_SIZE = 1024 };

/** The values of a flag that may be repeated. */
typedef struct cli_texts {
    const char **items; /**< The values in the order given. The array is freed with free. */
    size_t count;       /**< The number of values. */
} cli_texts;

mgpt_status cli_append_text(cli_texts *texts, const char *text);

typedef enum cli_flag_kind { CLI_SWITCH, CLI_COUNT, CLI_SEED, CLI_REAL, CLI_CHOICE, CLI_TEXT, CLI_TEXTS } cli_flag_kind;

/** Binds a flag to a member of an options struct, whose type says how the value is parsed. */
// clang-format off
#define CLI_FIELD(type, member)                                                                                        \
    .offset = offsetof(type, member),                                                                                  \
    .kind = _Generic(((type *)0)->member, bool: CLI_SWITCH, size_t: CLI_COUNT, double: CLI_REAL,                       \
                     int: CLI_CHOICE, const char *: CLI_TEXT, cli_texts: CLI_TEXTS)

/** The same for a seed, whose type cannot be told from size_t on Windows. */
#define CLI_SEED_FIELD(type, member)                                                                                   \
    .offset = offsetof(type, member), .kind = _Generic(((type *)0)->member, unsigned long long: CLI_SEED)
// clang-format on

/** A row of a table: `{"steps", "N", "how many updates", CLI_FIELD(options, steps)}`. A row with no name ends it. */
typedef struct cli_flag {
    const char *name;   /**< The flag without its two dashes. */
    const char *value;  /**< What --help calls the value; NULL for a switch. */
    const char *help;   /**< What --help says about the flag. */
    size_t offset;      /**< Where in the options the value goes; CLI_FIELD sets it. */
    cli_flag_kind kind; /**< How the value is parsed; CLI_FIELD sets it. */
    bool required;      /**< A call without this flag is refused. */
    bool is_input;      /**< The value names a file or a folder that is read, which no output may replace. */
    bool takes_several; /**< A cli_texts also takes the words after its value, as a shell's wildcard gives them. */
    bool may_be_zero;   /**< Otherwise a count or a real must be above 0, so that 0 means "not given". */
    double maximum;     /**< The largest count or real that is accepted; 0 means no limit. */
    const char *const *choices; /**< The words that are accepted, ended by NULL. The member gets the word's index. */
    const char *heading;        /**< Starts a section of --help. */
} cli_flag;

/** The flags that one command takes, each with the place of its value. */
typedef struct cli_flag_set {
    struct {
        const cli_flag *flag; /**< The flag's row. */
        void *target;         /**< The member that takes its value. */
        bool given;           /**< Whether the call has the flag. */
    } entries[CLI_MAX_FLAGS];
    size_t count; /**< The number of entries in use. */
} cli_flag_set;

void cli_add_flag(cli_flag_set *set, const cli_flag *flag, void *options);

/** Stores the values in `argv` from index 1. Other arguments go to `operands`, whose items the caller frees. If there
 *  is none but the command `needs_operand`, it is the last extra word of a flag that takes several. */
mgpt_status cli_parse_flags(cli_flag_set *set, int argc, char **argv, bool needs_operand, cli_texts *operands);

/** Appends the values of the flags that are marked `is_input`. */
mgpt_status cli_gather_input_flags(const cli_flag_set *set, cli_texts *inputs);

mgpt_status cli_check_required_flags(const cli_flag_set *set);
bool cli_flag_given(const cli_flag_set *set, const char *name);
void cli_print_flags(const cli_flag_set *set);
void cli_release_flags(cli_flag_set *set);

/** The flag's help, after its choices if it has any. */
void cli_describe_flag(const cli_flag *flag, char text[CLI_DESCRIPTION_SIZE]);

/** Parses decimal digits and nothing else. */
bool cli_parse_whole(const char *text, unsigned long long *value);

/** The index of the name that `typed` most likely stands for, or `count` if none is close. */
size_t cli_nearest_name(const char *typed, const char *const *names, size_t count);

#endif
