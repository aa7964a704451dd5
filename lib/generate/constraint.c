/* Constraints on PCRE2. A hard partial match says whether a text is the start of something that matches. */
#include "core/utf8.h"
#include "generate/json_schema.h"
#include "generate/matcher.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { SMALLEST_JIT_STACK = 32 << 10, LARGEST_JIT_STACK = 8 << 20, LONGEST_CHARACTER = 4 };

struct mgpt_constraint {
    /* A user's pattern is one expression over characters. A schema is a grammar, whose lexemes are expressions over
     * bytes and spell out which are UTF-8. */
    bool is_schema;
    mgi_grammar grammar;
    mgi_array codes; /* A pcre2_code pointer for each expression. */
    mgi_array named; /* The characters beyond ASCII that a user's pattern names, each in LONGEST_CHARACTER bytes. */
};

static pcre2_code *code_at(const mgpt_constraint *self, size_t index) {
    return ((pcre2_code **)self->codes.items)[index];
}

void mgpt_constraint_destroy(mgpt_constraint *constraint) {
    if (!constraint) return;
    for (size_t i = 0; i < constraint->codes.count; i++) pcre2_code_free(code_at(constraint, i));
    mgi_grammar_free(&constraint->grammar);
    mgpt_free(constraint->codes.items);
    mgpt_free(constraint->named.items);
    mgpt_free(constraint);
}

static mgpt_status compile(const mgpt_constraint *self, const char *pattern, pcre2_code **code) {
    /* By default $ also matches before a last newline, which would then be a dead end. */
    const uint32_t options =
        PCRE2_ANCHORED | PCRE2_DOLLAR_ENDONLY | (self->is_schema ? 0 : PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C);
    int error;
    PCRE2_SIZE offset;
    *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &error, &offset, NULL);
    if (*code) return MGPT_OK;
    if (error == PCRE2_ERROR_HEAP_FAILED) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for a constraint");
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(error, reason, sizeof reason);
    return self->is_schema
               ? MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the schema is too large for PCRE2: %s", reason)
               : MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the pattern is wrong at offset %zu: %s", (size_t)offset, reason);
}

static mgpt_status add_expression(mgpt_context *context, mgpt_constraint *self, const char *pattern) {
    MGPT_TRY(mgi_array_reserve(context, &self->codes, self->codes.count + 1, sizeof(pcre2_code *)));
    pcre2_code **code = (pcre2_code **)self->codes.items + self->codes.count;
    MGPT_TRY(compile(self, pattern, code));
    self->codes.count++;
    /* Where this fails, as in a process that may not make code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(*code, PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD);
    return MGPT_OK;
}

static mgpt_status list_named_characters(mgpt_context *context, mgpt_constraint *self, const char *pattern) {
    for (const char *at = pattern, *end = at + strlen(at); at < end; at++) {
        int32_t character = 0;
        mgi_utf8_read(at, (size_t)(end - at), &character);
        if (strncmp(at, "\\x{", 3) == 0) character = (int32_t)strtol(at + 3, NULL, 16);
        if (character < 0x80 || character > 0x10FFFF) continue;
        utf8proc_uint8_t bytes[LONGEST_CHARACTER] = {0};
        utf8proc_encode_char(character, bytes);
        MGPT_TRY(mgi_array_append(context, &self->named, bytes, 1, sizeof bytes));
    }
    return MGPT_OK;
}

static mgpt_status read_pattern(mgpt_context *context, mgpt_constraint *self, const char *pattern) {
    /* Alone first, so that an error has the user's own offset, and no stray bracket can close the one below. */
    pcre2_code *alone;
    MGPT_TRY(compile(self, pattern, &alone));
    pcre2_code_free(alone);
    MGPT_TRY(list_named_characters(context, self, pattern));
    /* PCRE2 takes this setting, which gives \w and \d every script, only at the very start. */
    static const char unicode[] = "(*UCP)";
    const size_t setting = strncmp(pattern, unicode, sizeof unicode - 1) == 0 ? sizeof unicode - 1 : 0;
    /* \E closes a quotation that was left open, the newline closes a comment, and \z is the end of the text. */
    static const char end[] = "\\E(?x)\n)\\z";
    mgi_pattern whole = {.context = context};
    mgi_pattern_add_bytes(&whole, unicode, setting);
    mgi_pattern_add(&whole, "(?:");
    mgi_pattern_add(&whole, pattern + setting);
    mgi_pattern_add_bytes(&whole, end, sizeof end);
    const mgpt_status status = whole.status == MGPT_OK ? add_expression(context, self, whole.text.items) : whole.status;
    mgpt_free(whole.text.items);
    return status;
}

