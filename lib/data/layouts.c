/* The layouts of a record: `messages`, ShareGPT, Alpaca, `prompt` and `completion`, and `text`. */
#include "data/records.h"

#include <string.h>

const char *const mgi_record_keys[] = {"messages", "conversations", "prompt", "completion", "instruction",
                                       "input",    "output",        "system", "text",       NULL};

typedef struct parser {
    mgpt_context *context;
    json_t *record;
    mgi_array *messages;
} parser;

static mgpt_status add_message(const parser *self, const char *role, const char *content) {
    const mgpt_message message = {.role = role, .content = content};
    return mgi_array_append(self->context, self->messages, &message, 1, sizeof message);
}

static mgpt_status add_member(const parser *self, const char *role, const char *key) {
    const char *content = json_string_value(json_object_get(self->record, key));
    if (!content) return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no string \"%s\"", key);
    return add_message(self, role, content);
}

/* Data sets write an optional member that an example lacks as null, or as an empty string or list. */
static bool has(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value)) return json_string_length(value) > 0;
    return json_is_array(value) ? json_array_size(value) > 0 : value && !json_is_null(value);
}

/* ---- Conversations ---- */

/* ShareGPT has its own names for the two sides. */
static const char *usual_role(const char *role) {
    static const char *const roles[][2] = {{"system", "system"},   {"user", "user"},     {"assistant", "assistant"},
                                           {"human", "user"},      {"gpt", "assistant"}, {"model", "assistant"},
                                           {"developer", "system"}};
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        if (mgi_spells(role, strlen(role), roles[i][0])) return roles[i][1];
    }
    return NULL;
}

/* Replaces a content of the form [{"type": "text", "text": "…"}, …] by the texts, joined. */
static mgpt_status join_parts(const parser *self, json_t *turn, const char *key) {
    const json_t *parts = json_object_get(turn, key);
    mgi_array joined = {0};
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; status == MGPT_OK && i < json_array_size(parts); i++) {
        const json_t *text = json_object_get(json_array_get(parts, i), "text");
        status = json_is_string(text)
                     ? mgi_array_append(self->context, &joined, json_string_value(text), json_string_length(text), 1)
                     : MGPT_FAIL(MGPT_ERROR_FORMAT, "part %zu of its content is not text", i + 1);
    }
    if (status == MGPT_OK)
        status = mgi_json_set(turn, key, json_stringn(joined.items ? joined.items : "", joined.count));
    mgpt_free(joined.items);
    return status;
}

static mgpt_status add_turn(const parser *self, json_t *turn) {
    const bool sharegpt = json_object_get(turn, "from") != NULL;
    const char *role_key = sharegpt ? "from" : "role", *content_key = sharegpt ? "value" : "content";
    const char *role = json_string_value(json_object_get(turn, role_key));
    if (!role) return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no string \"%s\"", role_key);
    if (!usual_role(role)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "its role is \"%s\", but must be system, user or assistant", role);
    }
    if (has(turn, "tool_calls")) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has \"tool_calls\", which are not read; write the call in its content");
    }
    /* OpenAI's layout marks a turn that must not be learned with a weight of 0. */
    const json_t *weight = json_object_get(turn, "weight");
    if (json_is_number(weight) && json_number_value(weight) != 1 && strcmp(usual_role(role), "assistant") == 0) {
        return MGPT_FAIL(
            MGPT_ERROR_FORMAT,
            "its \"weight\" is %g, but every turn of the assistant is learned alike; remove the turn or its weight",
            json_number_value(weight));
    }
    if (json_is_array(json_object_get(turn, content_key))) MGPT_TRY(join_parts(self, turn, content_key));
    const char *content = json_string_value(json_object_get(turn, content_key));
    if (!content) return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no string \"%s\"", content_key);
    return add_message(self, usual_role(role), content);
}

static mgpt_status add_turns(const parser *self, const char *key) {
    /* A table's cell holds the list as JSON text. */
    const char *cell = json_string_value(json_object_get(self->record, key));
    json_t *parsed = cell ? json_loads(cell, JSON_REJECT_DUPLICATES, NULL) : NULL;
    if (parsed) MGPT_TRY(mgi_json_set(self->record, key, parsed));

    const json_t *turns = json_object_get(self->record, key);
    if (json_array_size(turns) == 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "\"%s\" must be a list such as [{\"role\": \"user\", \"content\": \"…\"}]",
                         key);
    }
    for (size_t i = 0; i < json_array_size(turns); i++) {
        const mgpt_status status = add_turn(self, json_array_get(turns, i));
        if (status != MGPT_OK) return MGPT_FAIL(status, "message %zu of \"%s\": %s", i + 1, key, mgpt_last_error());
    }
    return MGPT_OK;
}

/* Alpaca's user says the instruction and then, after a blank line, the input. */
static mgpt_status add_instruction(const parser *self) {
    const char *instruction = json_string_value(json_object_get(self->record, "instruction"));
    const char *input = json_string_value(json_object_get(self->record, "input"));
    if (has(self->record, "input") && !input) return MGPT_FAIL(MGPT_ERROR_FORMAT, "its \"input\" is not a string");
    if (instruction && input && *input) {
        MGPT_TRY(mgi_json_set(self->record, "instruction",
                              json_sprintf("%s%s%s", instruction, *instruction ? "\n\n" : "", input)));
    }
    MGPT_TRY(add_member(self, "user", "instruction"));
    return json_object_get(self->record, "output") ? add_member(self, "assistant", "output") : MGPT_OK;
}

/* Each side is a string, or a list of messages. */
static mgpt_status add_side(const parser *self, const char *role, const char *key) {
    return json_is_array(json_object_get(self->record, key)) ? add_turns(self, key) : add_member(self, role, key);
}

/* ---- Choosing the layout ---- */

static mgpt_status add_messages(const parser *self, mgpt_example_kind *kind) {
    const json_t *record = self->record;
    const json_t *prompt = json_object_get(record, "prompt"), *completion = json_object_get(record, "completion");
    *kind = MGPT_EXAMPLE_CONVERSATION;
    if (has(record, "system")) MGPT_TRY(add_member(self, "system", "system"));

    /* Data sets often repeat an example in a second layout, so the most complete one is taken. */
    if (!prompt || !completion) {
        if (json_object_get(record, "messages")) return add_turns(self, "messages");
        if (json_object_get(record, "conversations")) return add_turns(self, "conversations");
        if (json_object_get(record, "instruction")) return add_instruction(self);
    }
    if (prompt || completion) {
        if (!has(record, "system") && !json_is_array(prompt) && !json_is_array(completion)) *kind = MGPT_EXAMPLE_PAIR;
        MGPT_TRY(add_side(self, "user", "prompt"));
        return completion ? add_side(self, "assistant", "completion") : MGPT_OK;
    }
    if (json_object_get(record, "text")) {
        *kind = MGPT_EXAMPLE_TEXT;
        self->messages->count = 0;
        return add_member(self, "assistant", "text");
    }
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "an example needs \"messages\", \"conversations\", \"instruction\" and \"output\", \"prompt\" and "
                     "\"completion\", or \"text\"; to predict a column, name it as the target; to learn the file as it "
                     "stands, choose the format text");
}

mgpt_status mgi_example_from_record(mgpt_context *context, json_t *record, mgi_array *messages, mgpt_example *example) {
    messages->count = 0;
    MGPT_TRY(add_messages(&(parser){context, record, messages}, &example->kind));
    example->messages = messages->items;
    example->count = messages->count;
    return MGPT_OK;
}
