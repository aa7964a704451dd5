#include "flags.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 48, HELP_COLUMN = 26, HELP_WIDTH = 100, FIRST_CODE = 256 };

/* ---- Suggestions ---- */

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Insertions, deletions, changes and swaps of neighbours, for names shorter than NAME_SIZE. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t rows = smaller(strlen(a), NAME_SIZE - 1);
    const size_t cols = smaller(strlen(b), NAME_SIZE - 1);
    size_t cost[NAME_SIZE][NAME_SIZE] = {{0}};
    for (size_t i = 0; i <= rows; i++) cost[i][0] = i;
    for (size_t j = 0; j <= cols; j++) cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= cols; j++) {
            size_t best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            best = smaller(best, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = swapped ? smaller(best, cost[i - 2][j - 2] + 1) : best;
        }
    }
    return cost[rows][cols];
}

size_t cli_nearest_name(const char *typed, const char *const *names, size_t count) {
    const size_t length = strlen(typed);
    size_t nearest = count;
    size_t least = length <= 3 ? 2 : 3;
    for (size_t i = 0; i < count; i++) {
        const size_t shared = smaller(length, strlen(names[i]));
        const bool is_prefix = shared >= 3 && strncmp(typed, names[i], shared) == 0;
        const size_t distance = smaller(edit_distance(typed, names[i]), is_prefix ? 1 : SIZE_MAX);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

static mgpt_status refuse_unknown(const cli_flag_set *set, const char *argument) {
    const int length = (int)strcspn(argument, "=");
    const int dashes = (int)strspn(argument, "-");
    char typed[NAME_SIZE];
    snprintf(typed, sizeof typed, "%.*s", length - dashes, argument + dashes);
    const char *names[CLI_MAX_FLAGS] = {0};
    const size_t count = set->count;
    for (size_t i = 0; i < count; i++) names[i] = set->entries[i].flag->name;
    const size_t nearest = cli_nearest_name(typed, names, count);
    MGPT_REQUIRE(nearest < count, "there is no flag %.*s; --help lists the flags", length, argument);
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "there is no flag %.*s; did you mean --%s?", length, argument,
                     names[nearest]);
}

/* ---- Values ---- */

bool cli_parse_whole(const char *text, unsigned long long *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
}

static mgpt_status check_range(const cli_flag *flag, const char *text, double value) {
    MGPT_REQUIRE(value > 0 || (value == 0 && flag->may_be_zero), "--%s is %s, but must be %s", flag->name, text,
                 flag->may_be_zero ? "0 or more" : "above 0");
    MGPT_REQUIRE(flag->maximum == 0 || value <= flag->maximum, "--%s is %s, but must be at most %.15g", flag->name,
                 text, flag->maximum);
    return MGPT_OK;
}

static mgpt_status store_whole(const cli_flag *flag, const char *text, void *target) {
    unsigned long long value = 0;
    MGPT_REQUIRE(cli_parse_whole(text, &value) && (flag->kind == CLI_SEED || value <= SIZE_MAX / 2),
                 "--%s takes a whole number in plain digits, such as 64, not '%s'", flag->name, text);
    if (flag->kind == CLI_SEED) {
        *(unsigned long long *)target = value;
        return MGPT_OK;
    }
    *(size_t *)target = (size_t)value;
    return check_range(flag, text, (double)value);
}

static mgpt_status store_real(const cli_flag *flag, const char *text, double *target) {
    char *end = NULL;
    *target = strtod(text, &end);
    MGPT_REQUIRE(end != text && *end == '\0' && isfinite(*target), "--%s takes a number, such as 0.5 or 3e-4, not '%s'",
                 flag->name, text);
    return check_range(flag, text, *target);
}

static void join_choices(const cli_flag *flag, char *list, size_t size) {
    size_t used = 0;
    for (size_t i = 0; flag->choices[i] && used < size; i++) {
        const char *separator = flag->choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(list + used, size - used, "%s%s", i ? separator : "", flag->choices[i]);
    }
}

static mgpt_status store_choice(const cli_flag *flag, const char *text, int *target) {
    for (*target = 0; flag->choices[*target]; ++*target) {
        if (strcmp(text, flag->choices[*target]) == 0) return MGPT_OK;
    }
    char list[MGPT_MESSAGE_SIZE] = "";
    join_choices(flag, list, sizeof list);
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "--%s takes %s, not '%s'", flag->name, list, text);
}

mgpt_status cli_append_text(cli_texts *texts, const char *text) {
    const char **items = realloc(texts->items, (texts->count + 1) * sizeof *items);
    if (!items) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory");
    items[texts->count++] = text;
    texts->items = items;
    return MGPT_OK;
}

static mgpt_status store(const cli_flag *flag, const char *text, void *target) {
    switch (flag->kind) {
    case CLI_COUNT:
    case CLI_SEED: return store_whole(flag, text, target);
    case CLI_REAL: return store_real(flag, text, target);
    case CLI_CHOICE: return store_choice(flag, text, target);
    case CLI_TEXTS: return cli_append_text(target, text);
    case CLI_TEXT: *(const char **)target = text; break;
    case CLI_SWITCH: *(bool *)target = true; break;
    }
    return MGPT_OK;
}

/* ---- Parsing ---- */

void cli_add_flag(cli_flag_set *set, const cli_flag *flag, void *options) {
    assert(set->count < CLI_MAX_FLAGS);
    set->entries[set->count].flag = flag;
    set->entries[set->count++].target = (char *)options + flag->offset;
}

