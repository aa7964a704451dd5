/* The stage that rewrites a text before it is split. */
#ifndef MINIGPT_TOKENIZER_NORMALIZE_H
#define MINIGPT_TOKENIZER_NORMALIZE_H

#include "core/array.h"

#include <minigpt/io.h>

#define MGI_SPACE_SIGN "\xE2\x96\x81" /* U+2581, the ▁ with which SentencePiece spells a space. */

typedef enum mgi_normalizer_kind {
    MGI_NORMALIZE_NOTHING,
    MGI_NORMALIZE_NFC,
    /* SentencePiece turns each space into ▁. We turn each ▁ into a space, in the text and in the tokens. That gives the
     * same ids, and a token's bytes are then the text that it stands for. */
    MGI_NORMALIZE_SPACES,
    MGI_NORMALIZE_BERT
} mgi_normalizer_kind;

/* Which stretches of text between markers get a space before them. The order is that of Metaspace's names. */
typedef enum mgi_space_prefix { MGI_PREFIX_NEVER, MGI_PREFIX_FIRST, MGI_PREFIX_ALWAYS } mgi_space_prefix;

typedef struct mgi_normalizer {
    mgi_normalizer_kind kind;
    mgi_space_prefix prefix;
    /* The file does this in a Metaspace pre-tokenizer, which runs after all markers are found, and adds no space before
     * a space. */
    bool is_metaspace;
    bool clean_text, handle_chinese_chars, strip_accents, lowercase; /* The settings of BertNormalizer. */
} mgi_normalizer;

/* Normalises valid UTF-8, with the space before it if `prefixed` is set. The result is in `room`, an array of char, or
 * else it is `text` itself. */
mgpt_status mgi_normalize(mgpt_context *context, const mgi_normalizer *normalizer, mgpt_bytes text, bool prefixed,
                          mgi_array *room, mgpt_bytes *result);

/* Copies a text with a space for each ▁, and gives the new size. */
size_t mgi_restore_spaces(const char *text, size_t size, char *restored);

/* The last place where a text can be cut so that the two sides give the NFC of the whole, whatever follows; or 0. */
size_t mgi_nfc_cut(const char *text, size_t size);

#endif
