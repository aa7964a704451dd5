#include <minigpt/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static _Thread_local char message[MGPT_MESSAGE_SIZE];

const char *mgpt_last_error(void) { return message; }

enum { LONGEST_CHARACTER = 4 };

/* Spells the character that starts `text`, and gives the bytes that it took. Messages quote files and paths, whose
 * control characters would command a terminal or forge a line in a log. */
static size_t spell(const char *text, char spelling[LONGEST_CHARACTER + 1]) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, LONGEST_CHARACTER), &code);
    if (size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
        snprintf(spelling, LONGEST_CHARACTER + 1, "%.*s", (int)size, text);
        return (size_t)size;
    }
    if (code == '\n' || code == '\r' || code == '\t') {
        snprintf(spelling, LONGEST_CHARACTER + 1, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    } else {
        snprintf(spelling, LONGEST_CHARACTER + 1, "\\x%02X", (unsigned char)*text);
    }
    return 1;
}

void mgpt_set_error(const char *format, ...) {
    char text[MGPT_MESSAGE_SIZE + LONGEST_CHARACTER] = ""; /* Apart from `message`, which may be among the arguments. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t length = 0;
    for (const char *next = text; *next;) {
        char spelling[LONGEST_CHARACTER + 1];
        next += spell(next, spelling);
        const size_t size = strlen(spelling);
        if (length + size >= MGPT_MESSAGE_SIZE) break;
        memcpy(message + length, spelling, size);
        length += size;
    }
    message[length] = '\0';
}

const char *mgpt_version(void) { return MGPT_VERSION; }
