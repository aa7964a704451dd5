#include "tokenizer/split.h"
#include "core/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <utf8proc.h>

/* ---- The rules. In each pattern, some alternative matches at every character. ---- */

/* Unicode's White_Space. PCRE2's \s also takes U+180E, and it can name the property only from version 10.40 on. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

/* The letters and digits of Unicode 15 and 16, which `tokenizers` knows and PCRE2 10.42 does not. */
#define NEWER_LETTERS                                                                                                  \
    "\\x{1C89}\\x{1C8A}\\x{A7CB}-\\x{A7CD}\\x{A7DA}-\\x{A7DC}\\x{105C0}-\\x{105F3}\\x{10D4A}-\\x{10D65}"               \
    "\\x{10D6F}-\\x{10D85}\\x{10EC2}-\\x{10EC4}\\x{1123F}\\x{11240}\\x{11380}-\\x{11389}\\x{1138B}\\x{1138E}"          \
    "\\x{11390}-\\x{113B5}\\x{113B7}\\x{113D1}\\x{113D3}\\x{11BC0}-\\x{11BE0}\\x{11F02}\\x{11F04}-\\x{11F10}"          \
    "\\x{11F12}-\\x{11F33}\\x{1342F}\\x{13441}-\\x{13446}\\x{13460}-\\x{143FA}\\x{16100}-\\x{1611D}"                   \
    "\\x{16D40}-\\x{16D6C}\\x{18CFF}\\x{1B132}\\x{1B155}\\x{1DF25}-\\x{1DF2A}\\x{1E030}-\\x{1E06D}"                    \
    "\\x{1E4D0}-\\x{1E4EB}\\x{1E5D0}-\\x{1E5ED}\\x{1E5F0}\\x{2B739}\\x{2EBF0}-\\x{2EE5D}\\x{31350}-\\x{323AF}"
#define NEWER_DIGITS                                                                                                   \
    "\\x{10D40}-\\x{10D49}\\x{116D0}-\\x{116E3}\\x{11BF0}-\\x{11BF9}\\x{11F50}-\\x{11F59}\\x{16130}-\\x{16139}"        \
    "\\x{16D70}-\\x{16D79}\\x{1CCF0}-\\x{1CCF9}\\x{1D2C0}-\\x{1D2D3}\\x{1E4F0}-\\x{1E4F9}\\x{1E5F1}-\\x{1E5FA}"

/* So many ranges are slow to test, so a text that cannot hold those characters gets a pattern without them. */
#define BOTH(word)                                                                                                     \
    { word("\\p{L}", "\\p{N}"), word("\\p{L}" NEWER_LETTERS, "\\p{N}" NEWER_DIGITS) }

/* White space, but for the last of it if a word may start with that. */
#define BLANKS(not_before) "[" SPACE "]+(?![^" SPACE not_before "])|[" SPACE "]++"

/* A contraction; or letters, other signs or digits, with one space before them. */
#define GPT2_TEXT(L, N) "'(?:[stmd]|re|ve|ll)| ?[" L "]++| ?[^" SPACE L N "]++|"
#define GPT2_WORD(L, N) GPT2_TEXT(L, N) " ?[" N "]++|" BLANKS("")

/* `tokenizers` cuts at each digit first, so white space before a digit is as at the end of a text. */
#define SMOLLM_WORD(L, N) GPT2_TEXT(L, N) "[" N "]|" BLANKS(N)

/* A contraction in any case; letters, with one sign before them; digits; signs or white space, with their line ends. */
#define GPT4_WORD(L, N, digits)                                                                                        \
    "'(?i:[stmd]|re|ve|ll)|[^\\r\\n" L N "]?+[" L "]++|[" N "]" digits "| ?[^" SPACE L N "]++[\\r\\n]*+|"              \
    "[" SPACE "]*[\\r\\n]|" BLANKS("")
