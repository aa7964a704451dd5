/* The tensor mapping: how a GPT's parameters correspond to the tensors of Hugging Face and GGUF. The names are the
 * family's data. Importing, exporting and adapters all walk this one list. */
#ifndef MINIGPT_FORMATS_EXCHANGE_MAPPING_H
#define MINIGPT_FORMATS_EXCHANGE_MAPPING_H

#include <minigpt/gpt.h>

/* One of their tensors, which is all of one of our parameters or a run of its elements. */
typedef struct mgi_mapped_tensor {
    char parameter[MGPT_NAME_SIZE], hugging_face[MGPT_NAME_SIZE], gguf[MGPT_NAME_SIZE];
    size_t rows, cols;   /* Its shape, in our orientation. A vector has one row. */
    size_t first, total; /* The element of our parameter at which it starts, and how many that parameter has. */
    bool is_vector;      /* They store it with one dimension. */
    bool is_gain;        /* It is the gain of a norm. */
    bool is_projection;  /* It is a matrix within a block, beside which LoRA can put an adapter. */
    bool is_rotated;     /* Its outputs are the heads of q or k, which RoPE turns. */
    bool transposed;     /* Hugging Face stores it as (cols, rows). */
} mgi_mapped_tensor;

/* The tensors of one parameter are together and in order, and the embedding table comes first. */
typedef struct mgi_mapping {
    mgi_mapped_tensor *tensors; /* Free it with mgpt_free, even after a failure. */
    size_t count;
} mgi_mapping;

/* `gpt` has its defaults filled in. Its adapters, if any, are left out. */
mgpt_status mgi_map_tensors(mgpt_context *context, const mgpt_gpt_options *gpt, mgi_mapping *mapping);

/* How many tensors make up the parameter that starts at index `first`. */
size_t mgi_mapping_parts(const mgi_mapping *mapping, size_t first);

/* Writes the (cols, rows) transpose of `source`, whose elements have 2, 4 or 8 bytes and any alignment. */
mgpt_status mgi_transpose(mgpt_context *context, const void *source, size_t rows, size_t cols, size_t element,
                          void *target);

#endif
