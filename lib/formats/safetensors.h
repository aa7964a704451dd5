/* The safetensors container: 8 bytes that give the size of a JSON header, the header, and the tensors' bytes. */
#ifndef MINIGPT_FORMATS_SAFETENSORS_H
#define MINIGPT_FORMATS_SAFETENSORS_H

#include "core/file_input.h"
#include "core/json.h"
#include <minigpt/tensor.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Files are little-endian, and their numbers are used as they lie."
#endif

enum { MGI_MAX_RANK = 8, MGI_MAX_TENSORS = 1 << 18, MGI_FILE_ALIGNMENT = 64 };

typedef struct mgi_stored_tensor {
    const char *name;
    const char *type; /* As the format spells it: "F32". */
    size_t rank, shape[MGI_MAX_RANK];
    mgpt_bytes bytes;
} mgi_stored_tensor;

/* A matrix in host memory, with no gaps between its rows. */
typedef struct mgi_matrix {
    mgpt_dtype dtype;
    size_t rows, cols;
    const void *data;
} mgi_matrix;

static inline mgpt_bytes mgi_matrix_bytes(mgi_matrix matrix) {
    return (mgpt_bytes){matrix.data, mgpt_dtype_bytes(matrix.dtype, matrix.rows * matrix.cols)};
}

/* `count` elements from number `first` on, as one row. */
static inline mgi_matrix mgi_matrix_part(mgi_matrix matrix, size_t first, size_t count) {
    return (mgi_matrix){matrix.dtype, 1, count, (const char *)matrix.data + mgpt_dtype_bytes(matrix.dtype, first)};
}

/* Whether the tensor holds floating-point numbers, of any width. */
bool mgi_stored_is_float(const mgi_stored_tensor *tensor);

/* Whether the tensor is a matrix of one of our types, or a vector, which has one row. If so, it is stored. */
bool mgi_stored_as_matrix(const mgi_stored_tensor *tensor, mgi_matrix *matrix);

/* The reverse. */
mgi_stored_tensor mgi_stored_from_matrix(const char *name, mgi_matrix matrix);

/* ---- Reading ---- */

enum { MGI_FILE_START = 64 }; /* The bytes that hold the length and a checksum, or a foreign file's signature. */

typedef struct mgi_safetensors {
    char start[MGI_FILE_START];
    json_t *header;
    json_t *metadata;           /* An object of strings within the header, or NULL. */
    mgi_stored_tensor *tensors; /* In order of name. */
    size_t count;
} mgi_safetensors;

/* Checks the whole structure, and touches no tensor's bytes. `input` is as in mgi_input_copy, and `name` starts the
 * messages. `file` starts as zeros, and is cleared by the caller even after a failure. */
mgpt_status mgi_safetensors_parse(mgpt_context *context, const mgpt_input *input, mgpt_bytes bytes, const char *name,
                                  mgi_safetensors *file);
void mgi_safetensors_clear(mgi_safetensors *file);

/* These give NULL for what is not there. */
const mgi_stored_tensor *mgi_safetensors_find(const mgi_safetensors *file, const char *name);
const char *mgi_safetensors_text(const mgi_safetensors *file, const char *key);

/* Fails if the bytes are something that people often have in place of a model's file, and says what. */
mgpt_status mgi_refuse_foreign(mgpt_bytes bytes, const char *name);

/* ---- Writing ---- */

/* Everything that comes before the bytes of `tensors`, which follow in this order. Its size is a multiple of
 * MGI_FILE_ALIGNMENT. Free it with mgpt_free. */
mgpt_status mgi_safetensors_header(mgpt_context *context, json_t *metadata, const mgi_stored_tensor *tensors,
                                   size_t count, char **header, size_t *size);

#endif
