/* The safetensors container: 8 bytes that give the size of a JSON header, the header, and the tensors' bytes. */
#ifndef MINIGPT_FORMATS_SAFETENSORS_H
#define MINIGPT_FORMATS_SAFETENSORS_H

#include "formats/json.h"
#include <minigpt/tensor.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Files are little-endian, and their numbers are used as they lie."
#endif

enum { MGPT_MAX_RANK = 8, MGPT_MAX_TENSORS = 1 << 18, MGPT_FILE_ALIGNMENT = 64 };

typedef struct mgpt_stored_tensor {
    const char *name;
    const char *type; /* As the format spells it: "F32". */
    size_t rank, shape[MGPT_MAX_RANK];
    mgpt_bytes bytes;
} mgpt_stored_tensor;

/* A matrix in host memory, with no gaps between its rows. */
typedef struct mgpt_matrix {
    mgpt_dtype dtype;
    size_t rows, cols;
    const void *data;
} mgpt_matrix;

/* Whether the tensor is a matrix of one of our types, or a vector, which has one row. If so, it is stored. */
bool mgpt_stored_as_matrix(const mgpt_stored_tensor *tensor, mgpt_matrix *matrix);

/* The reverse. */
mgpt_stored_tensor mgpt_stored_from_matrix(const char *name, mgpt_matrix matrix);

/* ---- Reading ---- */

typedef struct mgpt_safetensors {
    json_t *header;
    json_t *metadata;            /* An object of strings within the header, or NULL. */
    mgpt_stored_tensor *tensors; /* In order of name. */
    size_t count;
} mgpt_safetensors;

/* Checks the whole structure, and touches no tensor's bytes. `name` starts the messages. `file` starts as zeros, and
 * is cleared by the caller even after a failure. */
mgpt_status mgpt_safetensors_parse(mgpt_context *context, mgpt_bytes bytes, const char *name, mgpt_safetensors *file);
void mgpt_safetensors_clear(mgpt_safetensors *file);

/* These give NULL for what is not there. */
const mgpt_stored_tensor *mgpt_safetensors_find(const mgpt_safetensors *file, const char *name);
const char *mgpt_safetensors_text(const mgpt_safetensors *file, const char *key);

/* Fails if the bytes are something that people often have in place of a model's file, and says what. */
mgpt_status mgpt_refuse_foreign(mgpt_bytes bytes, const char *name);

/* ---- Writing ---- */

/* Everything that comes before the bytes of `tensors`, which follow in this order. Its size is a multiple of
 * MGPT_FILE_ALIGNMENT. Free it with mgpt_free. */
mgpt_status mgpt_safetensors_header(mgpt_context *context, json_t *metadata, const mgpt_stored_tensor *tensors,
                                    size_t count, char **header, size_t *size);

#endif
