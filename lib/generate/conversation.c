/* Each turn lays all the messages out again, which takes microseconds, and the session keeps the KV cache of the tokens
 * that have not changed. That stays right for a template that rewrites earlier turns, as Qwen3's does. */
#include "core/checks.h"
#include "core/json.h"
#include "core/sizes.h"
#include "generate/session.h"
#include "generate/turns.h"
#include "models/network.h"
#include "tokenizer/encode.h"

#include <string.h>

struct mgpt_conversation {
    mgpt_context *context;
    mgpt_session *session;
    bool think;
    mgi_array messages; /* Each `role` is a block of memory, in which the content follows the role. */
    size_t dropped;     /* The messages, after the system prompts, that have left the window. */
    size_t dropped_at;  /* How many messages there were when the last of those left. */
    bool is_replying;   /* The last message is the session's text, and has no content of its own yet. */
};

/* ---- Messages ---- */

static mgpt_message *messages_of(const mgpt_conversation *self) { return self->messages.items; }

static mgpt_status copy_message(mgpt_context *context, const char *role, const char *content, mgpt_message *copy) {
    const size_t role_size = strlen(role) + 1, content_size = strlen(content) + 1;
    char *block = mgpt_allocate(context, role_size + content_size, 1);
    if (!block) return MGPT_ERROR_MEMORY;
    *copy = (mgpt_message){memcpy(block, role, role_size), memcpy(block + role_size, content, content_size)};
    return MGPT_OK;
}

static mgpt_status append_message(mgpt_context *context, mgi_array *messages, const char *role, const char *content) {
    MGPT_TRY(mgi_check_message((mgpt_message){role, content}, messages->count + 1));
    MGPT_TRY(mgi_array_reserve(context, messages, messages->count + 1, sizeof(mgpt_message)));
    MGPT_TRY(copy_message(context, role, content, (mgpt_message *)messages->items + messages->count));
    messages->count++;
    return MGPT_OK;
}

static void keep_messages(mgi_array *messages, size_t count) {
    while (messages->count > count) mgpt_free((char *)((mgpt_message *)messages->items)[--messages->count].role);
}

/* Messages that left the window to make room for forgotten ones may fit again. */
static void forget_messages(mgpt_conversation *self, size_t count) {
    keep_messages(&self->messages, count);
    if (count < self->dropped_at) self->dropped = self->dropped_at = 0;
}

/* Ends a reply that is being written, and gives its message the text. */
static mgpt_status close_reply(mgpt_conversation *self) {
    if (!self->is_replying) return MGPT_OK;
    mgpt_message *last = &messages_of(self)[self->messages.count - 1];
    char *old = (char *)last->role;
    MGPT_TRY(copy_message(self->context, "assistant", mgpt_session_text(self->session).text, last));
    mgpt_free(old);
    self->is_replying = false;
    return mgpt_session_rewind(self->session, mgpt_session_get_info(self->session).tokens);
}

mgpt_status mgpt_conversation_create(const mgpt_language_model *model, const mgpt_conversation_options *options,
                                     mgpt_conversation **conversation) {
    MGPT_REQUIRE(model && conversation, "a conversation needs a model and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    const mgpt_conversation_options given = options ? *options : (mgpt_conversation_options){0};
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    MGPT_TRY(mgi_check_predicts_tokens(&info.description));
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(info.tokenizer, &tokenizer);
    MGPT_REQUIRE(
        tokenizer.chat_template,
        "the model has no chat template, so it can only continue a text; tuning on conversations gives it one");

    mgpt_context *context = mgpt_model_get_info(info.network).context;
    mgpt_conversation *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_conversation){.context = context, .think = given.think};
    mgpt_status status = mgpt_session_create(model, &given.session, &self->session);
    if (status == MGPT_OK && given.system) status = mgpt_conversation_add(self, "system", given.system);
    if (status == MGPT_OK) *conversation = self;
    if (status != MGPT_OK) mgpt_conversation_destroy(self);
    return status;
}

void mgpt_conversation_destroy(mgpt_conversation *conversation) {
    if (!conversation) return;
    keep_messages(&conversation->messages, 0);
    mgpt_free(conversation->messages.items);
    mgpt_session_destroy(conversation->session);
    mgpt_free(conversation);
}

