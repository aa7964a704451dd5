#include "tokenizer/normalize.h"
#include "core/sizes.h"
#include "core/utf8.h"

#include <stdatomic.h>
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

/* The ranges include both their ends, and are in rising order. */
static bool is_in_ranges(int32_t character, const int32_t ranges[][2], size_t count) {
    for (size_t i = 0; i < count && character >= ranges[i][0]; i++) {
        if (character <= ranges[i][1]) return true;
    }
    return false;
}

/* ---- NFC ----
 * A cluster is a character with the marks that follow it, and NFC works within clusters. utf8proc composes them. Its
 * call for a whole text is not used: it takes quadratic time on a run of marks, and four bytes for each character. */

#define COMPOSE (UTF8PROC_COMPOSE | UTF8PROC_STABLE)

/* Whether a character may combine with the one before it: a mark, or a later letter of a Hangul syllable. */
static bool continues_cluster(int32_t character) {
    if (character < FIRST_ACCENT) return false;
    const utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) ||
           (character >= 0x1161 && character <= 0x1175) || (character >= 0x11A8 && character <= 0x11C2);
}

/* Whether a mark or a Hangul letter can be the second half of a composed character: Unicode's NFC_Quick_Check=Maybe,
 * which utf8proc does not give. Those beyond U+FFFF are rare, and are all taken to be. */
static bool may_compose(int32_t character) {
    static const int32_t ranges[][2] = {
        {0x300, 0x345},   {0x653, 0x655},   {0x93C, 0x93C},   {0x9BE, 0x9BE},     {0x9D7, 0x9D7}, {0xB3E, 0xB3E},
        {0xB56, 0xB57},   {0xBBE, 0xBBE},   {0xBD7, 0xBD7},   {0xC56, 0xC56},     {0xCC2, 0xCC2}, {0xCD5, 0xCD6},
        {0xD3E, 0xD3E},   {0xD57, 0xD57},   {0xDCA, 0xDCA},   {0xDCF, 0xDCF},     {0xDDF, 0xDDF}, {0x102E, 0x102E},
        {0x1161, 0x11C2}, {0x1B35, 0x1B35}, {0x3099, 0x309A}, {0x10000, 0x10FFFF}};
    return is_in_ranges(character, ranges, sizeof ranges / sizeof *ranges);
}

/* A character's rank is its combining class plus 1, or DOUBTFUL if NFC may change it or what it follows. */
enum { UNRANKED, STARTER, DOUBTFUL = UINT8_MAX, REMEMBERED = 0x20000 };

static uint8_t find_rank(int32_t character) {
    int32_t parts[MOST_PARTS];
    const utf8proc_ssize_t count = (utf8proc_ssize_t)decompose(character, parts);
    const bool is_kept = utf8proc_normalize_utf32(parts, count, COMPOSE) == 1 && parts[0] == character;
    if (!is_kept || (continues_cluster(character) && may_compose(character))) return DOUBTFUL;
    return (uint8_t)(STARTER + utf8proc_get_property(character)->combining_class);
}

static inline uint8_t rank_of(int32_t character) {
    static _Atomic uint8_t ranks[REMEMBERED]; /* Filled in as characters come. Threads that race write the same. */
    if (character >= REMEMBERED) return find_rank(character);
    uint8_t rank = atomic_load_explicit(&ranks[character], memory_order_relaxed);
    if (rank == UNRANKED) atomic_store_explicit(&ranks[character], rank = find_rank(character), memory_order_relaxed);
    return rank;
}

/* How many bytes at the start spell characters below FIRST_ACCENT, which NFC leaves alone. It goes by whole words. */
static inline size_t count_latin(const char *text, size_t size) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        /* U+0300 starts with 0xCC, and 0x34 carries the low seven bits of that or any higher byte into the eighth. */
        if (word & ((word & 0x7F7F7F7F7F7F7F7FU) + 0x3434343434343434U) & 0x8080808080808080U) break;
    }
    while (at > 0 && at < size && mgi_utf8_continues(text[at])) at--;
    return at;
}

/* The quick check of UAX #15. Gives the offset of the first character from `at` on that NFC may change, or `size`. */
static size_t find_doubt(const char *text, size_t size, size_t at) {
    enum { STRETCH = 32 }; /* The bytes that are read by characters before words are tried again. */
    for (uint8_t before = STARTER; at < size;) {
        const size_t latin = count_latin(text + at, size - at);
        if (latin > 0) before = STARTER;
        at += latin;
        for (const size_t end = size_min(at + STRETCH, size); at < end;) {
            const size_t here = at;
            const uint8_t rank = rank_of(mgi_utf8_next(text, size, &at));
            if (rank != STARTER && (rank == DOUBTFUL || rank < before)) return here;
            before = rank;
        }
    }
    return size;
}

/* Finds the first cluster from `*start` on that NFC may change, and gives its end. Both are `size` if there is none. */
static size_t find_unstable_cluster(const char *text, size_t size, size_t *start) {
    size_t end = find_doubt(text, size, *start);
    if (end == size) return *start = size;
    mgi_utf8_next(text, size, &end);
    *start += mgi_nfc_cut(text + *start, end - *start);
    for (size_t next = end; next < size && continues_cluster(mgi_utf8_next(text, size, &next));) end = next;
    return end;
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
    const utf8proc_ssize_t count =
        utf8proc_normalize_utf32(characters, (utf8proc_ssize_t)self->characters.count, COMPOSE);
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
    return is_in_ranges(character, blocks, sizeof blocks / sizeof *blocks);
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
