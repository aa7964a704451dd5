/* Windows has no iconv. This is the part of it that the command uses: to UTF-8, from UTF-16 or from a code page. */
#ifndef CLI_WINDOWS_ICONV_H
#define CLI_WINDOWS_ICONV_H

#include <stddef.h>

typedef struct cli_converter *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t converter, char **from, size_t *left, char **to, size_t *room);
int iconv_close(iconv_t converter);

#endif
