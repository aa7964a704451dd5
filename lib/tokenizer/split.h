/* The stage that cuts a text into words, which `tokenizers` calls the pre-tokenizer. No token spans two words. */
#ifndef MINIGPT_TOKENIZER_SPLIT_H
#define MINIGPT_TOKENIZER_SPLIT_H

#include "tokenizer/vocabulary.h"

typedef enum mgi_split_kind {
    MGI_SPLIT_GPT2,
    MGI_SPLIT_SMOLLM, /* As GPT-2, but each digit is a word. */
    MGI_SPLIT_QWEN2,
    MGI_SPLIT_LLAMA3,
    MGI_SPLIT_UNJOINED, /* The file does not split. For speed, a word ends wherever no token could go on. */
    MGI_SPLIT_SPACES,   /* Each space starts a word. */
    MGI_SPLIT_BERT,     /* White space is dropped, and each punctuation mark is a word. */
    MGI_SPLIT_KINDS
} mgi_split_kind;

typedef struct mgi_split_rule {
    mgi_split_kind kind;
    const char *gguf_name;
    const char *patterns[2];  /* A word for PCRE2, without and with the newer characters; or NULLs. */
    const char *file_pattern; /* The same as a Split step of tokenizer.json has it, or NULL. */
} mgi_split_rule;

extern const mgi_split_rule mgi_split_rules[MGI_SPLIT_KINDS];

typedef struct mgi_splitter {
    const mgi_split_rule *rule;
    void *patterns[2]; /* The rule's patterns, compiled. */
    bool has_jit;      /* PCRE2 has made machine code of both. */
    void *allocator;   /* PCRE2's general context, which leads to our allocator. */
} mgi_splitter;

mgpt_status mgi_splitter_init(mgpt_context *context, const mgi_split_rule *rule, mgi_splitter *splitter);
void mgi_splitter_free(mgi_splitter *splitter);

typedef mgpt_status (*mgi_word_visitor)(void *user, const char *word, size_t size);

/* Visits the words of valid UTF-8, in order. */
mgpt_status mgi_split(const mgpt_tokenizer *tokenizer, const mgi_splitter *splitter, const char *text, size_t size,
                      mgi_word_visitor visit, void *user);

/* As mgpt_tokenizer_cut. */
size_t mgi_split_cut(const mgpt_tokenizer *tokenizer, const mgi_split_rule *rule, const char *text, size_t size);

#endif
