#include <minigpt/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MGPT_MESSAGE_SIZE];

const char *mgpt_last_error(void) { return message; }

void mgpt_set_error(const char *format, ...) {
    char text[MGPT_MESSAGE_SIZE + 1] = ""; /* Apart from `message`, which may be among the arguments. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t length = strnlen(text, MGPT_MESSAGE_SIZE - 1);
    while (length > 0 && (text[length] & 0xC0) == 0x80) length--; /* Never cut a character in two. */
    memcpy(message, text, length);
    message[length] = '\0';
}

const char *mgpt_version(void) { return MGPT_VERSION; }
