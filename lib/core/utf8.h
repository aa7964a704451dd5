#ifndef MINIGPT_CORE_UTF8_H
#define MINIGPT_CORE_UTF8_H

#include <minigpt/tokenizer.h>

/* Reads the character that starts a text that is not empty. Gives its size, or 0 if the bytes are no character. */
size_t mgi_utf8_read(const char *text, size_t size, int32_t *code_point);

/* The size of the text without a last character that is unfinished. */
size_t mgi_utf8_finished(const char *text, size_t size);

static inline bool mgi_utf8_continues(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

#endif
