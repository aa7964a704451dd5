/* How a GPT's parameters correspond to the tensors of Hugging Face and GGUF. Importing and both exports walk this. */
#ifndef MINIGPT_FORMATS_EXCHANGE_PIECES_H
#define MINIGPT_FORMATS_EXCHANGE_PIECES_H

#include <minigpt/gpt.h>

enum { MGI_PIECE_NAME_SIZE = 64 };

/* One of their tensors, which is some of the rows of one of our parameters. */
typedef struct mgi_piece {
    char parameter[MGI_PIECE_NAME_SIZE], hugging_face[MGI_PIECE_NAME_SIZE], gguf[MGI_PIECE_NAME_SIZE];
    size_t first_row, rows, cols;
    bool is_vector;  /* They store it with one dimension. */
    bool transposed; /* Hugging Face stores it as (cols, rows). */
    bool rotary;     /* Its rows are the heads of q or k, whose pairs GGUF puts side by side. */
} mgi_piece;

/* For gpt2 or llama options with their defaults filled in. The pieces of one parameter are together and in order.
 * Free them with mgpt_free. */
mgpt_status mgi_list_pieces(mgpt_context *context, const mgpt_gpt_options *gpt, mgi_piece **pieces, size_t *count);

/* Writes the (cols, rows) transpose of `source`, whose elements have 2, 4 or 8 bytes and any alignment. */
mgpt_status mgi_transpose(mgpt_context *context, const void *source, size_t rows, size_t cols, size_t element,
                          void *target);

#endif
