#include "tokenizer/jinja/lexer.h"

#include <stdlib.h>
#include <utf8proc.h>

#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum { LONGEST_NAME = 128, MOST_DIGITS = 18 };

typedef struct lexer {
    mgpt_context *context;
    char *at, *end;
    size_t line;
    bool starts_line; /* Whether `at` is at the start of a line. */
    mgi_array *lexemes;
} lexer;

static const mgi_value WHITE_SPACE = {.kind = MGI_VALUE_NONE};

static mgi_value text_between(const char *start, const char *end) {
    return (mgi_value){.kind = MGI_VALUE_TEXT, .count = (size_t)(end - start), .bytes = start};
}

static void advance(lexer *self, size_t count) {
    for (; count > 0; count--) {
        self->starts_line = *self->at++ == '\n';
        self->line += self->starts_line;
    }
}

static void skip_white_space(lexer *self) {
    advance(self,
            (size_t)(mgi_text_strip(text_between(self->at, self->end), WHITE_SPACE, true, false).bytes - self->at));
}

static mgpt_status emit(lexer *self, mgi_lexeme_kind kind, mgi_value value) {
    return mgi_array_append(self->context, self->lexemes, &(mgi_lexeme){kind, self->line, value}, 1,
                            sizeof(mgi_lexeme));
}

static mgpt_status take(lexer *self, mgi_lexeme_kind kind, size_t size) {
    MGPT_TRY(emit(self, kind, text_between(self->at, self->at + size)));
    advance(self, size);
    return MGPT_OK;
}

/* ---- Inside a tag ---- */

/* Reads the escape at `at` as Python does, and writes what it stands for, which is never longer. */
static mgpt_status unescape(lexer *self, char **out) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char letter = self->at[1], *simple = letter ? strchr(letters, letter) : NULL;
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (digits) {
        char hex[9] = "";
        strncpy(hex, self->at + 2, digits);
        const unsigned long code = strtoul(hex, NULL, 16);
        if (strspn(hex, DIGITS "abcdefABCDEF") != digits || code == 0 || code > 0x10FFFF ||
            !utf8proc_codepoint_valid((int32_t)code))
            return MGI_JINJA_FAULT(self->line, "has an escape \\%c that is no character", letter);
        advance(self, 2 + digits);
        *out += utf8proc_encode_char((int32_t)code, (utf8proc_uint8_t *)*out);
    } else if (letter && strchr("01234567N", letter)) {
        return MGI_JINJA_UNSUPPORTED(self->line, "uses the escape \\%c", letter);
    } else {
        advance(self, simple || letter == '\n' ? 2 : 1);
        if (letter != '\n') *(*out)++ = (char)(simple ? meanings[simple - letters] : '\\');
    }
    return MGPT_OK;
}

static mgpt_status lex_string(lexer *self) {
    const char quote = *self->at;
    advance(self, 1);
    char *start = self->at, *out = start;
    while (*self->at != quote) {
        const char byte = *self->at;
        if (!byte) return MGI_JINJA_FAULT(self->line, "ends inside a string");
        if (byte == '\\') {
            MGPT_TRY(unescape(self, &out));
        } else {
            advance(self, 1);
            *out++ = byte;
        }
    }
    advance(self, 1);
    return emit(self, MGI_LEXEME_LITERAL, text_between(start, out));
}

static mgpt_status lex_integer(lexer *self, size_t digits) {
    if (self->at[digits] == '.' && strspn(self->at + digits + 1, DIGITS) > 0)
        return MGI_JINJA_UNSUPPORTED(self->line, "uses a floating-point number");
    if (digits > MOST_DIGITS)
        return MGI_JINJA_UNSUPPORTED(self->line, "uses an integer of over %d digits", MOST_DIGITS);
    MGPT_TRY(emit(self, MGI_LEXEME_LITERAL, mgi_integer_value(strtoll(self->at, NULL, 10))));
    advance(self, digits);
    return MGPT_OK;
}

static mgpt_status lex_word(lexer *self) {
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "//", "**"};
    const size_t digits = strspn(self->at, DIGITS), letters = strspn(self->at, NAME_LETTERS);
    if (*self->at == '\'' || *self->at == '"') return lex_string(self);
    if (digits > 0) return lex_integer(self, digits);
    if (letters > LONGEST_NAME)
        return MGI_JINJA_UNSUPPORTED(self->line, "uses a name of over %d letters", LONGEST_NAME);
    if (letters > 0) return take(self, MGI_LEXEME_NAME, letters);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (strncmp(self->at, pairs[i], 2) == 0) return take(self, MGI_LEXEME_SIGN, 2);
    }
    if (*self->at == '{') return MGI_JINJA_UNSUPPORTED(self->line, "uses a dict literal");
    if (strchr("+-*/%~<>=()[].,:|", *self->at)) return take(self, MGI_LEXEME_SIGN, 1);
    return MGI_JINJA_FAULT(self->line, "has the stray byte 0x%02X in a tag", (unsigned char)*self->at);
}

