#include "generate/turns.h"

#include "generate/prompt.h"

#include <string.h>

mgi_turns mgi_split_turns(const mgpt_message *messages, size_t count, bool think) {
    size_t system = 0;
    while (system < count && strcmp(messages[system].role, "system") == 0) system++;
    return (mgi_turns){messages, system < count ? messages + system : NULL, system, count - system, think};
}

static mgpt_status encode(const mgpt_session *session, mgi_turns turns, mgpt_chat_ids **ids) {
    MGPT_REQUIRE(turns.turn_count > 0, "there is no message to reply to");
    const mgpt_language_model_info model = mgpt_language_model_get_info(mgpt_session_get_info(session).model);
    const size_t count = turns.system_count + turns.turn_count;
    mgpt_message *messages = mgpt_allocate(mgpt_model_get_info(model.network).context, count, sizeof *messages);
    if (!messages) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        messages[i] = i < turns.system_count ? turns.system[i] : turns.turns[i - turns.system_count];
    }
    const mgpt_chat_options options = {.open_reply = true, .think = turns.think};
    const mgpt_status status = mgpt_chat_encode(model.tokenizer, messages, count, &options, ids);
    mgpt_free(messages);
    return status;
}

mgpt_status mgi_count_turns(const mgpt_session *session, mgi_turns turns, size_t *tokens) {
    mgpt_chat_ids *ids = NULL;
    MGPT_TRY(encode(session, turns, &ids));
    *tokens = ids->count;
    mgpt_free(ids);
    return MGPT_OK;
}

/* Only the template knows where the system prompt ends: it may have one of its own, or put it in the user's first
 * turn. So this finds how far the tokens agree with those of the same system prompt before an empty turn. */
static mgpt_status count_system_tokens(const mgpt_session *session, mgi_turns turns, const mgpt_chat_ids *whole,
                                       size_t *tokens) {
    mgpt_chat_ids *empty = NULL;
    turns.turns = &(mgpt_message){"user", ""};
    turns.turn_count = 1;
    MGPT_TRY(encode(session, turns, &empty));
    *tokens = mgi_common_prefix(whole->ids, whole->count, empty->ids, empty->count);
    mgpt_free(empty);
    const size_t context = mgpt_session_get_info(session).context;
    MGPT_REQUIRE(*tokens < context, "the system prompt and its markers take %zu tokens, but the context holds only %zu",
                 *tokens, context);
    return MGPT_OK;
}

mgpt_status mgi_set_turns(mgpt_session *session, mgi_turns turns) {
    const bool can_pin =
        mgpt_language_model_get_info(mgpt_session_get_info(session).model).description.kind == MGPT_GPT;
    mgpt_chat_ids *whole = NULL;
    size_t pinned = 0;
    MGPT_TRY(encode(session, turns, &whole));
    mgpt_status status = can_pin ? count_system_tokens(session, turns, whole, &pinned) : MGPT_OK;
    if (status == MGPT_OK) status = mgpt_session_set_ids(session, whole->ids, whole->count);
    mgpt_free(whole);
    return status == MGPT_OK ? mgpt_session_pin(session, pinned) : status;
}

mgpt_status mgi_reply_options(const mgpt_generate_options *given, bool think, mgpt_generate_options *options) {
    *options = given ? *given : (mgpt_generate_options){0};
    MGPT_REQUIRE(!think || !options->constraint,
                 "a constraint holds for the whole reply, so the model cannot think first");
    if (options->length == 0) options->length = MGPT_REPLY_LENGTH;
    options->prompt = NULL;
    return MGPT_OK;
}