#define QWEN2_WORD(L, N) GPT4_WORD(L, N, "")
#define LLAMA3_WORD(L, N) GPT4_WORD(L, N, "{1,3}")
#define GPT4_IN_FILES(digits)                                                                                          \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}" digits                                         \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

const mgi_split_rule mgi_split_rules[MGI_SPLIT_KINDS] = {
    {MGI_SPLIT_GPT2, "gpt-2", BOTH(GPT2_WORD), NULL},
    {MGI_SPLIT_SMOLLM, "smollm", BOTH(SMOLLM_WORD), NULL},
    {MGI_SPLIT_QWEN2, "qwen2", BOTH(QWEN2_WORD), GPT4_IN_FILES("")},
    {MGI_SPLIT_LLAMA3, "llama-bpe", BOTH(LLAMA3_WORD), GPT4_IN_FILES("{1,3}")},
    {.kind = MGI_SPLIT_UNJOINED, .gguf_name = "default"},
    {.kind = MGI_SPLIT_SPACES},
    {.kind = MGI_SPLIT_BERT},
};

/* ---- Splitting by a pattern ---- */

static void *allocate(PCRE2_SIZE size, void *context) { return mgpt_allocate(context, 1, size); }

static void release(void *memory, void *context) {
    (void)context;
    mgpt_free(memory);
}

static mgpt_status pcre2_failure(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) return MGPT_ERROR_MEMORY;
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(code, message, sizeof message);
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "PCRE2 cannot split words: %s", (const char *)message);
}

static mgpt_status compile(mgi_splitter *self, size_t which) {
    pcre2_compile_context *settings = pcre2_compile_context_create(self->allocator);
    if (!settings) return MGPT_ERROR_MEMORY;
    int code;
    PCRE2_SIZE offset;
    self->patterns[which] = pcre2_compile((PCRE2_SPTR)self->rule->patterns[which], PCRE2_ZERO_TERMINATED,
                                          PCRE2_UTF | PCRE2_ANCHORED, &code, &offset, settings);
    pcre2_compile_context_free(settings);
    if (!self->patterns[which]) return pcre2_failure(code);
    /* Where this fails, as in a process that may not make code, PCRE2 interprets the pattern. */
    if (pcre2_jit_compile(self->patterns[which], PCRE2_JIT_COMPLETE) != 0) self->has_jit = false;
    return MGPT_OK;
}

mgpt_status mgi_splitter_init(mgpt_context *context, const mgi_split_rule *rule, mgi_splitter *splitter) {
    *splitter = (mgi_splitter){.rule = rule, .has_jit = true};
    if (!rule->patterns[0]) return MGPT_OK;
    splitter->allocator = pcre2_general_context_create(allocate, release, context);
    if (!splitter->allocator) return MGPT_ERROR_MEMORY;
    MGPT_TRY(compile(splitter, 0));
    return compile(splitter, 1);
}

void mgi_splitter_free(mgi_splitter *splitter) {
    pcre2_code_free(splitter->patterns[0]);
    pcre2_code_free(splitter->patterns[1]);
    pcre2_general_context_free(splitter->allocator);
}

/* Whether a character of valid UTF-8 starts with the byte `lead`, followed by one from `low` to `high`. */
static bool has_lead(const char *text, size_t size, int lead, int low, int high) {
    for (const char *at = text; (at = memchr(at, lead, size - (size_t)(at - text))); at++) {
        if ((unsigned char)at[1] >= low && (unsigned char)at[1] <= high) return true;
    }
    return false;
}

/* It leaves out F0 9F, which starts the emoji and none of the newer letters. */
static bool may_have_newer_characters(const char *text, size_t size) {
    return has_lead(text, size, 0xE1, 0xB2, 0xB2) || has_lead(text, size, 0xEA, 0x9F, 0x9F) ||
           has_lead(text, size, 0xF0, 0x90, 0x9E) || has_lead(text, size, 0xF0, 0xA0, 0xBF);
}

