/* Markers, and the tokens that end a text. */
#include "tokenizer/vocabulary.h"

#include <string.h>

/* ---- End tokens ---- */

bool mgpt_tokenizer_is_end(const mgpt_tokenizer *tokenizer, int32_t id) {
    for (size_t i = 0; i < tokenizer->info.end_token_count; i++) {
        if (tokenizer->end_tokens[i] == id) return true;
    }
    return false;
}

mgpt_status mgpt_tokenizer_add_end_token(mgpt_tokenizer *tokenizer, int32_t id) {
    MGPT_REQUIRE(tokenizer, "the tokenizer is NULL");
    mgpt_tokenizer_info *info = &tokenizer->info;
    MGPT_REQUIRE(mgpt_tokenizer_token(tokenizer, id).type != MGPT_TOKEN_UNUSED,
                 "id %d cannot end a text in this %s tokenizer of %zu tokens", (int)id, info->name, info->vocabulary);
    if (mgpt_tokenizer_is_end(tokenizer, id)) return MGPT_OK;
    MGPT_REQUIRE(info->end_token_count < MGPT_MAX_END_TOKENS,
                 "a tokenizer may have %d end tokens, and id %d is one more", MGPT_MAX_END_TOKENS, (int)id);
    tokenizer->end_tokens[info->end_token_count++] = id;
    info->end_of_text = tokenizer->end_tokens[0];
    return MGPT_OK;
}

mgpt_status mgi_set_end_of_text(mgpt_tokenizer *tokenizer, int32_t id) {
    MGPT_TRY(mgpt_tokenizer_add_end_token(tokenizer, id));
    size_t at = 0;
    while (tokenizer->end_tokens[at] != id) at++;
    memmove(tokenizer->end_tokens + 1, tokenizer->end_tokens, at * sizeof id);
    tokenizer->info.end_of_text = tokenizer->end_tokens[0] = id;
    return MGPT_OK;
}

/* ---- Finding markers ---- */

/* The least trusted author who may spell a marker. Qwen's <think> and <tool_call> steer the model although they are not
 * special. They are known by being tags that the file lists outside its "vocab", unlike Gemma's HTML tags. */
static mgi_author allowed_author(const mgpt_tokenizer *tokenizer, int32_t id) {
    const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
    if (token.type == MGPT_TOKEN_SPECIAL || mgpt_tokenizer_is_end(tokenizer, id)) return MGI_AUTHOR_PROGRAM;
    const bool is_tag =
        (size_t)id >= tokenizer->first_added && token.bytes[0] == '<' && token.bytes[token.size - 1] == '>';
    return is_tag ? MGI_AUTHOR_ASSISTANT : MGI_AUTHOR_USER;
}

static mgi_marker match_at(const mgpt_tokenizer *tokenizer, mgi_marker_set set, const mgi_marked_text *text,
                           size_t start) {
    mgi_marker longest = {start, start, MGPT_NO_TOKEN};
    mgi_author least_trusted = text->author;
    uint32_t node = set;
    for (size_t at = start; at < text->size; at++) {
        const mgi_pair_slot *edge = mgi_pair_map_find(&tokenizer->markers.trie, node, (unsigned char)text->bytes[at]);
        if (!edge) break;
        node = edge->index;
        if (text->authors && text->authors[at] > least_trusted) least_trusted = text->authors[at];
        if (edge->id != MGPT_NO_TOKEN && least_trusted <= allowed_author(tokenizer, edge->id))
            longest = (mgi_marker){start, at + 1, edge->id};
    }
    return longest;
}

mgi_marker mgi_find_marker(const mgpt_tokenizer *tokenizer, mgi_marker_set set, const mgi_marked_text *text,
                           size_t from) {
    const bool *starts = tokenizer->markers.starts[set];
    for (size_t at = tokenizer->markers.counts[set] ? from : text->size; at < text->size; at++) {
        if (!starts[(unsigned char)text->bytes[at]]) continue;
        const mgi_marker marker = match_at(tokenizer, set, text, at);
        if (marker.id != MGPT_NO_TOKEN) return marker;
    }
    return (mgi_marker){text->size, text->size, MGPT_NO_TOKEN};
}

/* ---- Adding markers ---- */

mgpt_status mgi_check_token_name(const char *name) {
    const size_t size = strlen(name);
    if (size > 0 && size <= MGPT_MAX_TOKEN_NAME) return MGPT_OK;
    return MGI_DAMAGED_TOKENIZER("a token's name has %zu bytes; it must have from 1 to %d", size, MGPT_MAX_TOKEN_NAME);
}

