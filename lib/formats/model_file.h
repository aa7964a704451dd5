/* What the reader and the writer of model files share. docs/file-format.md describes the format. */
#ifndef MINIGPT_FORMATS_MODEL_FILE_H
#define MINIGPT_FORMATS_MODEL_FILE_H

#include "formats/output.h"
#include "formats/safetensors.h"
#include <minigpt/file.h>
#include <stdatomic.h>
#include <string.h>

#define MGPT_VERSION_KEY "minigpt.version"
#define MGPT_ARCHITECTURE_KEY "minigpt.architecture"
#define MGPT_TRAINING_PREFIX "training."
#define MGPT_STEPS_NAME MGPT_TRAINING_PREFIX "optimizer.steps"

/* An attachment's key is its kind, a colon and its name. No parameter's name has a colon. */
typedef struct mgpt_key {
    char text[3 * MGPT_NAME_SIZE]; /* Empty if the name was too long. */
} mgpt_key;

static inline mgpt_key mgpt_make_key(const char *kind, const char *name) {
    mgpt_key key;
    if (snprintf(key.text, sizeof key.text, "%s:%s", kind, name) >= (int)sizeof key.text) key.text[0] = '\0';
    return key;
}

static inline bool mgpt_is_attachment(const char *key) { return strchr(key, ':') != NULL; }

static inline bool mgpt_is_training(const char *key) {
    const char *colon = strchr(key, ':');
    return colon && strncmp(colon + 1, MGPT_TRAINING_PREFIX, strlen(MGPT_TRAINING_PREFIX)) == 0;
}

/* Whether a text or a number has this name. */
static inline bool mgpt_has_value(const json_t *metadata, const char *name) {
    return json_object_get(metadata, mgpt_make_key("text", name).text) ||
           json_object_get(metadata, mgpt_make_key("integer", name).text) ||
           json_object_get(metadata, mgpt_make_key("real", name).text);
}

/* A tensor to save. Its values are in `source` if that is present, and otherwise in `stored.bytes`. */
typedef struct mgpt_file_entry {
    mgpt_stored_tensor stored;
    mgpt_tensor source;
} mgpt_file_entry;

struct mgpt_file_writer {
    mgpt_context *context;
    const mgpt_model *model;
    const mgpt_snapshot *best;
    json_t *metadata;
    json_t *names; /* Its keys are the entries' names, which point into it. */
    mgpt_file_entry *entries;
    size_t count, capacity;
    mgpt_failure failure;
};

struct mgpt_file {
    atomic_size_t users; /* The caller, and each model that may borrow its bytes. */
    mgpt_input *input;   /* NULL for a file in the caller's memory. */
    mgpt_safetensors container;
    mgpt_file_info info;
    char name[];
};

/* Finds the real or I32 tensor under `key`, which must have the shape of `wanted`. */
mgpt_status mgpt_file_find_matrix(const mgpt_file *file, const char *key, mgpt_tensor wanted, mgpt_matrix *matrix);

/* Copies the tensor under `key` to `target`, which has the same type. With `trial` it only checks that it could. */
mgpt_status mgpt_file_copy_tensor(const mgpt_file *file, const char *key, mgpt_tensor target, bool trial);

#endif
