/* How a GPT's parameters correspond to the tensors of Hugging Face and GGUF. Importing and both exports walk this. */
#ifndef MINIGPT_EXCHANGE_PIECES_H
#define MINIGPT_EXCHANGE_PIECES_H

#include <minigpt/gpt.h>

enum { MGPT_PIECE_NAME_SIZE = 64 };

/* One of their tensors, which is some of the rows of one of our parameters. */
typedef struct mgpt_piece {
    char parameter[MGPT_PIECE_NAME_SIZE], hugging_face[MGPT_PIECE_NAME_SIZE], gguf[MGPT_PIECE_NAME_SIZE];
    size_t first_row, rows, cols;
    bool is_vector;  /* They store it with one dimension. */
    bool transposed; /* Hugging Face stores it as (cols, rows). */
    bool rotary;     /* Its rows are the heads of q or k, whose pairs GGUF puts side by side. */
} mgpt_piece;

/* For gpt2 or llama options with their defaults filled in. The pieces of one parameter are together and in order.
 * Free them with mgpt_free. */
mgpt_status mgpt_list_pieces(mgpt_context *context, const mgpt_gpt_options *gpt, mgpt_piece **pieces, size_t *count);

/* Writes the (cols, rows) transpose of `source`, whose elements have 2, 4 or 8 bytes and any alignment. */
mgpt_status mgpt_transpose(mgpt_context *context, const void *source, size_t rows, size_t cols, size_t element,
                           void *target);

#endif
