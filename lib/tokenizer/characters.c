/* The character tokenizer and the byte tokenizer. */
#include "core/utf8.h"
#include "tokenizer/vocabulary.h"

#include <string.h>
#include <utf8proc.h>

static mgpt_status append_token(mgpt_tokenizer *tokenizer, const char *bytes, size_t size) {
    const mgpt_token token = {MGPT_TOKEN_NORMAL, bytes, size, NULL};
    return mgi_tokenizer_set_token(tokenizer, tokenizer->info.vocabulary, token);
}

static mgpt_status append_end_of_text(mgpt_tokenizer *tokenizer, bool wanted) {
    if (!wanted || tokenizer->info.end_of_text != MGPT_NO_TOKEN) return MGPT_OK;
    return mgi_append_special_token(tokenizer, MGI_END_OF_TEXT_NAME);
}

/* ---- Bytes ---- */

static mgpt_status append_bytes(mgpt_tokenizer *tokenizer) {
    for (int value = 0; value < 256; value++) MGPT_TRY(append_token(tokenizer, &(char){(char)value}, 1));
    return MGPT_OK;
}

static mgpt_status byte_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer) {
    MGPT_TRY(append_bytes(tokenizer));
    return append_end_of_text(tokenizer, builder->options.end_of_text);
}

static mgpt_status byte_encode(mgi_encoder *encoder, const char *restrict text, size_t size) {
    int32_t *restrict ids = (int32_t *)encoder->ids->items + encoder->ids->count;
    for (size_t i = 0; i < size; i++) ids[i] = (unsigned char)text[i];
    encoder->ids->count += size;
    return MGPT_OK;
}

/* ---- Characters ---- */

/* Both the builder's data and the tokenizer's: a number for each code point, which is 0 for one that is absent and, in
 * a tokenizer, otherwise one more than its id. */
typedef struct code_table {
    size_t size;
    int32_t entries[];
} code_table;

static mgpt_status set_code(mgpt_context *context, void **data, int32_t code_point, int32_t entry) {
    code_table *table = *data;
    if (!table || (size_t)code_point >= table->size) {
        size_t size = 256;
        while (size <= (size_t)code_point) size *= 2;
        table = mgpt_reallocate(context, table, 1, sizeof *table + size * sizeof *table->entries);
        if (!table) return MGPT_ERROR_MEMORY;
        table->size = size;
        *data = table;
    }
    table->entries[code_point] = entry;
    return MGPT_OK;
}

static inline int32_t get_code(const code_table *table, int32_t code_point) {
    return table && (size_t)code_point < table->size ? table->entries[code_point] : 0;
}

static mgpt_status char_start(mgpt_tokenizer *draft) {
    draft->normalizer.kind = MGI_NORMALIZE_NFC;
    return MGPT_OK;
}

/* Most of a text is ASCII that has been seen already. Every table has room for ASCII. */
static inline size_t pass_known_ascii(const code_table *table, const char *text, size_t size, size_t at) {
    while (table && at < size && (unsigned char)text[at] < 0x80 && table->entries[(unsigned char)text[at]]) at++;
    return at;
}

static mgpt_status char_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size) {
    for (size_t at = pass_known_ascii(builder->data, text, size, 0); at < size;
         at = pass_known_ascii(builder->data, text, size, at)) {
        const int32_t code_point = mgi_utf8_next(text, size, &at);
        if (!get_code(builder->data, code_point))
            MGPT_TRY(set_code(builder->draft->context, &builder->data, code_point, 1));
    }
    return MGPT_OK;
}

static mgpt_status append_character(mgpt_tokenizer *tokenizer, int32_t code_point) {
    utf8proc_uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code_point, bytes);
    MGPT_TRY(append_token(tokenizer, (const char *)bytes, size));
    return set_code(tokenizer->context, &tokenizer->data, code_point, (int32_t)tokenizer->info.vocabulary);
}

/* A tokenizer that is being grown starts with the tokens of its base. */
static mgpt_status char_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer) {
    const code_table *seen = builder->data;
    tokenizer->normalizer = builder->draft->normalizer;
    for (int32_t code_point = 0; seen && (size_t)code_point < seen->size; code_point++) {
        if (seen->entries[code_point] && !get_code(tokenizer->data, code_point))
            MGPT_TRY(append_character(tokenizer, code_point));
    }
    return append_end_of_text(tokenizer, builder->options.end_of_text);
}

/* Whether the table has a character's parts, as it does if it was built from NFD text without normalising. */
static bool has_parts(const code_table *table, int32_t code_point) {
    utf8proc_int32_t parts[4];
    const utf8proc_ssize_t count = utf8proc_decompose_char(code_point, parts, 4, UTF8PROC_DECOMPOSE, NULL);
    bool has_all = count >= 2 && count <= 4;
    for (utf8proc_ssize_t i = 0; has_all && i < count; i++) has_all = get_code(table, parts[i]) != 0;
    return has_all;
}

static const char *why_unknown(const mgpt_tokenizer *tokenizer, int32_t code_point) {
    if (tokenizer->normalizer.kind == MGI_NORMALIZE_NOTHING) {
        if (utf8proc_get_property(code_point)->combining_class)
            return "it is a combining accent; convert this text to Unicode NFC";
        if (has_parts(tokenizer->data, code_point))
            return "its training text had only the parts; convert this text to Unicode NFD";
    }
    return "its training text never had it";
}

