/* iconv.h, over the code pages of Windows. It converts a character at a time, so it can say where a bad one is. */
#include "iconv.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* Windows has numbers for the first two but does not convert them. The third leaves the order to a byte-order mark. */
enum { UTF16_LITTLE = 1200, UTF16_BIG = 1201, UTF16_MARKED = 1 };

struct cli_converter {
    UINT code_page;
};

/* Gives 0 for a name that is not known. */
static UINT find_code_page(const char *name) {
    static const struct {
        const char *name;
        UINT code_page;
        bool takes_number; /* Whether a number follows the name, and is added to the code page. */
    } known[] = {{"utf-8", CP_UTF8, false},
                 {"utf-16", UTF16_MARKED, false},
                 {"utf-16le", UTF16_LITTLE, false},
                 {"utf-16be", UTF16_BIG, false},
                 {"latin1", 28591, false},
                 {"iso-8859-", 28590, true},
                 {"windows-", 0, true},
                 {"cp", 0, true},
                 {"shift_jis", 932, false},
                 {"gbk", 936, false},
                 {"euc-kr", 949, false},
                 {"big5", 950, false},
                 {"macintosh", 10000, false},
                 {"koi8-r", 20866, false}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        const size_t length = strlen(known[i].name);
        if (_strnicmp(name, known[i].name, length) != 0) continue;
        if (!known[i].takes_number && !name[length]) return known[i].code_page;
        char *end = NULL;
        const UINT number = (UINT)strtoul(name + length, &end, 10), code_page = known[i].code_page + number;
        CPINFO facts;
        /* Code pages 0 to 3 stand for this machine's settings. One with characters of over two bytes, or with escape
         * sequences, is refused, since character_size could not split its text. */
        if (known[i].takes_number && !*end && number > 0 && code_page > 3 && GetCPInfo(code_page, &facts) &&
            facts.MaxCharSize <= 2)
            return code_page;
    }
    return 0;
}

iconv_t iconv_open(const char *to, const char *from) {
    const UINT code_page = find_code_page(from);
    const iconv_t converter = code_page && find_code_page(to) == CP_UTF8 ? malloc(sizeof *converter) : NULL;
    if (!converter) return (iconv_t)-1;
    converter->code_page = code_page;
    return converter;
}

int iconv_close(iconv_t converter) {
    free(converter);
    return 0;
}

static bool is_utf16(UINT code_page) { return code_page == UTF16_LITTLE || code_page == UTF16_BIG; }

static wchar_t utf16_unit(UINT code_page, const BYTE *bytes) {
    return (wchar_t)(code_page == UTF16_BIG ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0]);
}

static size_t character_size(UINT code_page, const BYTE *bytes, size_t left) {
    if (is_utf16(code_page)) return left >= 2 && IS_HIGH_SURROGATE(utf16_unit(code_page, bytes)) ? 4 : 2;
    if (code_page == CP_UTF8) return 1 + (size_t)((bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0));
    return IsDBCSLeadByteEx(code_page, bytes[0]) ? 2 : 1;
}

/* Converts one character and gives its size in UTF-8, or 0 if the bytes are no character. */
static size_t convert_character(UINT code_page, const BYTE *bytes, size_t size, char utf8[8]) {
    wchar_t units[2];
    int count = 0;
    if (is_utf16(code_page)) {
        for (size_t i = 0; i < size; i += 2) units[count++] = utf16_unit(code_page, bytes + i);
    } else {
        count = MultiByteToWideChar(code_page, MB_ERR_INVALID_CHARS, (const char *)bytes, (int)size, units, 2);
    }
    return count ? (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, count, utf8, 8, NULL, NULL) : 0;
}

static size_t stop(int reason) {
    errno = reason;
    return (size_t)-1;
}

size_t iconv(iconv_t converter, char **from, size_t *left, char **to, size_t *room) {
    while (from && *left > 0) {
        const BYTE *bytes = (const BYTE *)*from;
        if (converter->code_page == UTF16_MARKED) {
            if (*left < 2) return stop(EINVAL);
            converter->code_page = utf16_unit(UTF16_BIG, bytes) == 0xFEFF ? UTF16_BIG : UTF16_LITTLE;
            if (utf16_unit(converter->code_page, bytes) == 0xFEFF) *from += 2, *left -= 2;
            continue;
        }
        char utf8[8];
        const size_t size = character_size(converter->code_page, bytes, *left);
        if (size > *left) return stop(EINVAL);
        const size_t converted = convert_character(converter->code_page, bytes, size, utf8);
        if (converted == 0) return stop(EILSEQ);
        if (converted > *room) return stop(E2BIG);
        memcpy(*to, utf8, converted);
        *from += size, *left -= size;
        *to += converted, *room -= converted;
    }
    return 0;
}
