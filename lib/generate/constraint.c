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
    pcre2_code *code;
    /* A user's pattern matches characters. A schema's matches bytes, and spells out which are UTF-8. */
    bool matches_characters;
    mgi_array named; /* The characters beyond ASCII that a user's pattern names, each in LONGEST_CHARACTER bytes. */
};

void mgpt_constraint_destroy(mgpt_constraint *constraint) {
    if (!constraint) return;
    pcre2_code_free(constraint->code);
    mgpt_free(constraint->named.items);
    mgpt_free(constraint);
}

static mgpt_status compile(mgpt_constraint *self, const char *pattern, size_t size) {
    /* By default $ also matches before a last newline, which would then be a dead end. */
    const uint32_t options =
        PCRE2_ANCHORED | PCRE2_DOLLAR_ENDONLY | (self->matches_characters ? PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C : 0);
    int code;
    PCRE2_SIZE offset;
    pcre2_code_free(self->code);
    self->code = pcre2_compile((PCRE2_SPTR)pattern, size, options, &code, &offset, NULL);
    if (self->code) return MGPT_OK;
    if (code == PCRE2_ERROR_HEAP_FAILED) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for a constraint");
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(code, reason, sizeof reason);
    return self->matches_characters
               ? MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the pattern is wrong at offset %zu: %s", (size_t)offset, reason)
               : MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the schema is too large for PCRE2: %s", reason);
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

/* `whole` is the pattern with its end tied to the end of the text. */
static mgpt_status read_pattern(mgpt_context *context, mgpt_constraint *self, mgpt_bytes pattern, mgi_array *whole) {
    self->matches_characters = true;
    /* Alone first, so that an error has the user's own offset, and no stray bracket can close the one below. */
    MGPT_TRY(compile(self, pattern.data, pattern.size));
    MGPT_TRY(list_named_characters(context, self, pattern.data));
    /* PCRE2 takes this setting, which gives \w and \d every script, only at the very start. */
    static const char unicode[] = "(*UCP)";
    const size_t setting = strncmp(pattern.data, unicode, sizeof unicode - 1) == 0 ? sizeof unicode - 1 : 0;
    MGPT_TRY(mgi_array_append(context, whole, unicode, setting, 1));
    MGPT_TRY(mgi_array_append(context, whole, "(?:", 3, 1));
    MGPT_TRY(mgi_array_append(context, whole, (const char *)pattern.data + setting, pattern.size - setting, 1));
    /* \E closes a quotation that was left open, and the newline a comment. */
    static const char end[] = "\\E(?x)\n)\\z";
    return mgi_array_append(context, whole, end, sizeof end - 1, 1);
}

static mgpt_status create(mgpt_context *context, mgpt_bytes source, bool is_schema, mgpt_constraint **constraint) {
    mgpt_constraint *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    mgi_array pattern = {0};
    mgpt_status status = is_schema ? mgi_json_schema_to_pattern(context, source, &pattern)
                                   : read_pattern(context, self, source, &pattern);
    if (status == MGPT_OK) status = compile(self, pattern.items, pattern.count);
    mgpt_free(pattern.items);
    if (status != MGPT_OK) {
        mgpt_constraint_destroy(self);
        return status;
    }
    /* Where this fails, as in a process that may not make code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD);
    *constraint = self;
    return MGPT_OK;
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
    mgi_array text;         /* Bytes that are on trial lie just after its end. */
    int error;              /* PCRE2's code for the first failure, or 0. */
};

mgpt_status mgi_matcher_create(mgpt_context *context, const mgpt_constraint *constraint, mgi_matcher **matcher) {
    mgi_matcher *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgi_matcher){.context = context,
                          .constraint = constraint,
                          .match = pcre2_match_data_create(1, NULL),
                          .settings = pcre2_match_context_create(NULL),
                          .stack = pcre2_jit_stack_create(SMALLEST_JIT_STACK, LARGEST_JIT_STACK, NULL)};
    if (!self->match || !self->settings || mgi_array_reserve(context, &self->text, 0, 1) != MGPT_OK) {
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
    mgpt_free(self->text.items);
    mgpt_free(self);
}

mgpt_status mgi_matcher_status(const mgi_matcher *self) {
    if (self->error == 0) return MGPT_OK;
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(self->error, reason, sizeof reason);
    return MGPT_FAIL(self->error == PCRE2_ERROR_NOMEMORY ? MGPT_ERROR_MEMORY : MGPT_ERROR_ARGUMENT,
                     "PCRE2 gave up on the constraint after %zu bytes of text: %s", self->text.count, reason);
}

/* Matches the first `size` bytes, which for a user's pattern are known to be whole characters. */
static bool matches(mgi_matcher *self, size_t size, uint32_t options) {
    if (self->error) return false;
    const int result = pcre2_match(self->constraint->code, self->text.items, size, 0, options | PCRE2_NO_UTF_CHECK,
                                   self->match, self->settings);
    if (result >= 0) return pcre2_get_ovector_pointer(self->match)[1] == size; /* (*ACCEPT) can end it early. */
    if (result != PCRE2_ERROR_PARTIAL && result != PCRE2_ERROR_NOMATCH) self->error = result;
    return result == PCRE2_ERROR_PARTIAL;
}

/* Puts a character at offset `at`, if the bytes start with one, and tests the text up to its end. */
static bool allows_character(mgi_matcher *self, size_t at, const char bytes[LONGEST_CHARACTER]) {
    int32_t character;
    const size_t size = mgi_utf8_read(bytes, LONGEST_CHARACTER, &character);
    memcpy((char *)self->text.items + at, bytes, size);
    return size > 0 && matches(self, at + size, PCRE2_PARTIAL_HARD);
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

bool mgi_matcher_allows(mgi_matcher *self, const char *bytes, size_t size) {
    const size_t end = self->text.count + size;
    if (mgi_array_reserve(self->context, &self->text, end + LONGEST_CHARACTER, 1) != MGPT_OK) {
        self->error = PCRE2_ERROR_NOMEMORY;
        return false;
    }
    char *text = self->text.items;
    memcpy(text + self->text.count, bytes, size);
    if (!self->constraint->matches_characters) return matches(self, end, PCRE2_PARTIAL_HARD);

    const size_t finished = mgi_utf8_finished(text, end);
    for (size_t at = mgi_utf8_finished(text, self->text.count), read; at < finished; at += read) {
        int32_t character;
        read = mgi_utf8_read(text + at, finished - at, &character);
        if (read == 0) return false;
    }
    return finished == end ? matches(self, end, PCRE2_PARTIAL_HARD) : allows_unfinished(self, finished, end - finished);
}

mgpt_status mgi_matcher_append(mgi_matcher *self, const char *bytes, size_t size) {
    return mgi_array_append(self->context, &self->text, bytes, size, 1);
}

bool mgi_matcher_is_complete(mgi_matcher *self) {
    const size_t size = self->text.count;
    return mgi_utf8_finished(self->text.items, size) == size && matches(self, size, 0);
}

bool mgi_matcher_is_finished(mgi_matcher *self) {
    if (!mgi_matcher_is_complete(self)) return false;
    for (int byte = 0; byte < 256; byte++) {
        if (mgi_matcher_allows(self, &(char){(char)byte}, 1)) return false;
    }
    return true;
}
