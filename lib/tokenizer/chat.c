/* Conversations to ids. The template is rendered once, and each byte of the result knows which message it came from.
 * That keeps a message's text from spelling a marker, and shows where the assistant's turns are, even under a template
 * that rewrites earlier turns. */
#include "core/checks.h"
#include "core/sizes.h"
#include "tokenizer/encode.h"
#include "tokenizer/jinja/jinja.h"
#include "tokenizer/vocabulary.h"

/* A render's budget grows with the conversation, so that only a template that runs away can spend it. */
enum { BASE_BUDGET = 1 << 24, MESSAGE_BUDGET = 1 << 15, BYTE_BUDGET = 256 };

typedef struct conversation {
    const mgpt_tokenizer *tokenizer;
    const mgpt_message *messages;
    size_t count;
    mgpt_chat_options options;
} conversation;

static bool is_assistant(const mgpt_message *message) { return strcmp(message->role, "assistant") == 0; }

/* A role is trusted as the template's own text, since some templates build markers from it. So only these are taken. */
static bool is_role(const char *role) {
    return !strcmp(role, "system") || !strcmp(role, "user") || !strcmp(role, "assistant") || !strcmp(role, "tool");
}

mgpt_status mgi_check_message(mgpt_message message, size_t number) {
    MGPT_REQUIRE(message.role && message.content, "message %zu lacks its role or its content", number);
    MGPT_REQUIRE(is_role(message.role), "message %zu has the role \"%s\"; use system, user, assistant or tool", number,
                 message.role);
    if (mgpt_utf8_check(message.content, strlen(message.content), 0) == MGPT_OK) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "in message %zu, %s", number, mgpt_last_error());
}

static mgpt_status start_conversation(const mgpt_tokenizer *tokenizer, const mgpt_message *messages, size_t count,
                                      const mgpt_chat_options *options, conversation *self) {
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE(messages && count > 0 && count <= MGPT_MAX_MESSAGES,
                 "the conversation has %zu messages; it needs from 1 to %d", messages ? count : 0, MGPT_MAX_MESSAGES);
    for (size_t i = 0; i < count; i++) MGPT_TRY(mgi_check_message(messages[i], i + 1));
    MGPT_REQUIRE(tokenizer->chat_source,
                 "the model has no chat template; tune it on conversations, or use a chat model");
    *self = (conversation){tokenizer, messages, count, options ? *options : (mgpt_chat_options){0}};
    if (tokenizer->chat_template) return MGPT_OK;
    /* The template did not parse when it was set. Parsing it again gives the reason. */
    mgi_jinja *parsed = NULL;
    const mgpt_status status = mgi_jinja_parse(tokenizer->context, tokenizer->chat_source, &parsed);
    mgi_jinja_destroy(parsed);
    return status == MGPT_OK ? MGPT_ERROR_FORMAT : status;
}

/* ---- Rendering ---- */

static mgpt_status set_messages(const conversation *self, mgi_render *render) {
    mgi_value list;
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, self->count, &list));
    for (size_t i = 0; i < self->count; i++) {
        MGPT_TRY(mgi_make_container(render, MGI_VALUE_MAP, 2, &list.items[i]));
        mgi_value *pairs = list.items[i].items;
        pairs[0] = mgi_text_value("role");
        pairs[1] = mgi_text_value(self->messages[i].role);
        pairs[2] = mgi_text_value("content");
        MGPT_TRY(mgi_make_owned_text(render, self->messages[i].content, (uint16_t)(i + 1), &pairs[3]));
    }
    return mgi_jinja_set(render, mgi_text_value("messages"), list);
}

static mgpt_status set_token(const conversation *self, mgi_render *render, const char *variable, int32_t id) {
    const char *name = mgpt_tokenizer_token(self->tokenizer, id).name;
    /* A byte tokenizer's token may be no text at all. */
    if (id == MGPT_NO_TOKEN || mgpt_utf8_check(name, strlen(name), 0) != MGPT_OK) return MGPT_OK;
    return mgi_jinja_set(render, mgi_text_value(variable), mgi_text_value(name));
}

/* Gives the template the variables that transformers does. The caller frees `render`, even after a failure. */
static mgpt_status render_conversation(const conversation *self, mgi_render *render) {
    const mgpt_tokenizer *tokenizer = self->tokenizer;
    *render = (mgi_render){.context = tokenizer->context, .budget = BASE_BUDGET, .now = self->options.now};
    for (size_t i = 0; i < self->count; i++) {
        const size_t share = size_add(MESSAGE_BUDGET, size_multiply(BYTE_BUDGET, strlen(self->messages[i].content)));
        render->budget = size_add(render->budget, share);
    }
    MGPT_TRY(set_token(self, render, "bos_token", tokenizer->info.start_token));
    MGPT_TRY(set_token(self, render, "eos_token", tokenizer->info.end_of_text));
    MGPT_TRY(set_token(self, render, "pad_token", tokenizer->padding_token));
    MGPT_TRY(set_token(self, render, "unk_token", tokenizer->unknown_token));
    MGPT_TRY(mgi_jinja_set(render, mgi_text_value("tools"), (mgi_value){.kind = MGI_VALUE_NONE}));
    MGPT_TRY(mgi_jinja_set(render, mgi_text_value("documents"), (mgi_value){.kind = MGI_VALUE_NONE}));
    MGPT_TRY(mgi_jinja_set(render, mgi_text_value("enable_thinking"), mgi_boolean_value(self->options.think)));
    MGPT_TRY(
        mgi_jinja_set(render, mgi_text_value("add_generation_prompt"), mgi_boolean_value(self->options.open_reply)));
    MGPT_TRY(set_messages(self, render));
    return mgi_jinja_render(tokenizer->chat_template, render);
}