static mgpt_status char_encode(mgi_encoder *encoder, const char *restrict text, size_t size) {
    const code_table *table = encoder->tokenizer->data;
    int32_t *restrict ids = encoder->ids->items;
    size_t count = encoder->ids->count;
    for (size_t at = 0; at < size;) {
        const int32_t code_point = mgi_utf8_next(text, size, &at);
        const int32_t entry = code_point < 0x80 ? table->entries[code_point] : get_code(table, code_point);
        if (!entry) {
            encoder->unknown = text + at - 1;
            return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "%s", why_unknown(encoder->tokenizer, code_point));
        }
        ids[count++] = entry - 1;
    }
    encoder->ids->count = count;
    return MGPT_OK;
}

static size_t char_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    return tokenizer->normalizer.kind == MGI_NORMALIZE_NFC ? mgi_nfc_cut(text, size) : mgi_utf8_finished(text, size);
}

/* ---- JSON ----
 * The ids run through "code_points" (or the 256 bytes), then the end-of-text token if "end_of_text" is true, and then
 * the tokens in "later". There a number is a character, and a string is the name of a special token. */

static mgpt_status read_tokens(mgpt_tokenizer *tokenizer, const json_t *tokens) {
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *token = json_array_get(tokens, i);
        size_t code_point;
        if (json_is_string(token)) {
            MGPT_TRY(mgi_append_special_token(tokenizer, json_string_value(token)));
        } else if (tokenizer->info.kind == MGPT_TOKENIZER_CHAR && mgi_json_get_size(token, INT32_MAX, &code_point) &&
                   utf8proc_codepoint_valid((int32_t)code_point) && !get_code(tokenizer->data, (int32_t)code_point)) {
            MGPT_TRY(append_character(tokenizer, (int32_t)code_point));
        } else {
            return MGI_DAMAGED_TOKENIZER("token %zu is not a character, or repeats one", tokenizer->info.vocabulary);
        }
    }
    return MGPT_OK;
}

static mgpt_status byte_read(mgpt_tokenizer *tokenizer, json_t *root) {
    const char *type;
    json_t *later = NULL;
    int end_of_text;
    json_error_t error;
    if (json_unpack_ex(root, &error, JSON_STRICT, "{ss sb s?o}", "type", &type, "end_of_text", &end_of_text, "later",
                       &later)) {
        return MGI_DAMAGED_TOKENIZER("%s", error.text);
    }
    MGPT_TRY(append_bytes(tokenizer));
    MGPT_TRY(append_end_of_text(tokenizer, end_of_text));
    return read_tokens(tokenizer, later);
}

static mgpt_status char_read(mgpt_tokenizer *tokenizer, json_t *root) {
    const char *type;
    json_t *code_points, *later = NULL;
    int end_of_text, nfc = 0;
    json_error_t error;
    if (json_unpack_ex(root, &error, JSON_STRICT, "{ss so sb s?o s?b}", "type", &type, "code_points", &code_points,
                       "end_of_text", &end_of_text, "later", &later, "nfc", &nfc)) {
        return MGI_DAMAGED_TOKENIZER("%s", error.text);
    }
    if (!json_is_integer(json_array_get(code_points, 0))) return MGI_DAMAGED_TOKENIZER("it has no characters");
    if (nfc) tokenizer->normalizer.kind = MGI_NORMALIZE_NFC;
    MGPT_TRY(read_tokens(tokenizer, code_points));
    MGPT_TRY(append_end_of_text(tokenizer, end_of_text));
    return read_tokens(tokenizer, later);
}

static json_t *write_tokens(const mgpt_tokenizer *tokenizer, int32_t first, int32_t end) {
    json_t *tokens = json_array();
    int failed = 0;
    for (int32_t id = first; id < end; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        size_t at = 0;
        failed |= json_array_append_new(tokens, token.type == MGPT_TOKEN_SPECIAL
                                                    ? json_string(token.name)
                                                    : json_integer(mgi_utf8_next(token.bytes, token.size, &at)));
    }
    return mgi_json_unless_failed(tokens, failed);
}

static json_t *write_either(const mgpt_tokenizer *tokenizer) {
    int32_t plain = 0;
    while (mgpt_tokenizer_token(tokenizer, plain).type == MGPT_TOKEN_NORMAL) plain++;
    const bool end_of_text = strcmp(mgpt_tokenizer_token(tokenizer, plain).name, MGI_END_OF_TEXT_NAME) == 0;
    const int32_t later = plain + end_of_text, end = (int32_t)tokenizer->info.vocabulary;

    json_t *root = json_pack("{ss}", "type", tokenizer->info.name);
    int failed = 0;
    if (tokenizer->info.kind == MGPT_TOKENIZER_CHAR)
        failed |= json_object_set_new(root, "code_points", write_tokens(tokenizer, 0, plain));
    failed |= json_object_set_new(root, "end_of_text", json_boolean(end_of_text));
    if (later < end) failed |= json_object_set_new(root, "later", write_tokens(tokenizer, later, end));
    if (tokenizer->normalizer.kind == MGI_NORMALIZE_NFC) failed |= json_object_set_new(root, "nfc", json_true());
    return mgi_json_unless_failed(root, failed);
}

const mgi_tokenizer_type mgi_byte_tokenizer = {
    .kind = MGPT_TOKENIZER_BYTE,
    .name = "byte",
    .takes_any_bytes = true,
    .finish = byte_finish,
    .read = byte_read,
    .write = write_either,
    .encode = byte_encode,
};

const mgi_tokenizer_type mgi_char_tokenizer = {
    .kind = MGPT_TOKENIZER_CHAR,
    .name = "char",
    .start = char_start,
    .learn = char_learn,
    .finish = char_finish,
    .free_builder_data = mgpt_free,
    .read = char_read,
    .write = write_either,
    .encode = char_encode,
    .cut = char_cut,
    .free_data = mgpt_free,
};