static mgpt_status read_schema(mgpt_context *context, mgpt_constraint *self, mgpt_bytes schema) {
    MGPT_TRY(mgi_json_schema_to_grammar(context, schema, &self->grammar));
    const char *pattern = self->grammar.lexemes.text.items;
    for (size_t i = 0; i < self->grammar.lexeme_count; i++, pattern += strlen(pattern) + 1)
        MGPT_TRY(add_expression(context, self, pattern));
    return MGPT_OK;
}

static mgpt_status create(mgpt_context *context, mgpt_bytes source, bool is_schema, mgpt_constraint **constraint) {
    mgpt_constraint *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->is_schema = is_schema;
    const mgpt_status status =
        is_schema ? read_schema(context, self, source) : read_pattern(context, self, source.data);
    if (status == MGPT_OK) {
        *constraint = self;
    } else {
        mgpt_constraint_destroy(self);
    }
    return status;
}

mgpt_status mgpt_constraint_from_pattern(mgpt_context *context, const char *pattern, mgpt_constraint **constraint) {
    MGPT_REQUIRE(context && pattern && constraint, "context, pattern or constraint is NULL");
    return create(context, (mgpt_bytes){pattern, strlen(pattern)}, false, constraint);
}

mgpt_status mgpt_constraint_from_schema(mgpt_context *context, const char *json, size_t size,
                                        mgpt_constraint **constraint) {
    MGPT_REQUIRE(context && json && constraint, "context, json or constraint is NULL");
    return create(context, (mgpt_bytes){json, size}, true, constraint);
}

/* ---- Matching ---- */

struct mgi_matcher {
    mgpt_context *context;
    const mgpt_constraint *constraint;
    pcre2_match_data *match;
    pcre2_match_context *settings;
    pcre2_jit_stack *stack; /* NULL if PCRE2 has no JIT. */
    mgi_parser *parser;     /* It has read the text. NULL for a user's pattern. */
    mgi_array text;         /* Bytes that are on trial lie just after its end. */
    int error;              /* PCRE2's code for the first failure, or 0. Our own lack of memory gets its code too. */
};

/* An mgi_lexeme_test. For a user's pattern, the bytes are known to be whole characters. */
static bool matches(void *matcher, size_t expression, size_t start, size_t end, bool whole) {
    mgi_matcher *self = matcher;
    if (self->error) return false;
    const int result = pcre2_match(code_at(self->constraint, expression), self->text.items, end, start,
                                   (whole ? 0 : PCRE2_PARTIAL_HARD) | PCRE2_NO_UTF_CHECK, self->match, self->settings);
    if (result >= 0) return pcre2_get_ovector_pointer(self->match)[1] == end; /* (*ACCEPT) can end it early. */
    if (result != PCRE2_ERROR_PARTIAL && result != PCRE2_ERROR_NOMATCH) self->error = result;
    return result == PCRE2_ERROR_PARTIAL;
}

static bool starts_pattern(mgi_matcher *self, size_t size) { return matches(self, 0, 0, size, false); }

mgpt_status mgi_matcher_create(mgpt_context *context, const mgpt_constraint *constraint, mgi_matcher **matcher) {
    mgi_matcher *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgi_matcher){.context = context,
                          .constraint = constraint,
                          .match = pcre2_match_data_create(1, NULL),
                          .settings = pcre2_match_context_create(NULL),
                          .stack = pcre2_jit_stack_create(SMALLEST_JIT_STACK, LARGEST_JIT_STACK, NULL)};
    if (!self->match || !self->settings || mgi_array_reserve(context, &self->text, 0, 1) != MGPT_OK ||
        (constraint->is_schema &&
         mgi_parser_create(context, &constraint->grammar, matches, self, &self->parser) != MGPT_OK)) {
        mgi_matcher_destroy(self);
        return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for matching a constraint");
    }
    if (self->stack) pcre2_jit_stack_assign(self->settings, NULL, self->stack);
    *matcher = self;
    return MGPT_OK;
}

