/* Splitting a text into markers and words, as GPT-2 does. */
#include "core/utf8.h"
#include "tokenizer/bpe.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <utf8proc.h>

/* PCRE2's \s also takes U+180E, which `tokenizers` does not. */
#define SPACE "\\p{White_Space}"

/* A contraction; letters, digits or other signs, with one space before them; or white space, but for the last of it if
 * a word may start with that. Some alternative matches at every character. */
#define WORD(digits, not_before)                                                                                       \
    "'(?:[stmd]|re|ve|ll)| ?\\p{L}++|" digits "| ?[^" SPACE "\\p{L}\\p{N}]++|" SPACE "+(?!" not_before ")|" SPACE "++"

static const char gpt2_word[] = WORD(" ?\\p{N}++", "[^" SPACE "]");

/* `tokenizers` cuts at each digit first, so white space before a digit is as at the end of a text. */
static const char single_digit_word[] = WORD("\\p{N}", "[^" SPACE "\\p{N}]");

static void *allocate(PCRE2_SIZE size, void *context) { return mgpt_allocate(context, 1, size); }

static void release(void *memory, void *context) {
    (void)context;
    mgpt_free(memory);
}

static mgpt_status pcre2_failure(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) return MGPT_ERROR_MEMORY;
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(code, message, sizeof message);
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "PCRE2 cannot split words (version 10.40 or later is needed): %s",
                     (const char *)message);
}

mgpt_status mgi_splitter_init(mgpt_context *context, bool single_digits, mgi_splitter *splitter) {
    splitter->single_digits = single_digits;
    splitter->allocator = pcre2_general_context_create(allocate, release, context);
    pcre2_compile_context *settings = splitter->allocator ? pcre2_compile_context_create(splitter->allocator) : NULL;
    if (!settings) return MGPT_ERROR_MEMORY;
    int code;
    PCRE2_SIZE offset;
    splitter->pattern = pcre2_compile((PCRE2_SPTR)(single_digits ? single_digit_word : gpt2_word),
                                      PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_ANCHORED, &code, &offset, settings);
    pcre2_compile_context_free(settings);
    if (!splitter->pattern) return pcre2_failure(code);
    /* Where this fails, as in a process that may not make code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(splitter->pattern, PCRE2_JIT_COMPLETE);
    return MGPT_OK;
}

void mgi_splitter_free(mgi_splitter *splitter) {
    pcre2_code_free(splitter->pattern);
    pcre2_general_context_free(splitter->allocator);
    mgpt_free(splitter->trie.slots);
}

/* ---- Markers ---- */

static bool is_plain_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

mgpt_status mgi_splitter_add_marker(mgpt_context *context, mgi_splitter *splitter, const char *name, size_t pass,
                                    int32_t id) {
    uint32_t node = (uint32_t)pass;
    for (const char *at = name; *at; at++) {
        const uint32_t new_node = (uint32_t)(MGI_MARKER_PASSES + splitter->trie.count);
        mgi_pair_slot *edge;
        MGPT_TRY(mgi_pair_map_insert(context, &splitter->trie, node, (unsigned char)*at, new_node, &edge));
        node = edge->index;
        if (!at[1]) edge->id = id;
        if (is_plain_space(at[1])) splitter->precedes_space[(unsigned char)*at] = true;
    }
    splitter->starts_marker[pass][(unsigned char)name[0]] = true;
    return MGPT_OK;
}

/* The size of the longest marker that the text starts with, or 0. */
static size_t match_marker(const mgi_splitter *splitter, size_t pass, const char *text, size_t size, int32_t *id) {
    size_t longest = 0;
    uint32_t node = (uint32_t)pass;
    for (size_t at = 0; at < size; at++) {
        const mgi_pair_slot *edge = mgi_pair_map_find(&splitter->trie, node, (unsigned char)text[at]);
        if (!edge) break;
        node = edge->index;
        if (edge->id == MGPT_NO_TOKEN) continue;
        longest = at + 1;
        *id = edge->id;
    }
    return longest;
}

int32_t mgi_splitter_find_marker(const mgi_splitter *splitter, const char *name, size_t pass) {
    int32_t id = MGPT_NO_TOKEN;
    return match_marker(splitter, pass, name, strlen(name), &id) == strlen(name) ? id : MGPT_NO_TOKEN;
}

/* ---- Splitting ---- */

typedef struct walk {
    const mgi_splitter *splitter;
    pcre2_match_data *match;
    mgi_word_visitor visit;
    void *user;
} walk;

static mgpt_status split_words(const walk *self, const char *text, size_t size) {
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(self->match);
    for (size_t at = 0; at < size; at = bounds[1]) {
        const int code =
            pcre2_match(self->splitter->pattern, (PCRE2_SPTR)text, size, at, PCRE2_NO_UTF_CHECK, self->match, NULL);
        if (code < 0) return pcre2_failure(code);
        MGPT_TRY(self->visit(self->user, text + at, bounds[1] - at, MGPT_NO_TOKEN));
    }
    return MGPT_OK;
}

static mgpt_status split_markers(const walk *self, size_t pass, const char *text, size_t size) {
    if (pass == MGI_MARKER_PASSES) return split_words(self, text, size);
    const bool *starts_marker = self->splitter->starts_marker[pass];
    size_t start = 0;
    for (size_t at = 0; at < size; at++) {
        if (!starts_marker[(unsigned char)text[at]]) continue;
        int32_t id = MGPT_NO_TOKEN;
        const size_t length = match_marker(self->splitter, pass, text + at, size - at, &id);
        if (length == 0) continue;
        MGPT_TRY(split_markers(self, pass + 1, text + start, at - start));
        MGPT_TRY(self->visit(self->user, text + at, length, id));
        start = at + length;
        at = start - 1;
    }
    return split_markers(self, pass + 1, text + start, size - start);
}

mgpt_status mgpt_split(const mgi_splitter *splitter, const char *text, size_t size, mgi_word_visitor visit,
                       void *user) {
    const walk self = {splitter, pcre2_match_data_create(1, splitter->allocator), visit, user};
    if (!self.match) return MGPT_ERROR_MEMORY;
    const mgpt_status status = split_markers(&self, 0, text, size);
    pcre2_match_data_free(self.match);
    return status;
}

static bool ends_with_space(const char *text, size_t size) {
    size_t start = size - 1;
    while (start > 0 && size - start < 4 && mgi_utf8_continues(text[start])) start--;
    int32_t character;
    if (!mgi_utf8_read(text + start, size - start, &character)) return false;
    const utf8proc_category_t category = utf8proc_category(character);
    return is_plain_space(text[start]) || character == 0x85 ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/* No word goes on into white space, and no word looks past its own end unless it is white space. */
size_t mgi_splitter_cut(const mgi_splitter *splitter, const char *text, size_t size) {
    for (size_t at = size; at-- > 1;) {
        if (is_plain_space(text[at]) && !splitter->precedes_space[(unsigned char)text[at - 1]] &&
            !ends_with_space(text, at)) {
            return at;
        }
    }
    return 0;
}