mgpt_conversation_info mgpt_conversation_get_info(const mgpt_conversation *conversation) {
    const size_t count = conversation->messages.count;
    if (conversation->is_replying) {
        messages_of(conversation)[count - 1].content = mgpt_session_text(conversation->session).text;
    }
    return (mgpt_conversation_info){.messages = messages_of(conversation),
                                    .count = count,
                                    .dropped_messages = conversation->dropped,
                                    .session = conversation->session};
}

mgpt_status mgpt_conversation_add(mgpt_conversation *conversation, const char *role, const char *content) {
    MGPT_REQUIRE(conversation && role && content, "conversation, role or content is NULL");
    MGPT_TRY(close_reply(conversation));
    return append_message(conversation->context, &conversation->messages, role, content);
}

mgpt_status mgpt_conversation_rewind(mgpt_conversation *conversation, size_t count) {
    MGPT_REQUIRE(conversation, "conversation is NULL");
    MGPT_REQUIRE(count <= conversation->messages.count, "cannot rewind to %zu messages: the conversation has %zu",
                 count, conversation->messages.count);
    MGPT_TRY(close_reply(conversation));
    forget_messages(conversation, count);
    return MGPT_OK;
}

/* ---- The window ---- */

/* The turns from the user's first message at or after number `*first`, to which that moves. `last` is one of those. */
static mgi_turns turns_from(mgi_turns all, size_t *first, size_t last) {
    while (*first > 0 && *first < last && strcmp(all.turns[*first].role, "user") != 0) ++*first;
    all.turns += *first;
    all.turn_count -= *first;
    return all;
}

/* Gives the session the messages, and room for a reply of `length` tokens. Once they no longer fit, whole turns leave
 * until half of the window is free: the rest must be prefilled again, and so that is seldom. */
static mgpt_status lay_out(mgpt_conversation *self, size_t length) {
    const mgi_turns all = mgi_split_turns(messages_of(self), self->messages.count, self->think);
    MGPT_REQUIRE(all.turn_count > 0, "there is no message to reply to");
    size_t last = all.turn_count - 1, tokens;
    while (last > 0 && strcmp(all.turns[last].role, "user") != 0) last--;
    const size_t context = mgpt_session_get_info(self->session).context;
    size_t first = size_min(self->dropped, last);
    MGPT_TRY(mgi_count_turns(self->session, turns_from(all, &first, last), &tokens));

    for (size_t fits = tokens + size_min(length, context / 4) > context ? last : first; first < fits;) {
        const size_t middle = first + (fits - first) / 2;
        MGPT_TRY(mgi_count_turns(self->session, turns_from(all, &(size_t){middle}, last), &tokens));
        if (tokens <= context / 2) fits = middle;
        if (tokens > context / 2) first = middle + 1;
    }
    MGPT_TRY(mgi_set_turns(self->session, turns_from(all, &first, last)));
    if (first != self->dropped) self->dropped_at = self->messages.count;
    self->dropped = first;
    return MGPT_OK;
}

/* ---- Replies ---- */

static mgpt_status ask(mgpt_conversation *self, const char *prompt, size_t length) {
    MGPT_TRY(close_reply(self));
    if (prompt) MGPT_TRY(mgpt_conversation_add(self, "user", prompt));
    return lay_out(self, length);
}

/* Passes a status on. After a failure, the conversation goes back to its first `count` messages. */
static mgpt_status undo_on_failure(mgpt_conversation *self, size_t count, mgpt_status status) {
    if (status == MGPT_OK || count == self->messages.count) return status;
    forget_messages(self, count);
    self->is_replying = false;
    mgpt_session_rewind(self->session, mgpt_session_get_info(self->session).tokens);
    return status;
}

mgpt_status mgpt_conversation_begin(mgpt_conversation *conversation, const mgpt_generate_options *options) {
    MGPT_REQUIRE(conversation, "conversation is NULL");
    mgpt_generate_options writing;
    MGPT_TRY(mgi_reply_options(options, conversation->think, &writing));
    const size_t before = conversation->messages.count;
    mgpt_status status = ask(conversation, options ? options->prompt : NULL, writing.length);
    if (status == MGPT_OK) status = mgpt_conversation_add(conversation, "assistant", "");
    if (status == MGPT_OK) status = mgpt_session_begin(conversation->session, &writing);
    if (status == MGPT_OK) conversation->is_replying = true;
    return undo_on_failure(conversation, before, status);
}

