/* The GGUF container, version 3: counts, key-value pairs, a description of each tensor, and the tensors' bytes.
 * No call returns a status, because an output keeps its first failure for the commit. */
#ifndef MINIGPT_FORMATS_GGUF_H
#define MINIGPT_FORMATS_GGUF_H

#include <minigpt/io.h>
#include <minigpt/tensor.h>

typedef enum mgi_gguf_type {
    MGI_GGUF_UINT32 = 4,
    MGI_GGUF_INT32 = 5,
    MGI_GGUF_FLOAT32 = 6,
    MGI_GGUF_BOOL = 7,
    MGI_GGUF_STRING = 8,
    MGI_GGUF_ARRAY = 9
} mgi_gguf_type;

/* With no output it writes nothing, and only counts the pairs that the start must announce. */
typedef struct mgi_gguf {
    mgpt_output *output;
    uint64_t pairs, written, described;
} mgi_gguf;

void mgi_gguf_start(mgi_gguf *file, uint64_t tensors, uint64_t pairs);

/* A pair's key is `scope`, a dot and `name`. */
void mgi_gguf_put_size(mgi_gguf *file, const char *scope, const char *name, size_t value);
void mgi_gguf_put_real(mgi_gguf *file, const char *scope, const char *name, double value);
void mgi_gguf_put_flag(mgi_gguf *file, const char *scope, const char *name, bool value);
void mgi_gguf_put_text(mgi_gguf *file, const char *scope, const char *name, const char *text);

/* `count` elements follow. A string element is `first`, and then a space and `second` unless that is NULL. */
void mgi_gguf_put_array(mgi_gguf *file, const char *scope, const char *name, mgi_gguf_type type, size_t count);
void mgi_gguf_add_integer(mgi_gguf *file, uint32_t value);
void mgi_gguf_add_string(mgi_gguf *file, const char *first, const char *second);

/* Describes a tensor, after the pairs. `rows` is 0 for a vector. */
void mgi_gguf_describe(mgi_gguf *file, const char *name, mgpt_dtype dtype, size_t rows, size_t cols);

/* The tensors' bytes follow the descriptions, in their order. Align the file before the first, and after each. */
void mgi_gguf_add_bytes(mgi_gguf *file, const void *data, size_t size);
void mgi_gguf_align(mgi_gguf *file);

#endif
