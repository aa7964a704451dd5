/* The small files of a Hugging Face folder that stand beside the weights and config.json. */
#ifndef MINIGPT_FORMATS_EXCHANGE_SIDE_FILES_H
#define MINIGPT_FORMATS_EXCHANGE_SIDE_FILES_H

#include "core/json.h"

#include <minigpt/language_model.h>

/* Reads tokenizer.json and the files below, for a model with `rows` embeddings. Its end tokens are the union of those
 * of `config`, of generation_config.json and of the tokenizer's own settings. The caller destroys `*tokenizer` even
 * after a failure. */
mgpt_status mgi_import_tokenizer(mgpt_context *context, const char *folder, const json_t *config, size_t rows,
                                 mgpt_tokenizer **tokenizer);

/* Takes the special tokens and the chat template from whichever of special_tokens_map.json, tokenizer_config.json and
 * chat_template.jinja the folder has. */
mgpt_status mgi_import_tokenizer_settings(mgpt_context *context, const char *folder, mgpt_tokenizer *tokenizer);

/* Reads what sentence-transformers adds to a folder. `sentence` stays zero if there is no modules.json. */
mgpt_status mgi_import_sentence_options(mgpt_context *context, const char *folder, mgpt_sentence_options *sentence);

#endif