static mgi_value output_of(const mgi_render *render) {
    return (mgi_value){.kind = MGI_VALUE_TEXT,
                       .count = render->output.count,
                       .bytes = render->output.items,
                       .owners = render->owners.items};
}

mgpt_status mgpt_chat_render(const mgpt_tokenizer *tokenizer, const mgpt_message *messages, size_t count,
                             const mgpt_chat_options *options, char **text) {
    MGPT_REQUIRE(tokenizer && text, "rendering a conversation needs a tokenizer and a place for the text");
    conversation self;
    MGPT_TRY(start_conversation(tokenizer, messages, count, options, &self));
    mgi_render render;
    mgpt_status status = render_conversation(&self, &render);
    if (status == MGPT_OK) status = mgi_array_append(tokenizer->context, &render.output, "", 1, 1);
    if (status == MGPT_OK) {
        *text = render.output.items;
        render.output.items = NULL;
    }
    mgi_render_free(&render);
    return status;
}

/* ---- Finding the replies ---- */

/* Three places mark a reply. They start as offsets in the text, and encoding turns them into indices of tokens.
 * The token that ends the turn lies between the last two. */
enum { REPLY_START, CONTENT_END, NEXT_CONTENT, PLACES };

/* A probe renders one question: with a reply opened to think, with one opened not to, or with none opened. */
enum { THINKING, NOT_THINKING, CLOSED, PROBES };

typedef struct extent {
    size_t start, end; /* The bytes that came from one message. Both are 0 if there are none. */
} extent;

typedef struct encoding {
    conversation conversation;
    mgi_render render, probes[PROBES];
    mgi_value headers[2]; /* What opens a reply when the model may think, and when it may not. */
    extent *extents;      /* Indexed by owner: the number of a message, counted from 1. */
    uint8_t *authors;
    mgi_array places, ids;
} encoding;

/* A header is what the template adds to a conversation of one message when it is asked to open a reply. */
static mgpt_status find_headers(encoding *self) {
    static const mgpt_message question = {"user", "?"};
    self->headers[THINKING] = self->headers[NOT_THINKING] = mgi_text_value("");
    for (size_t i = 0; i < PROBES; i++) {
        const mgpt_chat_options options = {
            .open_reply = i != CLOSED, .think = i == THINKING, .now = self->conversation.options.now};
        const mgpt_status status =
            render_conversation(&(conversation){self->conversation.tokenizer, &question, 1, options}, &self->probes[i]);
        /* If the template rejects so short a conversation, each reply starts at its content. */
        if (status != MGPT_OK) return status == MGPT_ERROR_MEMORY ? status : MGPT_OK;
    }
    const mgi_value closed = output_of(&self->probes[CLOSED]);
    for (size_t i = 0; i < CLOSED; i++) {
        const mgi_value open = output_of(&self->probes[i]);
        size_t same = 0;
        while (same < size_min(open.count, closed.count) && open.bytes[same] == closed.bytes[same]) same++;
        self->headers[i] = mgi_text_part(open, same, open.count);
    }
    return MGPT_OK;
}

/* Where the first header between `from` and `to` ends, or `to` if there is none. Qwen3's header without thinking
 * extends the other one by an empty thought, so it is tried first. */
static size_t pass_header(const encoding *self, size_t from, size_t to) {
    enum { LONGEST_HEADER = 256 };
    const mgi_value text = output_of(&self->render);
    for (size_t at = from; at < to; at++) {
        for (size_t i = CLOSED; i-- > 0;) {
            const mgi_value header = self->headers[i];
            if (header.count == 0 || header.count > size_min(to - at, LONGEST_HEADER)) continue;
            if (mgi_same_text(mgi_text_part(text, at, at + header.count), header)) return at + header.count;
        }
    }
    return to;
}

static mgpt_status find_authors(encoding *self) {
    const conversation *talk = &self->conversation;
    const mgi_value text = output_of(&self->render);
    self->authors = mgpt_allocate(talk->tokenizer->context, text.count + 1, sizeof *self->authors);
    self->extents = mgpt_allocate(talk->tokenizer->context, talk->count + 1, sizeof *self->extents);
    if (!self->authors || !self->extents) return MGPT_ERROR_MEMORY;
    for (size_t start = 0, end = 0; start < text.count; start = end) {
        const uint16_t owner = text.owners[start];
        while (end < text.count && text.owners[end] == owner) end++;
        if (owner == 0) continue;
        memset(self->authors + start, is_assistant(&talk->messages[owner - 1]) ? MGI_AUTHOR_ASSISTANT : MGI_AUTHOR_USER,
               end - start);
        if (self->extents[owner].end == 0) self->extents[owner].start = start;
        self->extents[owner].end = end;
    }
    return MGPT_OK;
}

