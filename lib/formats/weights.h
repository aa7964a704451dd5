/* Weights on their way to and from a file: which of them are quantized, and how a loaded model comes by them. */
#ifndef MINIGPT_FORMATS_WEIGHTS_H
#define MINIGPT_FORMATS_WEIGHTS_H

#include "formats/safetensors.h"

#include <minigpt/file.h>

/* The type that the options `quantize` and `bits` ask for. MGPT_F32 stands for no quantization. */
mgpt_status mgi_quantization_of(bool quantize, unsigned bits, mgpt_dtype *quantization);

/* One more than the number of the block that a parameter belongs to, or 0 if it is in none. */
size_t mgi_blocks_up_to(const char *parameter);

/* The type that a parameter takes under `quantization`, in a model of so many blocks. It may be unchanged. */
mgpt_dtype mgi_quantized_type(const char *parameter, size_t blocks, mgi_matrix weight, mgpt_dtype quantization);

/* Converts a matrix's values to `dtype`, on the context's threads. */
mgpt_status mgi_convert_matrix(mgpt_context *context, mgi_matrix from, mgpt_dtype dtype, void *to);

/* Fails with MGPT_ERROR_NUMERIC, naming the parameter, if a value is a NaN or an infinity. */
mgpt_status mgi_check_weights_finite(const char *parameter, mgpt_dtype dtype, const void *values, size_t count);

typedef struct mgi_loading {
    bool borrow;             /* The model may use the file's bytes in place. */
    mgpt_dtype quantization; /* As mgi_quantization_of gives it. */
} mgi_loading;

/* `options` may be NULL. */
mgpt_status mgi_loading_of(const mgpt_load_options *options, mgi_loading *loading);

/* Gives a parameter the values of `weight`, which has its shape. `input` is as in mgi_input_copy. */
mgpt_status mgi_load_weight(mgpt_model *model, mgpt_parameter parameter, const mgpt_input *input, mgi_matrix weight,
                            mgi_loading loading);

/* The same from a tensor, which is copied. */
mgpt_status mgi_load_tensor(mgpt_model *model, mgpt_parameter parameter, mgpt_tensor weight, mgpt_dtype quantization);

#endif
