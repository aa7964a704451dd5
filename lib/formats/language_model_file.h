/* A language model in a model file: its network, with the tokenizer and the description attached. */
#ifndef MINIGPT_FORMATS_LANGUAGE_MODEL_FILE_H
#define MINIGPT_FORMATS_LANGUAGE_MODEL_FILE_H

#include <minigpt/language_model.h>

/* Saves the model with `attach`'s additions, if it is not NULL. `best` is as in mgpt_file_writer_create. */
typedef mgpt_status (*mgi_attach)(mgpt_file_writer *writer, const void *user);
mgpt_status mgi_language_model_write(const mgpt_language_model *model, const mgpt_snapshot *best, mgi_attach attach,
                                     const void *user, const char *path, const mgpt_save_options *options);

/* Whether the file is a checkpoint that version 0.1 wrote. */
bool mgi_is_0_1_checkpoint(const mgpt_file *file);

#endif
