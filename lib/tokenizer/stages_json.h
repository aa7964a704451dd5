/* The parts of Hugging Face's tokenizer.json around its "model", which BPE and WordPiece share. Every setting that
 * could change an id is implemented, or refused by name. */
#ifndef MINIGPT_TOKENIZER_STAGES_JSON_H
#define MINIGPT_TOKENIZER_STAGES_JSON_H

#include "tokenizer/split.h"

/* ---- stages_read.c ---- */

/* Fails with the name of a setting and its value. `section` is empty, or ends with a dot. */
mgpt_status mgi_refuse_setting(const char *section, const char *key, const json_t *value);

/* Refuses any member that is on, other than those in `known`, which ends with NULL. */
mgpt_status mgi_refuse_other_settings(json_t *object, const char *section, const char *const *known);

/* Reads the normalizer, the pre-tokenizer and the decoder. */
mgpt_status mgi_read_stages(mgpt_tokenizer *tokenizer, json_t *root, const mgi_split_rule **rule);

typedef mgpt_status (*mgi_token_setter)(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size);

/* Reads model.vocab through `set`, then the added tokens, the unknown token and the post-processor. */
mgpt_status mgi_read_tokens(mgpt_tokenizer *tokenizer, json_t *root, mgi_token_setter set);

/* ---- stages_write.c. Both give NULL if memory runs out. ---- */

json_t *mgi_write_vocabulary(const mgpt_tokenizer *tokenizer);

/* The whole file, which takes over `model`. */
json_t *mgi_write_stages(const mgpt_tokenizer *tokenizer, const mgi_split_rule *rule, json_t *model);

/* Metaspace's name for each mgi_space_prefix. */
extern const char *const mgi_prepend_schemes[3];

#endif