/* getopt_long takes any unique prefix of a name; a script that relied on one would break when a flag is added. */
static bool spelled_out(const char *argument, const cli_flag *flag) {
    return strcspn(argument + 2, "=") == strlen(flag->name);
}

/* The flag's index, or the count of flags. */
static size_t find_flag(const cli_flag_set *set, const char *name) {
    size_t index = 0;
    while (index < set->count && strcmp(set->entries[index].flag->name, name) != 0) index++;
    return index;
}

static mgpt_status take_flag(cli_flag_set *set, int code, const char *argument) {
    if (code == 'h' && strcmp(argument, "-h") == 0)
        return take_flag(set, FIRST_CODE + (int)find_flag(set, "help"), "--help");
    const bool failed = code == '?' || code == ':';
    const int index = (failed ? optopt : code) - FIRST_CODE;
    if (index < 0 || !spelled_out(argument, set->entries[index].flag)) return refuse_unknown(set, argument);
    const cli_flag *flag = set->entries[index].flag;
    MGPT_REQUIRE(!failed, "--%s %s", flag->name, code == ':' ? "needs a value" : "takes no value");
    set->entries[index].given = true;
    return store(flag, optarg, set->entries[index].target);
}

/* The place of a word in a flag's list. */
typedef struct list_place {
    cli_texts *list;
    size_t index;
} list_place;

static mgpt_status move_to_operands(list_place word, cli_texts *operands) {
    const char **items = word.list->items;
    MGPT_TRY(cli_append_text(operands, items[word.index]));
    memmove(&items[word.index], &items[word.index + 1], (--word.list->count - word.index) * sizeof *items);
    return MGPT_OK;
}

mgpt_status cli_parse_flags(cli_flag_set *set, int argc, char **argv, bool needs_operand, cli_texts *operands) {
    struct option table[CLI_MAX_FLAGS + 1] = {{0}};
    for (size_t i = 0; i < set->count; i++) {
        const cli_flag *flag = set->entries[i].flag;
        const int takes = flag->kind == CLI_SWITCH ? no_argument : required_argument;
        table[i] = (struct option){flag->name, takes, NULL, FIRST_CODE + (int)i};
    }
    cli_texts *takes_words = operands;
    list_place last_extra = {0};
    /* The leading '-' keeps the arguments in order, and gives each word that is no flag the code 1. */
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:h", table, NULL)) != -1; at = optind) {
        if (code == 1) {
            if (takes_words != operands) last_extra = (list_place){takes_words, takes_words->count};
            MGPT_TRY(cli_append_text(takes_words, optarg));
        } else {
            MGPT_TRY(take_flag(set, code, argv[at]));
            const bool several = code >= FIRST_CODE && set->entries[code - FIRST_CODE].flag->takes_several;
            takes_words = several ? set->entries[code - FIRST_CODE].target : operands;
        }
    }
    while (optind < argc) MGPT_TRY(cli_append_text(operands, argv[optind++]));
    return needs_operand && operands->count == 0 && last_extra.list ? move_to_operands(last_extra, operands) : MGPT_OK;
}

mgpt_status cli_gather_input_flags(const cli_flag_set *set, cli_texts *inputs) {
    for (size_t i = 0; i < set->count; i++) {
        const cli_flag *flag = set->entries[i].flag;
        if (!flag->is_input) continue;
        void *target = set->entries[i].target;
        const cli_texts values = flag->kind == CLI_TEXTS ? *(cli_texts *)target : (cli_texts){target, 1};
        for (size_t j = 0; j < values.count; j++) MGPT_TRY(cli_append_text(inputs, values.items[j]));
    }
    return MGPT_OK;
}

mgpt_status cli_check_required_flags(const cli_flag_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        const cli_flag *flag = set->entries[i].flag;
        MGPT_REQUIRE(!flag->required || set->entries[i].given, "--%s %s is required", flag->name, flag->value);
    }
    return MGPT_OK;
}

bool cli_flag_given(const cli_flag_set *set, const char *name) {
    const size_t index = find_flag(set, name);
    return index < set->count && set->entries[index].given;
}

void cli_release_flags(cli_flag_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->entries[i].flag->kind == CLI_TEXTS) free(((cli_texts *)set->entries[i].target)->items);
    }
}

/* ---- Help ---- */

static void print_wrapped(const char *text, int column) {
    while (*text) {
        const int word = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + word >= HELP_WIDTH) column = printf("\n") - 1;
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", word, text);
        text += word + (text[word] == ' ');
    }
    putchar('\n');
}

void cli_describe_flag(const cli_flag *flag, char text[CLI_DESCRIPTION_SIZE]) {
    char choices[MGPT_MESSAGE_SIZE] = "";
    if (flag->choices) join_choices(flag, choices, sizeof choices);
    snprintf(text, CLI_DESCRIPTION_SIZE, "%s%s%s", choices, flag->choices ? ": " : "", flag->help);
}

void cli_print_flags(const cli_flag_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        const cli_flag *flag = set->entries[i].flag;
        if (flag->heading || i == 0) printf("\n%s:\n", flag->heading ? flag->heading : "Flags");
        char text[CLI_DESCRIPTION_SIZE];
        cli_describe_flag(flag, text);
        print_wrapped(text, printf("  --%s %s", flag->name, flag->value ? flag->value : ""));
    }
}
