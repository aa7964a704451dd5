/* A corpus: text as token ids, in a part that trains and a part that validates. It never changes, so any number of
 * threads may share one. An id takes one byte if the vocabulary allows, and the text itself is not kept.
 *
 * Each source loses its byte-order mark, has CRLF and CR read as LF, and gains a last newline if it lacks one.
 * Each gives its share to the part that validates, and examples that are equal fall on the same side. */
#ifndef MINIGPT_CORPUS_H
#define MINIGPT_CORPUS_H

#include <minigpt/tokenizer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_corpus mgpt_corpus;

/** The most bytes that one example may take in its file. */
enum { MGPT_MAX_EXAMPLE_SIZE = 16 << 20 };

/** A file, a folder, or text in memory. */
typedef struct mgpt_source {
    const char *path; /**< The file or folder to read. With `text` it is only a name, and may be NULL. */
    const char *text; /**< The text itself, or NULL to read `path`. */
    size_t size;      /**< How many bytes `text` has. */
} mgpt_source;

/** Replaces each folder among the sources by the files in it and in its subfolders, sorted by name. Hidden entries,
 *  .safetensors files and .svg files are left out. Every call that takes sources does this itself. Free `*files` with
 *  mgpt_free; the entries that were not in a folder point where the sources do. */
MGPT_API mgpt_status mgpt_sources_expand(mgpt_context *context, const mgpt_source *sources, size_t count,
                                         mgpt_source **files, size_t *file_count);

typedef enum mgpt_corpus_format {
    /** One long text. The end of each source validates. */
    MGPT_CORPUS_TEXT = 1,
    /** Each line is an example, between two end-of-text tokens. Blanks at the end of a line, and blank lines, are
     *  dropped. */
    MGPT_CORPUS_LINES,
    /** Conversations, prompts with completions, or texts, as examples.h describes. Only what the model is to say is
     *  scored: each completion or assistant's turn, and the token that ends it. */
    MGPT_CORPUS_EXAMPLES,
    /** The earlier name of MGPT_CORPUS_EXAMPLES. */
    MGPT_CORPUS_PAIRS = MGPT_CORPUS_EXAMPLES
} mgpt_corpus_format;

/** The names of the formats from MGPT_CORPUS_TEXT on ("text", "lines", "examples"), ending with NULL. */
MGPT_API extern const char *const mgpt_corpus_format_names[];

typedef struct mgpt_corpus_options {
    /** How to read the sources. Default: as examples if their names or first bytes show that, and else as text. */
    mgpt_corpus_format format;
    /** The tokenizer to use, which must outlive the corpus. Default: the corpus builds its own from the text. */
    const mgpt_tokenizer *tokenizer;
    mgpt_tokenizer_options tokenizer_options; /**< What tokenizer to build, if none is given. */
    /** The share of each source that validates, below 1; MGPT_ZERO for none. Default: 0.1. */
    double validation_share;
    uint64_t seed; /**< Chooses the examples that validate. */
    /** Sources that validate whole. The other sources then train whole, and `validation_share` must be left unset. */
    const mgpt_source *validation_sources;
    size_t validation_source_count; /**< How many `validation_sources` there are. Default: 1, if any are given. */
    bool lines; /**< Without a `format`, reads sources that are not examples as lines, and not as one text. */
    /** Keeps a marker such as <|im_end|> as text in documents and pairs, as it is in lines, messages and tables. */
    bool literal;
    /** Lets the corpus use a changed copy of `tokenizer`: with the characters that a character tokenizer lacks, or with
     *  ChatML if there are conversations and it has no chat template. The old tokens keep their ids. */
    bool adapt_tokenizer;
    uint64_t reserved[5]; /**< Room for later options. Leave it zero. */
} mgpt_corpus_options;

/** @return MGPT_ERROR_FORMAT, with the source's name and the offset or line, for text that is not UTF-8 (which only the
 *  byte tokenizer takes) and for a bad record; and if every source is empty. */
MGPT_API mgpt_status mgpt_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                                        const mgpt_corpus_options *options, mgpt_corpus **corpus);
MGPT_API void mgpt_corpus_destroy(mgpt_corpus *corpus);

/** Its pointers last as long as the corpus. */
typedef struct mgpt_corpus_info {
    mgpt_corpus_format format;       /**< How the sources were read. */
    const mgpt_tokenizer *tokenizer; /**< The tokenizer that gave the ids. */
    const char *name;                /**< What messages call the corpus. */
    size_t vocabulary;               /**< How many tokens the tokenizer has. */
    size_t tokens;                   /**< How many ids there are in both parts. */
    size_t training_tokens;          /**< How many of them train. In plain text they come first. */
    size_t examples;                 /**< How many lines or records there are; 0 for plain text. */
    size_t longest_example;          /**< The context that holds any example whole. */
    uint64_t identity;               /**< A hash of the ids, the examples' bounds and the format, but not the split. */
    size_t validation_examples;      /**< How many of the examples validate. */
    size_t chat_examples;            /**< How many went through a chat template. */
    size_t raw_pairs;                /**< How many are a prompt and a completion that did not. */
    uint64_t reserved[5];            /**< Room for later fields. */
} mgpt_corpus_info;

MGPT_API mgpt_corpus_info mgpt_corpus_get_info(const mgpt_corpus *corpus);

/** Copies `count` ids, from position `first` on. */
MGPT_API mgpt_status mgpt_corpus_read(const mgpt_corpus *corpus, size_t first, size_t count, int32_t *ids);

/** How many examples do not fit in a window of `context` tokens, and so would be cut. */
MGPT_API size_t mgpt_corpus_count_longer(const mgpt_corpus *corpus, size_t context);

/** The validation loss of the pair counts of the training part, with one added to each: the line that every other model
 *  must beat. It fails if nothing validates. */
MGPT_API mgpt_status mgpt_corpus_bigram_loss(const mgpt_corpus *corpus, double *loss);

MGPT_END_DECLS

#endif
