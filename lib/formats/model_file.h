/* What the reader and the writer of model files share. docs/file-format.md describes the format. */
#ifndef MINIGPT_FORMATS_MODEL_FILE_H
#define MINIGPT_FORMATS_MODEL_FILE_H

#include "core/array.h"
#include "core/file_output.h"
#include "formats/weights.h"
#include <minigpt/file.h>
#include <stdatomic.h>
#include <string.h>

#define MGI_VERSION_KEY "minigpt.version"
#define MGI_ARCHITECTURE_KEY "minigpt.architecture"
#define MGI_TRAINING_PREFIX "training."
#define MGI_STEPS_NAME MGI_TRAINING_PREFIX "optimizer.steps"

/* An attachment's key is its kind, a colon and its name. No parameter's name has a colon. */
typedef struct mgi_key {
    char text[3 * MGPT_NAME_SIZE]; /* Empty if the name was too long. */
} mgi_key;

static inline mgi_key mgi_make_key(const char *kind, const char *name) {
    mgi_key key;
    if (snprintf(key.text, sizeof key.text, "%s:%s", kind, name) >= (int)sizeof key.text) key.text[0] = '\0';
    return key;
}

static inline bool mgi_is_attachment(const char *key) { return strchr(key, ':') != NULL; }

static inline bool mgi_is_training(const char *key) {
    const char *colon = strchr(key, ':');
    return colon && strncmp(colon + 1, MGI_TRAINING_PREFIX, strlen(MGI_TRAINING_PREFIX)) == 0;
}

/* Whether a text or a number has this name. */
static inline bool mgi_has_value(const json_t *metadata, const char *name) {
    return json_object_get(metadata, mgi_make_key("text", name).text) ||
           json_object_get(metadata, mgi_make_key("integer", name).text) ||
           json_object_get(metadata, mgi_make_key("real", name).text);
}

/* A tensor to save. Its values are in `source` if that is present, and otherwise in `stored.bytes`, which may lie in
 * the writer's `input`. */
typedef struct mgi_file_entry {
    mgi_stored_tensor stored;
    mgpt_tensor source;
} mgi_file_entry;

struct mgpt_file_writer {
    mgpt_context *context;
    const mgpt_model *model;
    const mgpt_snapshot *best;
    const mgpt_input *input; /* The file that is being exported, or NULL. */
    json_t *metadata;
    json_t *names;     /* Its keys are the entries' names, which point into it. */
    mgi_array entries; /* Of mgi_file_entry. */
    mgi_failure failure;
};

struct mgpt_file {
    atomic_size_t users; /* The caller, and each model that may borrow its bytes. */
    mgpt_input *input;   /* NULL for a file in the caller's memory. */
    mgi_loading loading; /* How its models come by their weights. */
    mgi_safetensors container;
    char *attached; /* A copy of the attached bytes of a mapped file, at which their tensors then point. */
    mgpt_file_info info;
    char name[];
};

/* Finds the real or I32 tensor under `key`, which must have the shape of `wanted`. */
mgpt_status mgi_file_find_matrix(const mgpt_file *file, const char *key, mgpt_tensor wanted, mgi_matrix *matrix);

/* Copies the tensor under `key` to `target`, which has the same type. With `trial` it only checks that it could. */
mgpt_status mgi_file_copy_tensor(const mgpt_file *file, const char *key, mgpt_tensor target, bool trial);

#endif
