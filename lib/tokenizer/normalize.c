#include "tokenizer/normalize.h"
#include "core/sizes.h"
#include "core/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_PARTS = 4, FIRST_ACCENT = 0x300 }; /* A character's canonical decomposition has at most four parts. */

static mgpt_status put_character(mgpt_context *context, mgi_array *text, int32_t character) {
    MGPT_TRY(mgi_array_reserve(context, text, text->count + 4, 1));
    text->count += (size_t)utf8proc_encode_char(character, (utf8proc_uint8_t *)text->items + text->count);
    return MGPT_OK;
}

static size_t decompose(int32_t character, int32_t parts[MOST_PARTS]) {
    return size_min((size_t)utf8proc_decompose_char(character, parts, MOST_PARTS, UTF8PROC_DECOMPOSE, NULL),
                    MOST_PARTS);
}

/* ---- NFC ----
 * A cluster is a character with the marks that follow it, and NFC works within clusters. utf8proc composes them. Its
 * call for a whole text is not used: it takes quadratic time on a run of marks, and four bytes for each character. */

/* Whether a character may combine with the one before it: a mark, or a later letter of a Hangul syllable. */
static bool continues_cluster(int32_t character) {
    if (character < FIRST_ACCENT) return false;
    const utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) ||
           (character >= 0x1161 && character <= 0x1175) || (character >= 0x11A8 && character <= 0x11C2);
}

/* Whether NFC leaves a character alone if no mark follows. Latin, Cyrillic, kana, Chinese and Hangul need no table. */
static inline bool is_stable(int32_t character) {
    static const int32_t ranges[][2] = {
        {0, FIRST_ACCENT - 1}, {0x400, 0x482}, {0x3041, 0x3096}, {0x30A0, 0x9FFF}, {0xAC00, 0xD7A3}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        if (character >= ranges[i][0] && character <= ranges[i][1]) return true;
    }
    return !continues_cluster(character) && utf8proc_get_property(character)->decomp_seqindex == UINT16_MAX;
}

/* Finds the first cluster from `*start` on that NFC may change, and gives its end. Both are `size` if there is none. */
static size_t find_unstable_cluster(const char *text, size_t size, size_t *start) {
    for (size_t at = *start; at < size;) {
        /* One space between two words is not worth a call. */
        if (at + 1 < size && (unsigned char)(text[at] | text[at + 1]) < 0x80)
            at += mgi_utf8_count_ascii(text + at, size - at) - 1;
        const size_t here = at;
        const int32_t character = mgi_utf8_next(text, size, &at);
        if (is_stable(character)) continue;
        *start = continues_cluster(character) && here > *start ? mgi_utf8_last(text, here) : here;
        for (size_t next = at; next < size && continues_cluster(mgi_utf8_next(text, size, &next));) at = next;
        return at;
    }
    return *start = size;
}

typedef struct cluster {
    mgi_array characters; /* An int32_t for each part of the decomposed cluster. */
    mgi_array marks;      /* A sorting key for each mark of a run: its class, its position, and the mark itself. */
} cluster;

