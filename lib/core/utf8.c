#include "core/utf8.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

size_t mgi_utf8_read(const char *text, size_t size, int32_t *code_point) {
    const utf8proc_ssize_t read =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size_min(size, 4), code_point);
    return read > 0 ? (size_t)read : 0;
}

size_t mgi_utf8_finished(const char *text, size_t size) {
    for (size_t tail = 1; tail < 4 && tail <= size; tail++) {
        if (mgi_utf8_continues(text[size - tail])) continue;
        const unsigned char lead = (unsigned char)text[size - tail];
        const size_t needed = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC0 ? 2 : 1;
        return needed > tail ? size - tail : size;
    }
    return size;
}

bool mgi_is_white_space(int32_t code_point) {
    if (code_point <= 0x85)
        return code_point == ' ' || (code_point >= '\t' && code_point <= '\r') || code_point == 0x85;
    const utf8proc_category_t category = utf8proc_category(code_point);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

size_t mgi_utf8_count_ascii(const char *text, size_t size) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        if (word & 0x8080808080808080U) break;
    }
    while (at < size && (unsigned char)text[at] < 0x80) at++;
    return at;
}

/* Most characters start with a byte after which any continuation is valid, or with the 0xE0 of the Indic scripts and
 * Thai. This spares them a call, and gives 0 for the rest. */
static size_t usual_size(const char *text, size_t size) {
    const unsigned char lead = (unsigned char)text[0];
    if (size < 3 || !mgi_utf8_continues(text[1])) return 0;
    if (lead >= 0xC2 && lead <= 0xDF) return 2;
    const unsigned char least_lead = (unsigned char)text[1] >= 0xA0 ? 0xE0 : 0xE1; /* Less would be an overlong form. */
    return lead >= least_lead && lead <= 0xEC && mgi_utf8_continues(text[2]) ? 3 : 0;
}

mgpt_status mgpt_utf8_check(const char *text, size_t size, uint64_t origin) {
    MGPT_REQUIRE(text || size == 0, "the text is NULL");
    for (size_t at = 0; at < size;) {
        const unsigned char byte = (unsigned char)text[at];
        int32_t code_point;
        size_t read = byte < 0x80 ? mgi_utf8_count_ascii(text + at, size - at) : usual_size(text + at, size - at);
        if (read == 0) read = mgi_utf8_read(text + at, size - at, &code_point);
        if (read == 0) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "the text is not UTF-8: byte 0x%02X at offset %" PRIu64, byte,
                             origin + at);
        }
        at += read;
    }
    return MGPT_OK;
}

size_t mgpt_utf8_bom_size(const char *text, size_t size) {
    return size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

mgpt_bytes mgi_without_bom(mgpt_bytes text) {
    const size_t mark = mgpt_utf8_bom_size(text.data, text.size);
    return mark ? (mgpt_bytes){(const char *)text.data + mark, text.size - mark} : text;
}