mgpt_status mgpt_conversation_reply(mgpt_conversation *conversation, const mgpt_generate_options *options,
                                    mgpt_generation *reply) {
    MGPT_REQUIRE(conversation, "conversation is NULL");
    const size_t before = conversation->messages.count;
    MGPT_TRY(mgpt_conversation_begin(conversation, options));
    mgpt_session *session = conversation->session;
    mgpt_status status = MGPT_OK;
    while (status == MGPT_OK && mgpt_session_is_writing(session)) status = mgpt_session_step(session, NULL);
    if (status == MGPT_OK && reply) *reply = mgpt_session_text(session);
    return undo_on_failure(conversation, before, status);
}

mgpt_status mgpt_conversation_choose(mgpt_conversation *conversation, const mgpt_choice_options *options, size_t *best,
                                     double *probabilities) {
    MGPT_REQUIRE(conversation && options, "conversation or options is NULL");
    MGPT_REQUIRE(!conversation->think, "a choice is the whole reply, so the model cannot think first");
    mgpt_choice_options whole = *options;
    whole.prompt = NULL;
    whole.whole = true;
    const size_t before = conversation->messages.count;
    mgpt_status status = ask(conversation, options->prompt, MGPT_REPLY_LENGTH);
    if (status == MGPT_OK) status = mgpt_session_choose(conversation->session, &whole, best, probabilities);
    if (status == MGPT_OK) status = mgpt_conversation_add(conversation, "assistant", options->choices[*best]);
    return undo_on_failure(conversation, before, status);
}

/* ---- Files: a session's, with {"dropped": N, "messages": [{"role": ..., "content": ...}]} as its note ---- */

mgpt_status mgpt_conversation_save(mgpt_conversation *conversation, const char *path) {
    MGPT_REQUIRE(conversation && path, "conversation or path is NULL");
    const mgpt_conversation_info info = mgpt_conversation_get_info(conversation);
    json_t *root = json_pack("{sI s[]}", "dropped", (json_int_t)info.dropped_messages, "messages");
    mgpt_status status = root ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    for (size_t i = 0; i < info.count && status == MGPT_OK; i++) {
        status = mgi_json_append(json_object_get(root, "messages"), json_pack("{ss ss}", "role", info.messages[i].role,
                                                                              "content", info.messages[i].content));
    }
    char *note = NULL;
    if (status == MGPT_OK) status = mgi_json_print(conversation->context, root, 0, &note);
    if (status == MGPT_OK) status = mgi_session_write(conversation->session, (mgpt_bytes){note, strlen(note)}, path);
    mgpt_free(note);
    json_decref(root);
    return status;
}

static mgpt_status read_messages(mgpt_context *context, const char *note, const char *path, mgi_array *messages,
                                 size_t *dropped) {
    if (!*note) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is a saved session, but not a conversation", path);
    json_t *root = NULL;
    MGPT_TRY(mgi_json_parse(context, (mgpt_bytes){note, strlen(note)}, path, &root));
    const json_t *list = json_object_get(root, "messages");
    bool is_whole = mgi_json_get_size(json_object_get(root, "dropped"), INT32_MAX, dropped);
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < json_array_size(list) && is_whole && status == MGPT_OK; i++) {
        const char *role, *content;
        is_whole = json_unpack(json_array_get(list, i), "{ss ss}", "role", &role, "content", &content) == 0;
        if (is_whole) status = append_message(context, messages, role, content);
    }
    json_decref(root);
    return is_whole && status != MGPT_ERROR_ARGUMENT
               ? status
               : MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: its messages cannot be read", path);
}

mgpt_status mgpt_conversation_load(mgpt_conversation *conversation, const char *path) {
    MGPT_REQUIRE(conversation && path, "conversation or path is NULL");
    mgpt_session *session = NULL;
    char *note = NULL;
    MGPT_TRY(mgi_session_read(conversation->session, path, &session, &note));
    mgi_array messages = {0};
    size_t dropped = 0;
    const mgpt_status status = read_messages(conversation->context, note, path, &messages, &dropped);
    mgpt_free(note);
    mgi_array *unused = status == MGPT_OK ? &conversation->messages : &messages;
    keep_messages(unused, 0);
    mgpt_free(unused->items);
    if (status != MGPT_OK) {
        mgpt_session_destroy(session);
        return status;
    }
    mgi_session_replace(conversation->session, session);
    conversation->messages = messages;
    conversation->dropped = dropped;
    conversation->dropped_at = messages.count; /* The file does not say when, so this is the latest that it can be. */
    conversation->is_replying = false;
    return MGPT_OK;
}
