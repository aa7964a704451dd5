/* Language models to and from other programs: Hugging Face folders, and llama.cpp's GGUF.
 * docs/pretrained.md lists what each side supports. */
#ifndef MINIGPT_EXCHANGE_H
#define MINIGPT_EXCHANGE_H

#include <minigpt/language_model.h>

MGPT_BEGIN_DECLS

/** Reads a GPT-2 or Llama model from a folder with config.json, tokenizer.json and safetensors, whole or in shards.
 *  Matrices in bfloat16 stay so. Weights may stay mapped, as mgpt_input_open describes.
 *  @return MGPT_ERROR_UNSUPPORTED, naming the setting, for anything that is not implemented. */
MGPT_API mgpt_status mgpt_import_hugging_face(mgpt_context *context, const char *folder, mgpt_language_model **model);

/** Imports `path` if it is a folder, and otherwise loads it as one of this library's files. */
MGPT_API mgpt_status mgpt_language_model_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                              mgpt_language_model **model);

typedef struct mgpt_export_options {
    bool quantize; /**< Stores matrices as Q8_0. GGUF only. */
    MGPT_RESERVED;
} mgpt_export_options;

/** Writes a folder that `transformers` loads, making it if need be. Weights are float32, with LoRA merged into them.
 *  No file is replaced until all have been written. `options` may not ask to quantize.
 *  @return MGPT_ERROR_UNSUPPORTED unless the model is a GPT of the gpt2 or llama architecture with a BPE tokenizer. */
MGPT_API mgpt_status mgpt_export_hugging_face(const mgpt_language_model *model, const char *folder,
                                              const mgpt_export_options *options);

/** Writes the same models as one file that llama.cpp loads, replacing `path` atomically. */
MGPT_API mgpt_status mgpt_export_gguf(const mgpt_language_model *model, const char *path,
                                      const mgpt_export_options *options);

MGPT_END_DECLS

#endif