static int compare_keys(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Sorts each run of marks by combining class, and keeps the order of equal ones. */
static mgpt_status order_marks(mgpt_context *context, cluster *self) {
    enum { CHARACTER_BITS = 21, CLASS_SHIFT = 56 };
    int32_t *characters = self->characters.items;
    MGPT_TRY(mgi_array_reserve(context, &self->marks, self->characters.count, sizeof(uint64_t)));
    uint64_t *keys = self->marks.items;
    for (size_t at = 0, run = 0; at <= self->characters.count; at++) {
        const uint64_t order = at < self->characters.count ? utf8proc_get_property(characters[at])->combining_class : 0;
        if (order) {
            keys[run] = order << CLASS_SHIFT | (uint64_t)run << CHARACTER_BITS | (uint64_t)characters[at];
            run++;
            continue;
        }
        if (run > 1) qsort(keys, run, sizeof *keys, compare_keys);
        for (size_t i = 0; i < run; i++) characters[at - run + i] = (int32_t)(keys[i] & ((1U << CHARACTER_BITS) - 1));
        run = 0;
    }
    return MGPT_OK;
}

static mgpt_status compose_cluster(mgpt_context *context, cluster *self, const char *text, size_t size,
                                   mgi_array *out) {
    self->characters.count = 0;
    for (size_t at = 0; at < size;) {
        int32_t parts[MOST_PARTS];
        const size_t count = decompose(mgi_utf8_next(text, size, &at), parts);
        MGPT_TRY(mgi_array_append(context, &self->characters, parts, count, sizeof *parts));
    }
    MGPT_TRY(order_marks(context, self));
    int32_t *characters = self->characters.items;
    const utf8proc_ssize_t count = utf8proc_normalize_utf32(characters, (utf8proc_ssize_t)self->characters.count,
                                                            UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    for (utf8proc_ssize_t i = 0; i < count; i++) MGPT_TRY(put_character(context, out, characters[i]));
    return MGPT_OK;
}

/* Leaves `out` empty if the text is in NFC beyond doubt. */
static mgpt_status normalize_nfc(mgpt_context *context, const char *text, size_t size, mgi_array *out) {
    cluster scratch = {0};
    mgpt_status status = MGPT_OK;
    for (size_t done = 0; status == MGPT_OK && done < size;) {
        size_t start = done;
        const size_t end = find_unstable_cluster(text, size, &start);
        if (done == 0 && start == size) break;
        status = mgi_array_append(context, out, text + done, start - done, 1);
        if (status == MGPT_OK && start < end)
            status = compose_cluster(context, &scratch, text + start, end - start, out);
        done = end;
    }
    mgpt_free(scratch.characters.items);
    mgpt_free(scratch.marks.items);
    return status;
}

size_t mgi_nfc_cut(const char *text, size_t size) {
    for (size_t at = mgi_utf8_finished(text, size); at > 0;) {
        at = mgi_utf8_last(text, at);
        int32_t character;
        if (!mgi_utf8_read(text + at, size - at, &character) || !continues_cluster(character)) return at;
    }
    return 0;
}

/* ---- SentencePiece's spaces ---- */

static bool starts_with_space_sign(const char *text, size_t size) {
    return size >= 3 && memcmp(text, MGI_SPACE_SIGN, 3) == 0;
}

size_t mgi_restore_spaces(const char *text, size_t size, char *restored) {
    size_t count = 0;
    for (size_t at = 0; at < size;) {
        const bool is_sign = starts_with_space_sign(text + at, size - at);
        restored[count++] = (char)(is_sign ? ' ' : text[at]);
        at += is_sign ? 3 : 1;
    }
    return count;
}

static mgpt_status normalize_spaces(mgpt_context *context, const char *text, size_t size, bool prefixed,
                                    mgi_array *out) {
    MGPT_TRY(mgi_array_reserve(context, out, size + 1, 1));
    char *bytes = out->items;
    bytes[0] = ' ';
    out->count = prefixed + mgi_restore_spaces(text, size, bytes + prefixed);
    return MGPT_OK;
}

/* ---- BERT ---- */

static bool is_dirt(int32_t character) {
    if (character == '\t' || character == '\n' || character == '\r') return false;
    const utf8proc_category_t category = utf8proc_category(character);
    return character == 0xFFFD || (category >= UTF8PROC_CATEGORY_CC && category <= UTF8PROC_CATEGORY_CO);
}

/* The blocks of ideographs, as `tokenizers` has them: it starts Extension E at 2B920, where Unicode has 2B820. */
static bool is_chinese(int32_t character) {
    static const int32_t blocks[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
                                        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks && character >= blocks[i][0]; i++) {
        if (character <= blocks[i][1]) return true;
    }
    return false;
}

static mgpt_status put_folded(mgpt_context *context, const mgi_normalizer *self, int32_t character, mgi_array *out) {
    enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };
    int32_t parts[MOST_PARTS] = {character};
    const size_t count = self->strip_accents ? decompose(character, parts) : 1;
    for (size_t i = 0; i < count; i++) {
        if (self->strip_accents && utf8proc_category(parts[i]) == UTF8PROC_CATEGORY_MN) continue;
        MGPT_TRY(put_character(context, out, self->lowercase ? utf8proc_tolower(parts[i]) : parts[i]));
        /* This is the one letter whose lower case is two characters. */
        if (self->lowercase && parts[i] == DOTTED_CAPITAL_I) MGPT_TRY(put_character(context, out, DOT_ABOVE));
    }
    return MGPT_OK;
}

static mgpt_status normalize_bert(mgpt_context *context, const mgi_normalizer *self, const char *text, size_t size,
                                  mgi_array *out) {
    MGPT_TRY(mgi_array_reserve(context, out, size, 1));
    for (size_t at = 0; at < size;) {
        int32_t character = mgi_utf8_next(text, size, &at);
        if (self->clean_text && is_dirt(character)) continue;
        if (self->clean_text && mgi_is_white_space(character)) character = ' ';
        const bool stands_alone = self->handle_chinese_chars && is_chinese(character);
        if (stands_alone) MGPT_TRY(put_character(context, out, ' '));
        MGPT_TRY(put_folded(context, self, character, out));
        if (stands_alone) MGPT_TRY(put_character(context, out, ' '));
    }
    return MGPT_OK;
}

mgpt_status mgi_normalize(mgpt_context *context, const mgi_normalizer *normalizer, mgpt_bytes text, bool prefixed,
                          mgi_array *room, mgpt_bytes *result) {
    const char *bytes = text.data;
    *result = text;
    room->count = 0;
    if (text.size == 0) return MGPT_OK;
    switch (normalizer->kind) {
    case MGI_NORMALIZE_NOTHING: return MGPT_OK;
    case MGI_NORMALIZE_NFC:
        MGPT_TRY(normalize_nfc(context, bytes, text.size, room));
        if (room->count == 0) return MGPT_OK;
        break;
    case MGI_NORMALIZE_SPACES:
        if (normalizer->is_metaspace && (bytes[0] == ' ' || starts_with_space_sign(bytes, text.size))) prefixed = false;
        MGPT_TRY(normalize_spaces(context, bytes, text.size, prefixed, room));
        break;
    case MGI_NORMALIZE_BERT: MGPT_TRY(normalize_bert(context, normalizer, bytes, text.size, room)); break;
    }
    *result = (mgpt_bytes){room->items, room->count};
    return MGPT_OK;
}