/* ---- Tags, and the white space around them ----
 * A minus sign at the edge of a tag removes all white space on that side. Otherwise a statement or a comment removes
 * the blanks that indent it (lstrip_blocks) and the newline after it (trim_blocks), unless a plus sign keeps them. */

static void pass_closer(lexer *self, char modifier, bool is_output) {
    advance(self, 2);
    if (modifier == '-') skip_white_space(self);
    if (modifier != '-' && modifier != '+' && !is_output && *self->at == '\n') advance(self, 1);
}

static mgpt_status lex_comment(lexer *self) {
    const char *closer = strstr(self->at, "#}");
    if (!closer) return MGI_JINJA_FAULT(self->line, "ends inside a comment");
    const char modifier = (char)(closer > self->at ? closer[-1] : ' ');
    advance(self, (size_t)(closer - self->at));
    pass_closer(self, modifier, false);
    return MGPT_OK;
}

static mgpt_status lex_tag(lexer *self) {
    const bool is_comment = self->at[1] == '#', is_output = self->at[1] == '{';
    if (!is_comment) MGPT_TRY(emit(self, MGI_LEXEME_SIGN, text_between(self->at, self->at + 2)));
    advance(self, self->at[2] == '-' || self->at[2] == '+' ? 3 : 2);
    if (is_comment) return lex_comment(self);
    const char *closer = is_output ? "}}" : "%}";
    for (skip_white_space(self); *self->at; skip_white_space(self)) {
        const char first = *self->at;
        const bool is_modifier = first == '-' || (first == '+' && !is_output);
        if (strncmp(self->at + is_modifier, closer, 2) == 0) {
            advance(self, is_modifier);
            pass_closer(self, first, is_output);
            return emit(self, MGI_LEXEME_SIGN, mgi_text_value(closer));
        }
        MGPT_TRY(lex_word(self));
    }
    return MGI_JINJA_FAULT(self->line, "ends inside a tag");
}

static mgi_value strip_before_tag(const lexer *self, mgi_value data, const char *tag) {
    const mgi_value stripped = mgi_text_strip(data, WHITE_SPACE, false, true);
    if (tag[2] == '-') return stripped;
    if (tag[2] == '+' || tag[1] == '{') return data;
    size_t line_start = data.count;
    while (line_start > stripped.count && data.bytes[line_start - 1] != '\n') line_start--;
    const bool is_indent = line_start > 0 ? data.bytes[line_start - 1] == '\n' : self->starts_line;
    return is_indent ? mgi_text_part(data, 0, line_start) : data;
}

static mgpt_status lex_data(lexer *self) {
    const char *tag = self->at;
    while (*tag && !(tag[0] == '{' && (tag[1] == '{' || tag[1] == '%' || tag[1] == '#'))) tag++;
    mgi_value data = text_between(self->at, tag);
    if (*tag) data = strip_before_tag(self, data, tag);
    if (data.count > 0) MGPT_TRY(emit(self, MGI_LEXEME_DATA, data));
    advance(self, (size_t)(tag - self->at));
    return MGPT_OK;
}

/* Jinja reads every kind of line end as a newline, and drops the file's last one. Gives the new end. */
static char *unify_line_ends(char *source) {
    char *out = source;
    for (const char *at = source; *at; at++) {
        if (at[0] != '\r' || at[1] != '\n') *out++ = (char)(*at == '\r' ? '\n' : *at);
    }
    if (out > source && out[-1] == '\n') out--;
    *out = '\0';
    return out;
}

mgpt_status mgi_jinja_lex(mgpt_context *context, char *source, mgi_array *lexemes) {
    lexer self = {context, source, unify_line_ends(source), .line = 1, .starts_line = true, .lexemes = lexemes};
    while (*self.at) {
        MGPT_TRY(lex_data(&self));
        if (*self.at) MGPT_TRY(lex_tag(&self));
    }
    return emit(&self, MGI_LEXEME_END, mgi_text_value("the end"));
}
