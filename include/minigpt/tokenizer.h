/* Tokenizers: text to ids and back. Any number of threads may share one through the calls that take it as const.
 * Texts come with their size in bytes; they need no terminator and may hold NUL. */
#ifndef MINIGPT_TOKENIZER_H
#define MINIGPT_TOKENIZER_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_tokenizer mgpt_tokenizer;
typedef struct mgpt_tokenizer_builder mgpt_tokenizer_builder;

enum { MGPT_NO_TOKEN = -1, MGPT_MAX_VOCABULARY = 1 << 21 };

/** The most bytes in the name of a token, and the most tokens that may end a text. */
enum { MGPT_MAX_TOKEN_NAME = 1024, MGPT_MAX_END_TOKENS = 16 };

typedef enum mgpt_tokenizer_kind {
    MGPT_TOKENIZER_CHAR,     /**< A token for each character of the text that it was built from, in code point order. */
    MGPT_TOKENIZER_BYTE,     /**< A token for each of the 256 bytes. The only kind that takes text that is not UTF-8. */
    MGPT_TOKENIZER_BPE,      /**< Byte-pair encoding, with the ids that Hugging Face's `tokenizers` gives. */
    MGPT_TOKENIZER_WORDPIECE /**< BERT's tokenizer. It can be read from a tokenizer.json, but not trained. */
} mgpt_tokenizer_kind;

typedef struct mgpt_tokenizer_options {
    mgpt_tokenizer_kind kind; /**< The kind of tokenizer to build. Default: characters. */
    /** BPE only: the tokens to reach, 256 bytes and <|endoftext|> among them. A text with few repeated pairs gives
     *  fewer. Default: 1,024. */
    size_t vocabulary;
    bool end_of_text; /**< Adds a last token that no text encodes to. BPE always has one, spelled <|endoftext|>. */
    MGPT_RESERVED;
} mgpt_tokenizer_options;

/** Its pointers live as long as the tokenizer. */
typedef struct mgpt_tokenizer_info {
    mgpt_tokenizer_kind kind; /**< Which kind of tokenizer this is. */
    const char *name;         /**< The kind as a word: "char", "byte", "bpe" or "wordpiece". */
    size_t vocabulary;        /**< Ids run from 0 to one less than this. */
    int32_t end_of_text;      /**< The token that training puts after a text, or MGPT_NO_TOKEN. */
    size_t longest_token;     /**< The most bytes that one token decodes to. */
    size_t merges;            /**< How many merges a BPE tokenizer has. */
    /** How BPE splits words, by GGUF's name: "gpt-2", "smollm", "qwen2", "llama-bpe" or "default". Else NULL. */
    const char *pre_tokenizer;
    int32_t start_token;       /**< The token that marks the start of a text (BOS, or [CLS]), or MGPT_NO_TOKEN. */
    bool adds_start_token;     /**< Whether the model expects `start_token` before every text, as Llama does. */
    const int32_t *end_tokens; /**< Every token at which generation stops, with `end_of_text` first. */
    size_t end_token_count;    /**< How many `end_tokens` there are. */
    const char *chat_template; /**< The Jinja source that lays out a conversation (see chat.h), or NULL. */
    uint64_t reserved[4];      /**< Room for later fields. */
} mgpt_tokenizer_info;

typedef enum mgpt_token_type {
    MGPT_TOKEN_NORMAL,  /**< A part of ordinary text. */
    MGPT_TOKEN_SPECIAL, /**< A marker such as <|endoftext|>. BPE finds its spelling in a text before all else. */
    MGPT_TOKEN_ADDED,   /**< Found in a text as a special token is, but ordinary text. */
    MGPT_TOKEN_UNUSED   /**< An id outside the vocabulary, or in a gap of it. It has no bytes. */
} mgpt_token_type;

/** Its strings end with a NUL and live as long as the tokenizer. */
typedef struct mgpt_token {
    mgpt_token_type type; /**< Whether it is text or a marker. */
    const char *bytes;    /**< What it decodes to, which may be part of a character. */
    size_t size;          /**< How many `bytes` there are. */
    const char *name;     /**< Its spelling in tokenizer.json and GGUF ("Ġthe"), or else the same as `bytes`. */
} mgpt_token;

typedef struct mgpt_encode_options {
    /** Keeps the spelling of a marker, such as <|im_end|>, as ordinary text. Set it for text that a user wrote. */
    bool literal;
    /** Adds what the model expects around a whole text: the start token unless it is there, or [CLS] and [SEP]. */
    bool wrap;
    /** The text goes on from an earlier one, so it gets no start token, nor the space that Llama 2 puts first. */
    bool continues;
    size_t max_tokens; /**< Drops the end of a text with more ids than this, but keeps its [SEP]. Default: no limit. */
    uint64_t origin;   /**< The offset of the text in its file, which messages add to their own. */
    MGPT_RESERVED;
} mgpt_encode_options;

/* ---- Making one ---- */

/** Builds a tokenizer from a text. The byte tokenizer needs none. The others bring every text to Unicode's form NFC,
 *  so that an accented letter has the same ids however it was typed. */
MGPT_API mgpt_status mgpt_tokenizer_create(mgpt_context *context, const mgpt_tokenizer_options *options,
                                           const char *text, size_t size, mgpt_tokenizer **tokenizer);
MGPT_API void mgpt_tokenizer_destroy(mgpt_tokenizer *tokenizer);

/** The same from a text that comes in pieces, which the builder does not keep. One thread uses it at a time. */
MGPT_API mgpt_status mgpt_tokenizer_builder_create(mgpt_context *context, const mgpt_tokenizer_options *options,
                                                   mgpt_tokenizer_builder **builder);

