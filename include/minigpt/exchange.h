/* Language models to and from other programs: Hugging Face folders, peft's adapters, and llama.cpp's GGUF.
 * docs/pretrained.md lists what each side supports. */
#ifndef MINIGPT_EXCHANGE_H
#define MINIGPT_EXCHANGE_H

#include <minigpt/language_model.h>

MGPT_BEGIN_DECLS

/** Reads a model of one of the families in gpt.h from a folder with config.json, tokenizer.json and safetensors, whole
 *  or in shards. It also takes the chat template and the end tokens. On the CPU, bfloat16 matrices stay so.
 *  @return MGPT_ERROR_UNSUPPORTED, naming them all, for settings that would change the results and are not
 *  implemented. */
MGPT_API mgpt_status mgpt_import_hugging_face(mgpt_context *context, const char *folder, mgpt_language_model **model);

/** Imports `path` if it is a folder, and otherwise loads it as one of this library's files. */
MGPT_API mgpt_status mgpt_language_model_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                              mgpt_language_model **model);

/** Makes a model that is `base` with the LoRA adapter in `folder`, as mgpt_export_adapter or peft wrote it. It shares
 *  the base's weights, so any number of adapters cost little more memory than the base alone. Until it is destroyed,
 *  the base must be neither destroyed, trained nor merged.
 *  @return MGPT_ERROR_FORMAT if its shapes are another model's; MGPT_ERROR_UNSUPPORTED for a variant such as DoRA. */
MGPT_API mgpt_status mgpt_language_model_open_adapter(const mgpt_language_model *base, const char *folder,
                                                      mgpt_language_model **model);

typedef struct mgpt_export_options {
    bool quantize; /**< Quantizes the matrices, as in mgpt_save_options. Only GGUF can hold them so. */
    unsigned bits; /**< With `quantize`, the bits of a weight: 8 or 4. Default: 8. */
    /** Says which files may be replaced or removed. By default a GGUF file is replaced, and so are a folder's files if
     *  it holds an earlier model or adapter. */
    const mgpt_output_rules *rules;
    MGPT_RESERVED;
} mgpt_export_options;

/** Writes a folder that `transformers` loads, making it if need be. Weights are float32, with LoRA merged into them.
 *  No file is replaced until all have been written. Then an earlier model's shards and tokenizer files are removed.
 *  @return MGPT_ERROR_UNSUPPORTED, naming it, for a family, a feature or a tokenizer that transformers lacks;
 *  MGPT_ERROR_NUMERIC if a weight is a NaN or an infinity. */
MGPT_API mgpt_status mgpt_export_hugging_face(const mgpt_language_model *model, const char *folder,
                                              const mgpt_export_options *options);

/** Writes the same models, other than encoders, as one file that llama.cpp loads. It replaces `path` atomically. */
MGPT_API mgpt_status mgpt_export_gguf(const mgpt_language_model *model, const char *path,
                                      const mgpt_export_options *options);

/** Writes only a model's LoRA adapters, as a folder that peft loads onto the model that was fine-tuned. */
MGPT_API mgpt_status mgpt_export_adapter(const mgpt_language_model *model, const char *folder,
                                         const mgpt_export_options *options);

MGPT_END_DECLS

#endif
