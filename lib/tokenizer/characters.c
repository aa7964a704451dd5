/* The character tokenizer and the byte tokenizer. */
#include "core/utf8.h"
#include "tokenizer/vocabulary.h"

#include <inttypes.h>
#include <minigpt/io.h>
#include <string.h>
#include <utf8proc.h>

static mgpt_status append_token(mgpt_tokenizer *tokenizer, mgpt_token_type type, const char *bytes, size_t size) {
    return mgi_tokenizer_set_token(tokenizer, tokenizer->info.vocabulary, (mgpt_token){type, bytes, size, NULL});
}

static mgpt_status append_end_of_text(mgpt_tokenizer *tokenizer, bool wanted) {
    if (!wanted) return MGPT_OK;
    tokenizer->info.end_of_text = (int32_t)tokenizer->info.vocabulary;
    return append_token(tokenizer, MGPT_TOKEN_SPECIAL, MGI_END_OF_TEXT_NAME, strlen(MGI_END_OF_TEXT_NAME));
}

static bool has_end_of_text(const mgpt_tokenizer *tokenizer) {
    return mgpt_tokenizer_token(tokenizer, (int32_t)tokenizer->info.vocabulary - 1).type == MGPT_TOKEN_SPECIAL;
}

/* ---- Bytes ---- */

static mgpt_status fill_bytes(mgpt_tokenizer *tokenizer, bool end_of_text) {
    for (int value = 0; value < 256; value++) {
        const char byte = (char)value;
        MGPT_TRY(append_token(tokenizer, MGPT_TOKEN_NORMAL, &byte, 1));
    }
    return append_end_of_text(tokenizer, end_of_text);
}

static mgpt_status byte_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer) {
    return fill_bytes(tokenizer, builder->options.end_of_text);
}

static mgpt_status byte_read(mgpt_tokenizer *tokenizer, json_t *root) {
    const char *type;
    int end_of_text;
    json_error_t error;
    if (json_unpack_ex(root, &error, JSON_STRICT, "{ss sb}", "type", &type, "end_of_text", &end_of_text)) {
        return MGI_DAMAGED_TOKENIZER("%s", error.text);
    }
    return fill_bytes(tokenizer, end_of_text);
}

static json_t *byte_write(const mgpt_tokenizer *tokenizer) {
    return json_pack("{ss sb}", "type", "byte", "end_of_text", has_end_of_text(tokenizer));
}

static mgpt_status byte_encode(const mgpt_tokenizer *tokenizer, const char *restrict text, size_t size, uint64_t origin,
                               int32_t *restrict ids, size_t *count) {
    (void)tokenizer, (void)origin;
    for (size_t i = 0; i < size; i++) ids[i] = (unsigned char)text[i];
    *count = size;
    return MGPT_OK;
}

const mgi_tokenizer_type mgi_byte_tokenizer = {
    .kind = MGPT_TOKENIZER_BYTE,
    .name = "byte",
    .takes_any_bytes = true,
    .finish = byte_finish,
    .read = byte_read,
    .write = byte_write,
    .encode = byte_encode,
};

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

/* Moves `*at` past the next character of valid UTF-8. */
static inline int32_t next_character(const char *text, size_t size, size_t *at) {
    if ((unsigned char)text[*at] < 0x80) return (unsigned char)text[(*at)++];
    int32_t code_point;
    *at += mgi_utf8_read(text + *at, size - *at, &code_point);
    return code_point;
}

static inline int32_t get_code(const code_table *table, int32_t code_point) {
    return table && (size_t)code_point < table->size ? table->entries[code_point] : 0;
}

static mgpt_status char_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        const int32_t code_point = next_character(text, size, &at);
        if (!get_code(builder->data, code_point)) MGPT_TRY(set_code(builder->context, &builder->data, code_point, 1));
    }
    return MGPT_OK;
}

static mgpt_status append_character(mgpt_tokenizer *tokenizer, int32_t code_point) {
    utf8proc_uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code_point, bytes);
    MGPT_TRY(append_token(tokenizer, MGPT_TOKEN_NORMAL, (const char *)bytes, size));
    return set_code(tokenizer->context, &tokenizer->data, code_point, (int32_t)tokenizer->info.vocabulary);
}

