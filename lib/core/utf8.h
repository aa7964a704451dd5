/* Reading UTF-8, through utf8proc. */
#ifndef MINIGPT_CORE_UTF8_H
#define MINIGPT_CORE_UTF8_H

#include <minigpt/io.h>
#include <minigpt/tokenizer.h>

/* Reads the character that starts a text that is not empty. Gives its size, or 0 if the bytes are no character. */
size_t mgi_utf8_read(const char *text, size_t size, int32_t *code_point);

/* Leaves out the byte-order mark that some editors add. */
mgpt_bytes mgi_without_bom(mgpt_bytes text);

/* The size of the text without a last character that is unfinished. */
size_t mgi_utf8_finished(const char *text, size_t size);

/* How many bytes at the start are ASCII. */
size_t mgi_utf8_count_ascii(const char *text, size_t size);

/* Whether a character has Unicode's property White_Space. */
bool mgi_is_white_space(int32_t code_point);

static inline bool mgi_utf8_continues(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

/* Where the last character starts, in a text that is not empty. */
static inline size_t mgi_utf8_last(const char *text, size_t size) {
    size_t start = size - 1;
    while (start > 0 && size - start < 4 && mgi_utf8_continues(text[start])) start--;
    return start;
}

/* Gives the character at `*at` and moves past it. The text has been checked, so this inner loop checks nothing. */
static inline int32_t mgi_utf8_next(const char *text, size_t size, size_t *at) {
    const int32_t lead = (unsigned char)text[(*at)++];
    if (lead < 0x80) return lead;
    int32_t code_point = lead & (lead < 0xE0 ? 0x1F : lead < 0xF0 ? 0x0F : 0x07);
    while (*at < size && mgi_utf8_continues(text[*at])) code_point = code_point << 6 | (text[(*at)++] & 0x3F);
    return code_point;
}

#endif
