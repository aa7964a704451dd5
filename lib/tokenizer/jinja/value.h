/* The values that a template computes with, and the memory and the budget of one render. */
#ifndef MINIGPT_TOKENIZER_JINJA_VALUE_H
#define MINIGPT_TOKENIZER_JINJA_VALUE_H

#include "core/array.h"

#include <string.h>

/* How deeply a template's syntax, and its values, may nest. */
enum { MGI_JINJA_MAX_DEPTH = 100 };

typedef enum mgi_value_kind {
    MGI_VALUE_UNDEFINED, /* Its `bytes` are the name that was not found. */
    MGI_VALUE_NONE,
    MGI_VALUE_BOOLEAN,
    MGI_VALUE_INTEGER,
    MGI_VALUE_TEXT,
    MGI_VALUE_LIST,
    MGI_VALUE_MAP,       /* Its `items` are `count` keys, each followed by its value. */
    MGI_VALUE_NAMESPACE, /* Its one item is a map, which an assignment replaces. */
    MGI_VALUE_FUNCTION   /* Its `bytes` are its name. */
} mgi_value_kind;

/* What a value points to lives until the render is freed. */
typedef struct mgi_value {
    mgi_value_kind kind;
    int64_t number;
    size_t count; /* The bytes of a text, or the items of a list or a map. */
    const char *bytes;
    /* For each byte of a text, the number of the message that it came from, counted from 1, or 0 for the template's
     * own. NULL stands for all zeros. This is how a user's text stays text however the template cuts and joins it. */
    const uint16_t *owners;
    struct mgi_value *items;
} mgi_value;

/* Zero it, but for the first three members. */
typedef struct mgi_render {
    mgpt_context *context;
    /* What is left to spend. A byte that is made or read costs 1, and a step of the tree a little more. */
    size_t budget;
    int64_t now; /* The time for strftime_now, or 0 for the present. */

    mgi_array output, owners; /* The text so far. A new text is also put together here, and then captured. */
    mgi_array variables;      /* An mgi_value for each name and for its value, with the innermost scope last. */
    size_t scope;             /* Where the innermost scope starts among the variables. */
    size_t depth, line;       /* How deep the walk is, and the line that it has reached. */
    mgi_array blocks;         /* The addresses of the blocks from which values are allocated. */
    char *room;               /* The unused end of the last block. */
    size_t room_size;
} mgi_render;

void mgi_render_free(mgi_render *render);

/* Fails with a message that gives the line. `format` is a literal that completes "the chat template ...". */
#define MGI_JINJA_FAULT(line, ...) (mgi_jinja_set_error(line, "", __VA_ARGS__), MGPT_ERROR_FORMAT)
#define MGI_JINJA_UNSUPPORTED(line, ...)                                                                               \
    (mgi_jinja_set_error(line, ", which is not implemented", __VA_ARGS__), MGPT_ERROR_UNSUPPORTED)
void mgi_jinja_set_error(size_t line, const char *ending, const char *format, ...) MGPT_PRINTF(3);

/* The arguments of a "%.*s". */
#define MGI_SHOW(text) (int)(text).count, (text).bytes

mgpt_status mgi_render_spend(mgi_render *render, size_t cost);

/* Goes one level deeper, at the cost of a step. The caller lowers `depth` again. */
mgpt_status mgi_render_descend(mgi_render *render);

static inline mgi_value mgi_boolean_value(bool truth) {
    return (mgi_value){.kind = MGI_VALUE_BOOLEAN, .number = truth};
}
static inline mgi_value mgi_integer_value(int64_t number) {
    return (mgi_value){.kind = MGI_VALUE_INTEGER, .number = number};
}
static inline mgi_value mgi_text_value(const char *text) {
    return (mgi_value){.kind = MGI_VALUE_TEXT, .count = strlen(text), .bytes = text};
}

/* Makes a list or a map, whose items the caller fills in. */
mgpt_status mgi_make_container(mgi_render *render, mgi_value_kind kind, size_t count, mgi_value *container);

/* Makes a text whose bytes all belong to one message. */
mgpt_status mgi_make_owned_text(mgi_render *render, const char *bytes, uint16_t owner, mgi_value *text);

/* Appends a value to the output, as {{ value }} does. */
mgpt_status mgi_render_print(mgi_render *render, mgi_value value);

/* Takes the output from `start` on away again, as a text. */
mgpt_status mgi_render_capture(mgi_render *render, size_t start, mgi_value *text);

/* ---- Looking at values, by Python's rules ---- */

/* Names a kind in a message: "a list". */
const char *mgi_value_kind_name(mgi_value value);
bool mgi_value_is_true(mgi_value value);
mgi_value mgi_text_part(mgi_value text, size_t start, size_t end);

static inline bool mgi_same_text(mgi_value a, mgi_value b) {
    return a.count == b.count && memcmp(a.bytes, b.bytes, a.count) == 0;
}

/* Stores the offset of the first `part` from `from` on, or SIZE_MAX. */
mgpt_status mgi_text_find(mgi_render *render, mgi_value text, mgi_value part, size_t from, size_t *offset);

/* Drops from either end the characters in `set`, or white space if `set` is not a text. */
mgi_value mgi_text_strip(mgi_value text, mgi_value set, bool left, bool right);

/* What a loop over the value visits, as a list: a text's characters, or a map's keys. */
mgpt_status mgi_value_to_list(mgi_render *render, mgi_value value, mgi_value *list);

/* The value for a key in a map, or NULL. */
mgi_value *mgi_map_find(mgi_value map, mgi_value key);

#endif