void mgi_matcher_destroy(mgi_matcher *self) {
    if (!self) return;
    pcre2_match_data_free(self->match);
    pcre2_match_context_free(self->settings);
    pcre2_jit_stack_free(self->stack);
    mgi_parser_destroy(self->parser);
    mgpt_free(self->text.items);
    mgpt_free(self);
}

mgpt_status mgi_matcher_status(const mgi_matcher *self) {
    if (self->error == 0) return MGPT_OK;
    if (self->error == PCRE2_ERROR_NOMEMORY)
        return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for matching a constraint to %zu bytes", self->text.count);
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(self->error, reason, sizeof reason);
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "PCRE2 gave up on the constraint after %zu bytes of text: %s",
                     self->text.count, reason);
}

/* Puts a character at offset `at`, if the bytes start with one, and tests the text up to its end. */
static bool allows_character(mgi_matcher *self, size_t at, const char bytes[LONGEST_CHARACTER]) {
    int32_t character;
    const size_t size = mgi_utf8_read(bytes, LONGEST_CHARACTER, &character);
    memcpy((char *)self->text.items + at, bytes, size);
    return size > 0 && starts_pattern(self, at + size);
}

/* PCRE2 takes no half of a character, and there can be 262,144 ways to finish one. So this tries the lowest character
 * for each next byte, which finds any broad class, and then those that the pattern names. */
static bool allows_unfinished(mgi_matcher *self, size_t at, size_t size) {
    char bytes[LONGEST_CHARACTER] = {'\x80', '\x80', '\x80', '\x80'};
    memcpy(bytes, (char *)self->text.items + at, size);
    for (int next = 0x80; next < 0xC0; next++) {
        bytes[size] = (char)next;
        if (allows_character(self, at, bytes)) return true;
    }
    const mgi_array *named = &self->constraint->named;
    for (size_t i = 0; i < named->count; i++) {
        const char *candidate = (const char *)named->items + i * LONGEST_CHARACTER;
        if (memcmp(candidate, bytes, size) == 0 && allows_character(self, at, candidate)) return true;
    }
    return false;
}

static bool starts_schema(mgi_matcher *self, size_t size) {
    if (mgi_parser_read(self->parser, size) != MGPT_OK) self->error = PCRE2_ERROR_NOMEMORY;
    const bool is_alive = !self->error && mgi_parser_is_alive(self->parser);
    mgi_parser_rewind(self->parser, self->text.count);
    return is_alive;
}

bool mgi_matcher_allows(mgi_matcher *self, const char *bytes, size_t size) {
    const size_t end = self->text.count + size;
    if (mgi_array_reserve(self->context, &self->text, end + LONGEST_CHARACTER, 1) != MGPT_OK) {
        self->error = PCRE2_ERROR_NOMEMORY;
        return false;
    }
    char *text = self->text.items;
    memcpy(text + self->text.count, bytes, size);
    if (self->parser) return starts_schema(self, end);

    const size_t finished = mgi_utf8_finished(text, end);
    for (size_t at = mgi_utf8_finished(text, self->text.count), read; at < finished; at += read) {
        int32_t character;
        read = mgi_utf8_read(text + at, finished - at, &character);
        if (read == 0) return false;
    }
    return finished == end ? starts_pattern(self, end) : allows_unfinished(self, finished, end - finished);
}

mgpt_status mgi_matcher_append(mgi_matcher *self, const char *bytes, size_t size) {
    MGPT_TRY(mgi_array_append(self->context, &self->text, bytes, size, 1));
    return self->parser ? mgi_parser_read(self->parser, self->text.count) : MGPT_OK;
}

bool mgi_matcher_is_complete(mgi_matcher *self) {
    if (self->parser) return !self->error && mgi_parser_is_complete(self->parser);
    const size_t size = self->text.count;
    return mgi_utf8_finished(self->text.items, size) == size && matches(self, 0, 0, size, true);
}

bool mgi_matcher_is_finished(mgi_matcher *self) {
    if (!mgi_matcher_is_complete(self)) return false;
    for (int byte = 0; byte < 256; byte++) {
        if (mgi_matcher_allows(self, &(char){(char)byte}, 1)) return false;
    }
    return true;
}