static mgpt_status char_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer) {
    const code_table *seen = builder->data;
    for (size_t code_point = 0; code_point < seen->size; code_point++) {
        if (seen->entries[code_point]) MGPT_TRY(append_character(tokenizer, (int32_t)code_point));
    }
    return append_end_of_text(tokenizer, builder->options.end_of_text);
}

static mgpt_status char_read(mgpt_tokenizer *tokenizer, json_t *root) {
    const char *type;
    json_t *code_points;
    int end_of_text;
    json_error_t error;
    if (json_unpack_ex(root, &error, JSON_STRICT, "{ss so sb}", "type", &type, "code_points", &code_points,
                       "end_of_text", &end_of_text)) {
        return MGI_DAMAGED_TOKENIZER("%s", error.text);
    }
    if (json_array_size(code_points) == 0) return MGI_DAMAGED_TOKENIZER("it has no characters");
    for (size_t id = 0; id < json_array_size(code_points); id++) {
        size_t code_point;
        if (!mgi_json_get_size(json_array_get(code_points, id), INT32_MAX, &code_point) ||
            !utf8proc_codepoint_valid((int32_t)code_point) || get_code(tokenizer->data, (int32_t)code_point)) {
            return MGI_DAMAGED_TOKENIZER("token %zu is not a character, or repeats one", id);
        }
        MGPT_TRY(append_character(tokenizer, (int32_t)code_point));
    }
    return append_end_of_text(tokenizer, end_of_text);
}

static json_t *char_write(const mgpt_tokenizer *tokenizer) {
    const bool end_of_text = has_end_of_text(tokenizer);
    json_t *code_points = json_array();
    for (size_t id = 0; id < tokenizer->info.vocabulary - end_of_text; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, (int32_t)id);
        size_t at = 0;
        if (json_array_append_new(code_points, json_integer(next_character(token.bytes, token.size, &at)))) {
            json_decref(code_points);
            return NULL;
        }
    }
    return json_pack("{ss so sb}", "type", "char", "code_points", code_points, "end_of_text", end_of_text);
}

/* Whether the table has a character's parts, as it does if the training text was in Unicode's form NFD. */
static bool has_parts(const code_table *table, int32_t code_point) {
    utf8proc_int32_t parts[4];
    const utf8proc_ssize_t count = utf8proc_decompose_char(code_point, parts, 4, UTF8PROC_DECOMPOSE, NULL);
    bool has_all = count >= 2 && count <= 4;
    for (utf8proc_ssize_t i = 0; has_all && i < count; i++) has_all = get_code(table, parts[i]) != 0;
    return has_all;
}

static mgpt_status unknown_character(const code_table *table, mgpt_bytes bytes, int32_t code_point, uint64_t offset) {
    const char *cause = "its training text never had it";
    if (has_parts(table, code_point)) cause = "its training text had only the parts; convert this text to Unicode NFD";
    if (utf8proc_get_property(code_point)->combining_class)
        cause = "it is a combining accent; convert this text to Unicode NFC";
    if (code_point == 0) bytes = (mgpt_bytes){"\\0", 2};
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                     "the character '%.*s' (U+%04X) at offset %" PRIu64 " is not in the model's vocabulary: %s",
                     (int)bytes.size, (const char *)bytes.data, (unsigned)code_point, offset, cause);
}

static mgpt_status char_encode(const mgpt_tokenizer *tokenizer, const char *restrict text, size_t size, uint64_t origin,
                               int32_t *restrict ids, size_t *count) {
    const code_table *table = tokenizer->data;
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        const size_t start = at;
        const int32_t code_point = next_character(text, size, &at), entry = get_code(table, code_point);
        if (!entry) return unknown_character(table, (mgpt_bytes){text + start, at - start}, code_point, origin + start);
        ids[written++] = entry - 1;
    }
    *count = written;
    return MGPT_OK;
}

const mgi_tokenizer_type mgi_char_tokenizer = {
    .kind = MGPT_TOKENIZER_CHAR,
    .name = "char",
    .learn = char_learn,
    .finish = char_finish,
    .free_builder_data = mgpt_free,
    .read = char_read,
    .write = char_write,
    .encode = char_encode,
    .free_data = mgpt_free,
};
