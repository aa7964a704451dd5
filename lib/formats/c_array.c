/* Bytes as C source, to link into a program. */
#include "core/sizes.h"

#include <minigpt/io.h>

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 127, BYTES_A_LINE = 28 };

/* The keywords of C, and the one other name that the source uses. */
static const char TAKEN[] = " alignas alignof asm auto bool break case char const constexpr continue default do double"
                            " else enum extern false float for goto if inline int long main nullptr register restrict"
                            " return short signed size_t sizeof static static_assert struct switch thread_local true"
                            " typedef typeof union unsigned void volatile while ";

static bool is_identifier(const char *name) {
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (length == 0 || length > LONGEST_NAME || name[length] || (*name >= '0' && *name <= '9')) return false;
    char word[LONGEST_NAME + 3];
    snprintf(word, sizeof word, " %.*s ", (int)length, name);
    return !strstr(TAKEN, word);
}

static mgpt_status write_line(mgpt_output *output, const unsigned char *bytes, size_t count) {
    char line[4 * BYTES_A_LINE + 1], *end = line;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] >= 100) *end++ = (char)('0' + bytes[i] / 100);
        if (bytes[i] >= 10) *end++ = (char)('0' + bytes[i] / 10 % 10);
        *end++ = (char)('0' + bytes[i] % 10);
        *end++ = ',';
    }
    *end++ = '\n';
    return mgpt_output_write(output, line, (size_t)(end - line));
}

static mgpt_status write_source(mgpt_output *output, const char *name, mgpt_bytes bytes) {
    char opening[4 * LONGEST_NAME + 512];
    const int length = snprintf(opening, sizeof opening,
                                "/* Written by libminigpt. Declare these two where they are used. */\n"
                                "#include <stddef.h>\n\n"
                                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
                                "extern const unsigned char %s[];\nextern const size_t %s_size;\n"
                                "#ifdef __cplusplus\n}\n#endif\n\n"
                                "const size_t %s_size = %zu;\n"
                                "__attribute__((aligned(64))) const unsigned char %s[] = {\n",
                                name, name, name, bytes.size, name);
    MGPT_TRY(mgpt_output_write(output, opening, (size_t)length));
    for (size_t at = 0; at < bytes.size; at += BYTES_A_LINE) {
        const size_t left = bytes.size - at;
        MGPT_TRY(write_line(output, (const unsigned char *)bytes.data + at, size_min(left, BYTES_A_LINE)));
    }
    const char *closing = bytes.size ? "};\n" : "0};\n"; /* C has no empty array. */
    MGPT_TRY(mgpt_output_write(output, closing, strlen(closing)));
    return mgpt_output_commit(output);
}

mgpt_status mgpt_write_c_array(mgpt_context *context, const char *path, const char *name, mgpt_bytes bytes) {
    MGPT_REQUIRE(name && (bytes.data || bytes.size == 0), "a C array needs a name and its bytes");
    MGPT_REQUIRE(is_identifier(name),
                 "\"%.200s\" cannot name a C array; use up to %d letters, digits and _, with no digit first, and no "
                 "keyword",
                 name, LONGEST_NAME);
    mgpt_output *output = NULL;
    MGPT_TRY(mgpt_output_create(context, path, &output));
    const mgpt_status status = write_source(output, name, bytes);
    mgpt_output_destroy(output);
    return status;
}