static mgpt_status add_spelling(mgpt_tokenizer *tokenizer, mgi_marker_set set, mgpt_bytes spelling, int32_t id) {
    mgi_markers *self = &tokenizer->markers;
    const char *bytes = spelling.data;
    if (spelling.size == 0) return MGPT_OK;
    mgi_pair_slot *edge = NULL;
    for (size_t at = 0; at < spelling.size; at++) {
        const uint32_t node = edge ? edge->index : set, new_node = (uint32_t)(MGI_MARKER_SETS + self->trie.count);
        MGPT_TRY(mgi_pair_map_insert(tokenizer->context, &self->trie, node, (unsigned char)bytes[at], new_node, &edge));
    }
    if (edge->id != MGPT_NO_TOKEN) return MGI_DAMAGED_TOKENIZER("\"%.*s\" is added twice", (int)spelling.size, bytes);
    edge->id = id;
    self->starts[set][(unsigned char)bytes[0]] = true;
    self->counts[set]++;

    mgi_tokenizer_join(tokenizer, bytes, spelling.size);
    if (tokenizer->normalizer.prefix == MGI_PREFIX_ALWAYS) {
        /* What follows a marker gets a space before it, which it would not get as the start of a later piece. */
        mgi_tokenizer_join(tokenizer, (const char[]){bytes[spelling.size - 1], ' '}, 2);
        mgi_tokenizer_join(tokenizer, (const char[]){bytes[spelling.size - 1], '\n'}, 2);
    }
    return MGPT_OK;
}

static mgpt_status add_normalized_spelling(mgpt_tokenizer *tokenizer, mgpt_bytes name, int32_t id) {
    const mgi_normalizer *normalizer = &tokenizer->normalizer;
    if (normalizer->kind == MGI_NORMALIZE_NOTHING || normalizer->is_metaspace)
        return add_spelling(tokenizer, MGI_NORMALIZED_MARKERS, name, id);
    mgi_array room = {0};
    mgpt_bytes spelling;
    mgpt_status status =
        mgi_normalize(tokenizer->context, normalizer, name, normalizer->prefix != MGI_PREFIX_NEVER, &room, &spelling);
    if (status == MGPT_OK) status = add_spelling(tokenizer, MGI_NORMALIZED_MARKERS, spelling, id);
    for (size_t i = 0; status == MGPT_OK && i < spelling.size; i++) {
        const unsigned char byte = ((const unsigned char *)spelling.data)[i];
        if (byte < ' ' || (byte == ' ' && i > 0)) tokenizer->forbids_cuts = true;
    }
    mgpt_free(room.items);
    return status;
}

mgpt_status mgi_set_marker(mgpt_tokenizer *tokenizer, size_t id, const char *name, mgpt_token_type type,
                           bool normalized) {
    const mgpt_bytes spelling = {name, strlen(name)};
    MGPT_TRY(mgi_check_token_name(name));
    if (mgpt_tokenizer_token(tokenizer, (int32_t)id).type == MGPT_TOKEN_UNUSED)
        MGPT_TRY(mgi_tokenizer_set_token(tokenizer, id, (mgpt_token){type, name, spelling.size, NULL}));
    mgi_token_entry *entry = (mgi_token_entry *)tokenizer->entries.items + id;
    entry->type = (uint8_t)type;
    entry->normalized = normalized;
    if (strcmp(name, MGI_END_OF_TEXT_NAME) == 0) MGPT_TRY(mgpt_tokenizer_add_end_token(tokenizer, (int32_t)id));

    if (!normalized || allowed_author(tokenizer, (int32_t)id) != MGI_AUTHOR_USER)
        MGPT_TRY(add_spelling(tokenizer, MGI_CHAT_MARKERS, spelling, (int32_t)id));
    /* To a tokenizer of characters or bytes, only a chat template can spell a marker. */
    if (tokenizer->info.kind == MGPT_TOKENIZER_CHAR || tokenizer->info.kind == MGPT_TOKENIZER_BYTE) return MGPT_OK;
    return normalized ? add_normalized_spelling(tokenizer, spelling, (int32_t)id)
                      : add_spelling(tokenizer, MGI_RAW_MARKERS, spelling, (int32_t)id);
}

mgpt_status mgi_append_special_token(mgpt_tokenizer *tokenizer, const char *name) {
    MGPT_REQUIRE(tokenizer->info.vocabulary < MGPT_MAX_VOCABULARY, "a tokenizer may have %d tokens, and %s is one more",
                 MGPT_MAX_VOCABULARY, name);
    return mgi_set_marker(tokenizer, tokenizer->info.vocabulary, name, MGPT_TOKEN_SPECIAL, false);
}
