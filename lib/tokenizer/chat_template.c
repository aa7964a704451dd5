/* Giving a tokenizer its chat template. */
#include "tokenizer/jinja/jinja.h"
#include "tokenizer/vocabulary.h"

#define CHATML(end_of_turn)                                                                                            \
    "{% for message in messages %}"                                                                                    \
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + " end_of_turn " + '\\n' }}"                    \
    "{% endfor %}"                                                                                                     \
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"

mgpt_status mgpt_tokenizer_set_chat_template(mgpt_tokenizer *tokenizer, const char *source) {
    MGPT_REQUIRE(tokenizer, "the tokenizer is NULL");
    char *copy = NULL;
    mgi_jinja *parsed = NULL;
    if (source) source += mgpt_utf8_bom_size(source, strlen(source));
    /* A blank file is no template: rendering it would drop the whole conversation. */
    if (source && source[strspn(source, " \t\r\n")]) {
        const size_t size = strlen(source);
        if (size > MGPT_MAX_CHAT_TEMPLATE)
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "the chat template has %zu bytes; the limit is %d", size,
                             MGPT_MAX_CHAT_TEMPLATE);
        if (mgpt_utf8_check(source, size, 0) != MGPT_OK)
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "in the chat template, %s", mgpt_last_error());
        copy = mgpt_allocate(tokenizer->context, size + 1, 1);
        if (!copy || mgi_jinja_parse(tokenizer->context, source, &parsed) == MGPT_ERROR_MEMORY) {
            mgpt_free(copy);
            return MGPT_ERROR_MEMORY;
        }
        memcpy(copy, source, size + 1);
    }
    mgpt_free(tokenizer->chat_source);
    mgi_jinja_destroy(tokenizer->chat_template);
    tokenizer->info.chat_template = tokenizer->chat_source = copy;
    tokenizer->chat_template = parsed;
    return MGPT_OK;
}

static bool is_marker(const mgpt_tokenizer *tokenizer, int32_t id) {
    const mgpt_token_type type = mgpt_tokenizer_token(tokenizer, id).type;
    return type == MGPT_TOKEN_SPECIAL || type == MGPT_TOKEN_ADDED;
}

/* Makes a special token of `name`, with a new id unless it is in the vocabulary already. */
static mgpt_status require_marker(mgpt_tokenizer *tokenizer, const char *name) {
    const int32_t id = mgi_tokenizer_find_name(tokenizer, name);
    if (id == MGPT_NO_TOKEN) return mgi_append_special_token(tokenizer, name);
    return is_marker(tokenizer, id) ? MGPT_OK : mgi_set_marker(tokenizer, (size_t)id, name, MGPT_TOKEN_SPECIAL, false);
}

mgpt_status mgpt_tokenizer_use_chatml(mgpt_tokenizer *tokenizer, bool may_grow) {
    static const char start[] = "<|im_start|>", end[] = "<|im_end|>";
    MGPT_REQUIRE(tokenizer, "the tokenizer is NULL");
    if (!may_grow && (mgi_tokenizer_find_name(tokenizer, start) == MGPT_NO_TOKEN ||
                      mgi_tokenizer_find_name(tokenizer, end) == MGPT_NO_TOKEN)) {
        MGPT_REQUIRE(
            is_marker(tokenizer, tokenizer->info.end_of_text),
            "a conversation needs a token that ends a turn, but this tokenizer has no %s and no end-of-text token",
            end);
        return mgpt_tokenizer_set_chat_template(tokenizer, CHATML("eos_token"));
    }
    MGPT_TRY(require_marker(tokenizer, start));
    MGPT_TRY(require_marker(tokenizer, end));
    MGPT_TRY(mgpt_tokenizer_add_end_token(tokenizer, mgi_tokenizer_find_name(tokenizer, end)));
    return mgpt_tokenizer_set_chat_template(tokenizer, CHATML("'<|im_end|>'"));
}
