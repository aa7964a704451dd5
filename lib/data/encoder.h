/* Appends texts and examples to a corpus as ids, and notes which of them are scored. */
#ifndef MINIGPT_DATA_ENCODER_H
#define MINIGPT_DATA_ENCODER_H

#include "data/corpus.h"

#include <minigpt/examples.h>

typedef struct mgi_corpus_encoder {
    mgpt_corpus *corpus;
    bool literal; /* Markers in documents and pairs stay text. */
    mgpt_tokenizer_info tokenizer;
    mgi_array ids; /* Scratch space for the ids of one text. The owner frees its items. */
} mgi_corpus_encoder;

/* Readies an encoder whose first two members are set, and the corpus, for sources of `bytes` bytes in all. */
mgpt_status mgi_corpus_encoder_start(mgi_corpus_encoder *self, uint64_t bytes);

/* A chunk of a plain text. Only a document's first chunk has an `origin` of 0. */
mgpt_status mgi_encode_chunk(mgi_corpus_encoder *self, const char *text, size_t size, size_t origin);

mgpt_status mgi_encode_line(mgi_corpus_encoder *self, const char *text, size_t size, size_t origin);
mgpt_status mgi_encode_example(mgi_corpus_encoder *self, const mgpt_example *given);

#endif