static mgpt_status split_by_pattern(const mgi_splitter *self, const char *text, size_t size, mgi_word_visitor visit,
                                    void *user) {
    const pcre2_code *pattern = self->patterns[may_have_newer_characters(text, size)];
    pcre2_match_data *match = pcre2_match_data_create(1, self->allocator);
    if (!match) return MGPT_ERROR_MEMORY;
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match);
    mgpt_status status = MGPT_OK;
    for (size_t at = 0; status == MGPT_OK && at < size; at = bounds[1]) {
        const int code = (self->has_jit ? pcre2_jit_match : pcre2_match)(pattern, (PCRE2_SPTR)text, size, at,
                                                                         PCRE2_NO_UTF_CHECK, match, NULL);
        status = code < 0 ? pcre2_failure(code) : visit(user, text + at, bounds[1] - at);
    }
    pcre2_match_data_free(match);
    return status;
}

/* ---- Splitting without one ---- */

static bool is_punctuation(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    /* BERT counts the symbols of ASCII, such as $ and +, as punctuation too. */
    return category >= UTF8PROC_CATEGORY_PC &&
           category <= (character < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

static mgpt_status split_as_bert(const char *text, size_t size, mgi_word_visitor visit, void *user) {
    size_t start = 0;
    for (size_t at = 0; at < size;) {
        const size_t here = at;
        const int32_t character = mgi_utf8_next(text, size, &at);
        const bool is_space = mgi_is_white_space(character);
        if (!is_space && !is_punctuation(character)) continue;
        if (start < here) MGPT_TRY(visit(user, text + start, here - start));
        if (!is_space) MGPT_TRY(visit(user, text + here, at - here));
        start = at;
    }
    return start < size ? visit(user, text + start, size - start) : MGPT_OK;
}

mgpt_status mgi_split(const mgpt_tokenizer *tokenizer, const mgi_splitter *splitter, const char *text, size_t size,
                      mgi_word_visitor visit, void *user) {
    if (splitter->patterns[0]) return split_by_pattern(splitter, text, size, visit, user);
    if (splitter->rule->kind == MGI_SPLIT_BERT) return split_as_bert(text, size, visit, user);
    const bool at_spaces = splitter->rule->kind == MGI_SPLIT_SPACES;
    for (size_t start = 0, at = 1; at <= size; at++) {
        const bool goes_on = at < size && !(at_spaces && text[at] == ' ') &&
                             (mgi_utf8_continues(text[at]) || mgi_tokenizer_joins(tokenizer, text + at));
        if (goes_on) continue;
        MGPT_TRY(visit(user, text + start, at - start));
        start = at;
    }
    return MGPT_OK;
}

/* ---- Cutting a long text ---- */

/* An unfinished character may turn out to be a space, and ▁ is one to SentencePiece. */
static bool may_start_with_space(const char *text, size_t size) {
    int32_t character;
    return !mgi_utf8_read(text, size, &character) || mgi_is_white_space(character) || character == 0x2581;
}

/* No word goes on into a space, and no word looks past its own end unless it is white space. */
static bool is_between_words(const mgi_split_rule *rule, const char *text, size_t size, size_t at) {
    /* Under these rules a word takes the line ends that follow it, so the cut comes after them. */
    const bool keeps_line_ends = rule->kind == MGI_SPLIT_QWEN2 || rule->kind == MGI_SPLIT_LLAMA3;
    if (keeps_line_ends && text[at - 1] == '\n') return !may_start_with_space(text + at, size - at);
    if (text[at] != ' ' && (text[at] != '\n' || keeps_line_ends)) return false;
    const size_t last = mgi_utf8_last(text, at);
    return !may_start_with_space(text + last, at - last);
}

size_t mgi_split_cut(const mgpt_tokenizer *tokenizer, const mgi_split_rule *rule, const char *text, size_t size) {
    for (size_t at = tokenizer->forbids_cuts ? 0 : size; at-- > 1;) {
        if (is_between_words(rule, text, size, at) && !mgi_tokenizer_joins(tokenizer, text + at)) return at;
    }
    return 0;
}
