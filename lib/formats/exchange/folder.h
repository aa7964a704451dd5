/* Reading the files of a Hugging Face folder. */
#ifndef MINIGPT_FORMATS_EXCHANGE_FOLDER_H
#define MINIGPT_FORMATS_EXCHANGE_FOLDER_H

#include "core/os.h"
#include "formats/safetensors.h"

#include <minigpt/language_model.h>

enum { MGI_MAX_SHARDS = 256 };

typedef struct mgi_path {
    char text[MGI_OS_PATH_SIZE + 1]; /* One that is cut short is still too long for the system, which says so. */
} mgi_path;

mgi_path mgi_join_path(const char *folder, const char *name);
bool mgi_folder_has(const char *folder, const char *name);

/* Whether a name that a file gives stays inside its folder on every system. It may be NULL, which does not. */
bool mgi_is_plain_name(const char *name);

/* Opens one of the folder's text files. */
mgpt_status mgi_folder_read(mgpt_context *context, const char *folder, const char *name, mgpt_input **input,
                            mgpt_bytes *text);

/* Parses a file that holds a JSON_OBJECT or a JSON_ARRAY. */
mgpt_status mgi_folder_parse(mgpt_context *context, const char *folder, const char *name, json_type type,
                             json_t **value);

/* Parses a file that holds an object, or gives NULL if the folder lacks it. */
mgpt_status mgi_folder_parse_optional(mgpt_context *context, const char *folder, const char *name, json_t **object);

/* Starts the message of a failure with the file that it is about. An argument that was refused came from that file,
 * so MGPT_ERROR_ARGUMENT becomes MGPT_ERROR_FORMAT. */
mgpt_status mgi_folder_blame(const char *folder, const char *name, mgpt_status status);

/* One open safetensors file. */
typedef struct mgi_shard {
    mgpt_input *input;
    mgi_safetensors contents;
} mgi_shard;

/* `shard` starts as zeros, and is cleared by the caller even after a failure. Unless it is read `whole`, get its
 * tensors' bytes with mgi_input_copy. */
mgpt_status mgi_shard_open(mgpt_context *context, const char *folder, const char *name, bool whole, mgi_shard *shard);
void mgi_shard_clear(mgi_shard *shard);

/* A description's `lines` and `pairs` decide how a prompt is read, and other programs have no setting for them. So
 * they travel in the metadata of the weights. */
json_t *mgi_shard_metadata(const mgpt_description *description);
void mgi_shard_read_metadata(const mgi_shard *shard, mgpt_description *description);

/* The weights: model.safetensors, or the files that model.safetensors.index.json names. */
typedef struct mgi_shards {
    size_t count;
    mgi_shard files[MGI_MAX_SHARDS];
} mgi_shards;

mgpt_status mgi_shards_open(mgpt_context *context, const char *folder, mgi_shards **shards);
void mgi_shards_destroy(mgi_shards *shards);

/* NULL if no shard has it. */
const mgi_stored_tensor *mgi_shards_find(const mgi_shards *shards, const char *name);

/* The input to give mgi_input_copy for a tensor whose bytes start at `address`. */
const mgpt_input *mgi_shards_input(const mgi_shards *shards, const void *address);

#endif
