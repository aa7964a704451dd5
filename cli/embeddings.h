/* A model's table of token vectors, as a picture or as a spreadsheet. */
#ifndef CLI_EMBEDDINGS_H
#define CLI_EMBEDDINGS_H

#include <minigpt/model.h>
#include <minigpt/tokenizer.h>

/** `path` ends in .svg or .csv. */
mgpt_status cli_write_embeddings(const mgpt_model *model, const mgpt_tokenizer *tokenizer, const char *path);

#endif