/** A builder that grows a character tokenizer: its result is a copy of `base`, with the same ids, followed by the
 *  characters that `base` lacks and, if `end_of_text` is set and it has none, by an end-of-text token. `base` must
 *  outlive the builder. */
MGPT_API mgpt_status mgpt_tokenizer_builder_create_from(const mgpt_tokenizer *base, bool end_of_text,
                                                        mgpt_tokenizer_builder **builder);
MGPT_API void mgpt_tokenizer_builder_destroy(mgpt_tokenizer_builder *builder);

/** A piece holds whole characters, and `origin` is its offset in the whole text. A piece that starts where the last one
 *  ended continues it, even within a word or before an accent. After MGPT_ERROR_MEMORY part of it may be counted. */
MGPT_API mgpt_status mgpt_tokenizer_builder_add(mgpt_tokenizer_builder *builder, const char *text, size_t size,
                                                uint64_t origin);
MGPT_API mgpt_status mgpt_tokenizer_builder_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer **tokenizer);

/** Reads what mgpt_tokenizer_to_json wrote, or a Hugging Face tokenizer.json. That file does not say which token ends
 *  a text: give its id, or MGPT_NO_TOKEN for the one that was saved, or else <|endoftext|> if there is one.
 *  @return MGPT_ERROR_UNSUPPORTED, naming the setting, for anything that is not implemented. */
MGPT_API mgpt_status mgpt_tokenizer_from_json(mgpt_context *context, const char *json, size_t size, int32_t end_of_text,
                                              mgpt_tokenizer **tokenizer);

/** The whole tokenizer as a string, to free with mgpt_free; for BPE, a tokenizer.json. Equal tokenizers give equal
 *  strings. */
MGPT_API mgpt_status mgpt_tokenizer_to_json(const mgpt_tokenizer *tokenizer, char **json);

/** Makes a tokenizer that equals `tokenizer`, to change or to keep for longer. */
MGPT_API mgpt_status mgpt_tokenizer_copy(const mgpt_tokenizer *tokenizer, mgpt_tokenizer **copy);

/** Adds a token at which generation stops, unless it is one already. The first becomes `end_of_text`. */
MGPT_API mgpt_status mgpt_tokenizer_add_end_token(mgpt_tokenizer *tokenizer, int32_t id);

/* ---- Encoding and decoding ---- */

/** Gives the ids of a text, and no others, to free with mgpt_free. The spelling of a marker becomes that token.
 *  @return MGPT_ERROR_FORMAT, with the offset, for invalid UTF-8; MGPT_ERROR_ARGUMENT, showing the character, for one
 *  that the vocabulary cannot spell. */
MGPT_API mgpt_status mgpt_tokenizer_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                           int32_t **ids, size_t *count);

/** The same with options. */
MGPT_API mgpt_status mgpt_tokenizer_encode_with(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                                const mgpt_encode_options *options, int32_t **ids, size_t *count);

/** Encodes into the caller's `ids`, which has room for `size` of them. `origin` is the piece's offset in the whole
 *  text. BPE is fastest on pieces of 256 KB or more.
 *  @return MGPT_ERROR_ARGUMENT if there are more tokens than bytes, as in a short text that normalising lengthens. */
MGPT_API mgpt_status mgpt_tokenizer_encode_piece(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                                 uint64_t origin, int32_t *ids, size_t *count);

/** Where to cut a long text, of which `text` is a part that starts at an earlier cut: a length near `size` such that
 *  the two sides, encoded apart, give the ids of the whole whatever follows. 0 if there is none: try a longer part.
 *  With a NULL tokenizer, a cut between characters. */
MGPT_API size_t mgpt_tokenizer_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size);

/** Joins the bytes of the tokens, special ones too, and a NUL. Free the text with mgpt_free. `size` may be NULL. */
MGPT_API mgpt_status mgpt_tokenizer_decode(const mgpt_tokenizer *tokenizer, const int32_t *ids, size_t count,
                                           char **text, size_t *size);

/** Fails with MGPT_ERROR_FORMAT unless the text is UTF-8. The message gives `origin` plus the offset. */
MGPT_API mgpt_status mgpt_utf8_check(const char *text, size_t size, uint64_t origin);

/** The size of the byte-order mark that some editors put at the start of a UTF-8 file: 3, or 0 if there is none. */
MGPT_API size_t mgpt_utf8_bom_size(const char *text, size_t size);

/* ---- Looking inside ---- */

MGPT_API void mgpt_tokenizer_get_info(const mgpt_tokenizer *tokenizer, mgpt_tokenizer_info *info);

/** Takes any id, since a model's table may be longer than its tokenizer's. */
MGPT_API mgpt_token mgpt_tokenizer_token(const mgpt_tokenizer *tokenizer, int32_t id);

/** Whether generation stops at this token. */
MGPT_API bool mgpt_tokenizer_is_end(const mgpt_tokenizer *tokenizer, int32_t id);

/** The first token with exactly these bytes, or MGPT_NO_TOKEN. It searches the whole vocabulary. */
MGPT_API int32_t mgpt_tokenizer_find(const mgpt_tokenizer *tokenizer, const char *bytes, size_t size);

/** The two tokens that BPE's merge number `rank` joins. */
MGPT_API mgpt_status mgpt_tokenizer_merge(const mgpt_tokenizer *tokenizer, size_t rank, int32_t *left, int32_t *right);

MGPT_END_DECLS

#endif
