/* A corpus: text as token ids, in a part that trains and a part that validates. It never changes, so any number of
 * threads may share one. An id takes one byte if the vocabulary allows, and the text itself is not kept.
 *
 * Each source loses its byte-order mark, has CRLF and CR read as LF, and gains a last newline if it lacks one. */
#ifndef MINIGPT_CORPUS_H
#define MINIGPT_CORPUS_H

#include <minigpt/tokenizer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_corpus mgpt_corpus;

/** The longest line that can be an example, in bytes. */
enum { MGPT_MAX_EXAMPLE_SIZE = 16 << 20 };

/** A file, or text in memory. */
typedef struct mgpt_source {
    const char *path; /**< With `text`, only a name for messages, and it may be NULL. */
    const char *text;
    size_t size; /**< Of `text`, in bytes. */
} mgpt_source;

typedef enum mgpt_corpus_format {
    /** One long text, the sources in order. Its last tenth validates. */
    MGPT_CORPUS_TEXT = 1,
    /** Each line is an example, between two end-of-text tokens. Blanks at the end of a line, and blank lines, are
     *  dropped. A seeded tenth of the examples validates. */
    MGPT_CORPUS_LINES,
    /** JSON Lines: each line is an object with the strings "prompt" and "completion". Only the completion and the
     *  end-of-text token after it are scored. A seeded tenth of the examples validates. */
    MGPT_CORPUS_PAIRS
} mgpt_corpus_format;

typedef struct mgpt_corpus_options {
    mgpt_corpus_format format; /**< Default: pairs for names ending in .jsonl, .ndjson or .json; else text. */
    /** It must outlive the corpus. Default: the corpus builds its own from the text, with `tokenizer_options`. */
    const mgpt_tokenizer *tokenizer;
    mgpt_tokenizer_options tokenizer_options;
    double validation_share; /**< Above 0 and below 1. Default: 0.1. */
    uint64_t seed;           /**< Chooses the examples that validate. */
    MGPT_RESERVED;
} mgpt_corpus_options;

/** @return MGPT_ERROR_FORMAT, with the source's name and the offset or line, for text that is not UTF-8 (which only the
 *  byte tokenizer takes) or not JSON Lines; and if every source is empty. */
MGPT_API mgpt_status mgpt_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                                        const mgpt_corpus_options *options, mgpt_corpus **corpus);
MGPT_API void mgpt_corpus_destroy(mgpt_corpus *corpus);

typedef struct mgpt_corpus_info {
    mgpt_corpus_format format;
    const mgpt_tokenizer *tokenizer;
    const char *name; /**< For messages. */
    size_t vocabulary;
    size_t tokens;
    size_t training_tokens; /**< Of plain text, the first so many. The rest validate. */
    size_t examples;        /**< Lines or pairs; 0 for plain text. */
    size_t longest_example; /**< The context that holds any example whole. */
    uint64_t identity;      /**< A hash of the ids, the examples' bounds and the format. */
    MGPT_RESERVED;
} mgpt_corpus_info;

MGPT_API mgpt_corpus_info mgpt_corpus_get_info(const mgpt_corpus *corpus);

/** Copies `count` ids, from position `first` on. */
MGPT_API mgpt_status mgpt_corpus_read(const mgpt_corpus *corpus, size_t first, size_t count, int32_t *ids);

/** The validation loss of the pair counts of the training part, with one added to each: the line that every other model
 *  must beat. */
MGPT_API mgpt_status mgpt_corpus_bigram_loss(const mgpt_corpus *corpus, double *loss);

MGPT_END_DECLS

#endif
