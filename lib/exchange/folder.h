/* The files of a Hugging Face folder. */
#ifndef MINIGPT_EXCHANGE_FOLDER_H
#define MINIGPT_EXCHANGE_FOLDER_H

#include "core/os.h"
#include "formats/safetensors.h"

enum { MGPT_MAX_SHARDS = 256 };

typedef struct mgpt_path {
    char text[MGPT_OS_PATH_SIZE + 1]; /* One that is cut short is still too long for the system, which says so. */
} mgpt_path;

mgpt_path mgpt_join_path(const char *folder, const char *name);

/* Opens one of the folder's JSON files. `text` leaves out the byte-order mark that some editors add. */
mgpt_status mgpt_folder_read(mgpt_context *context, const char *folder, const char *name, mgpt_input **input,
                             mgpt_bytes *text);
mgpt_status mgpt_folder_parse(mgpt_context *context, const char *folder, const char *name, json_t **object);

typedef struct mgpt_shard {
    mgpt_input *input;
    mgpt_safetensors contents;
} mgpt_shard;

/* The weights: model.safetensors, or the files that model.safetensors.index.json names. */
typedef struct mgpt_shards {
    size_t count;
    mgpt_shard files[MGPT_MAX_SHARDS];
} mgpt_shards;

mgpt_status mgpt_shards_open(mgpt_context *context, const char *folder, mgpt_shards **shards);
void mgpt_shards_destroy(mgpt_shards *shards);

/* NULL if no shard has it. */
const mgpt_stored_tensor *mgpt_shards_find(const mgpt_shards *shards, const char *name);
void mgpt_shards_evict(const mgpt_shards *shards, mgpt_bytes part);

#endif