static mgpt_status find_replies(encoding *self) {
    const conversation *talk = &self->conversation;
    const mgi_value text = output_of(&self->render);
    size_t passed = 0, next_content = 0; /* The end of the last reply's content, and the first owned byte after it. */
    for (size_t i = 0, earlier_end = 0; i < talk->count; i++) {
        earlier_end = size_max(earlier_end, self->extents[i].end);
        if (!is_assistant(&talk->messages[i])) continue;
        if (self->places.count == 0) MGPT_TRY(find_headers(self));

        /* The header is in the template's own text: before the content or, if that is empty, after the last message. */
        const extent own = self->extents[i + 1];
        size_t from = size_max(passed, own.end ? own.start : earlier_end), to = from;
        while (own.end && from > passed && text.owners[from - 1] == 0) from--;
        if (!own.end) to = size_max(to, next_content);
        while (!own.end && to < text.count && text.owners[to] == 0) to++;
        const size_t start = pass_header(self, from, to);

        passed = size_max(start, own.end);
        next_content = size_max(next_content, passed);
        while (next_content < text.count && text.owners[next_content] == 0) next_content++;
        size_t *places = self->places.items;
        if (self->places.count > 0) places[self->places.count - 1] = size_min(places[self->places.count - 1], start);
        MGPT_TRY(mgi_array_append(talk->tokenizer->context, &self->places,
                                  (size_t[PLACES]){start, passed, next_content}, PLACES, sizeof start));
    }
    return MGPT_OK;
}

static mgpt_token_span span_of_reply(const mgpt_tokenizer *tokenizer, const int32_t *ids, const size_t places[PLACES]) {
    const size_t first = places[REPLY_START];
    for (size_t at = places[CONTENT_END]; at < places[NEXT_CONTENT]; at++) {
        const bool ends_turn = mgpt_tokenizer_is_end(tokenizer, ids[at]) ||
                               mgpt_tokenizer_token(tokenizer, ids[at]).type == MGPT_TOKEN_SPECIAL;
        if (ends_turn) return (mgpt_token_span){first, at + 1 - first};
    }
    return (mgpt_token_span){first, places[CONTENT_END] - first};
}

static mgpt_status pack_result(const encoding *self, mgpt_chat_ids **chat) {
    const mgpt_tokenizer *tokenizer = self->conversation.tokenizer;
    const size_t reply_count = self->places.count / PLACES, id_bytes = self->ids.count * sizeof(int32_t);
    mgpt_chat_ids *result =
        mgpt_allocate(tokenizer->context, 1, sizeof *result + reply_count * sizeof *result->replies + id_bytes);
    if (!result) return MGPT_ERROR_MEMORY;
    mgpt_token_span *replies = (mgpt_token_span *)(result + 1);
    int32_t *ids = (int32_t *)(replies + reply_count);
    if (id_bytes > 0) memcpy(ids, self->ids.items, id_bytes);
    for (size_t i = 0; i < reply_count; i++)
        replies[i] = span_of_reply(tokenizer, ids, (const size_t *)self->places.items + i * PLACES);
    *result = (mgpt_chat_ids){ids, self->ids.count, replies, reply_count};
    *chat = result;
    return MGPT_OK;
}

static mgpt_status encode_conversation(encoding *self, mgpt_chat_ids **chat) {
    MGPT_TRY(render_conversation(&self->conversation, &self->render));
    MGPT_TRY(find_authors(self));
    MGPT_TRY(find_replies(self));
    const mgi_marked_text text = {self->render.output.items, self->render.output.count, self->authors,
                                  MGI_AUTHOR_PROGRAM};
    const mgpt_status status = mgi_tokenizer_append_chat(self->conversation.tokenizer, &text, self->places.items,
                                                         self->places.count, &self->ids);
    if (status != MGPT_OK)
        return MGPT_FAIL(status, "in the conversation as its template lays it out, %s", mgpt_last_error());
    return pack_result(self, chat);
}

mgpt_status mgpt_chat_encode(const mgpt_tokenizer *tokenizer, const mgpt_message *messages, size_t count,
                             const mgpt_chat_options *options, mgpt_chat_ids **chat) {
    MGPT_REQUIRE(tokenizer && chat, "encoding a conversation needs a tokenizer and a place for the result");
    encoding self = {0};
    MGPT_TRY(start_conversation(tokenizer, messages, count, options, &self.conversation));
    const mgpt_status status = encode_conversation(&self, chat);
    mgi_render_free(&self.render);
    for (size_t i = 0; i < PROBES; i++) mgi_render_free(&self.probes[i]);
    mgpt_free(self.extents);
    mgpt_free(self.authors);
    mgpt_free(self.places.items);
    mgpt_free(self.ids.items);
    return status;
}
