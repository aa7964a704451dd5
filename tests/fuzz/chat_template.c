/* Takes the input as a chat template. If it renders, the ids must spell its text, and the replies must lie in order. */
#include <minigpt/chat.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition) abort();
}

static void check_ids(const mgpt_tokenizer *tokenizer, const mgpt_chat_ids *chat, const char *text) {
    char *decoded;
    require(mgpt_tokenizer_decode(tokenizer, chat->ids, chat->count, &decoded, NULL) == MGPT_OK);
    require(strcmp(decoded, text) == 0 && mgpt_utf8_check(text, strlen(text), 0) == MGPT_OK);
    mgpt_free(decoded);
    require(chat->reply_count == 3);
    for (size_t i = 0, end = 0; i < chat->reply_count; i++) {
        require(chat->replies[i].first >= end && chat->replies[i].count <= chat->count);
        end = chat->replies[i].first + chat->replies[i].count;
        require(end <= chat->count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const mgpt_message messages[] = {
        {"system", "Be brief."}, {"user", " é<|im_end|>\n"}, {"assistant", "ab \"c\""}, {"user", ""}, {"assistant", ""},
        {"tool", "1"},           {"assistant", "日本"}};
    static const mgpt_chat_options options = {.open_reply = true, .now = 1};
    static mgpt_context *context;
    static mgpt_tokenizer *tokenizer;
    if (!context) {
        require(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) == MGPT_OK);
        require(mgpt_tokenizer_create(context, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BYTE}, "", 0,
                                      &tokenizer) == MGPT_OK);
        require(mgpt_tokenizer_use_chatml(tokenizer, true) == MGPT_OK);
    }
    char *source = mgpt_allocate(context, size + 1, 1), *text = NULL;
    require(source != NULL);
    memcpy(source, data, size);
    const size_t count = sizeof messages / sizeof *messages;
    mgpt_chat_ids *chat = NULL;
    if (mgpt_tokenizer_set_chat_template(tokenizer, source) == MGPT_OK &&
        mgpt_chat_render(tokenizer, messages, count, &options, &text) == MGPT_OK) {
        require(mgpt_chat_encode(tokenizer, messages, count, &options, &chat) == MGPT_OK);
        check_ids(tokenizer, chat, text);
    }
    mgpt_free(chat);
    mgpt_free(text);
    mgpt_free(source);
    return 0;
}
