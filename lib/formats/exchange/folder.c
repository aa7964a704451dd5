#include "formats/exchange/folder.h"

#include <stdio.h>
#include <string.h>

static const char WEIGHTS[] = "model.safetensors", INDEX[] = "model.safetensors.index.json";

mgi_path mgi_join_path(const char *folder, const char *name) {
    mgi_path path;
    const size_t length = strlen(folder);
    snprintf(path.text, sizeof path.text, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/", name);
    return path;
}

static bool has(const char *folder, const char *name) {
    return mgpt_path_get_kind(mgi_join_path(folder, name).text) != MGPT_PATH_MISSING;
}

mgpt_status mgi_folder_read(mgpt_context *context, const char *folder, const char *name, mgpt_input **input,
                            mgpt_bytes *text) {
    static const char MARK[] = "\xEF\xBB\xBF";
    if (!has(folder, name))
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has no %s; a Hugging Face folder needs config.json, tokenizer.json and %s", folder, name,
                         WEIGHTS);
    const mgi_path path = mgi_join_path(folder, name);
    MGPT_TRY(mgpt_input_open(context, path.text, input));
    *text = mgpt_input_bytes(*input);
    if (text->size >= strlen(MARK) && memcmp(text->data, MARK, strlen(MARK)) == 0)
        *text = (mgpt_bytes){(const char *)text->data + strlen(MARK), text->size - strlen(MARK)};
    const mgpt_status status = mgi_refuse_foreign(*text, path.text);
    if (status == MGPT_OK) return MGPT_OK;
    mgpt_input_destroy(*input);
    return status;
}

mgpt_status mgi_folder_parse(mgpt_context *context, const char *folder, const char *name, json_t **object) {
    mgpt_input *input = NULL;
    mgpt_bytes text;
    MGPT_TRY(mgi_folder_read(context, folder, name, &input, &text));
    const mgi_path path = mgi_join_path(folder, name);
    const mgpt_status status = mgi_json_parse(context, text, path.text, object);
    mgpt_input_destroy(input);
    return status;
}

static mgpt_status open_shard(mgpt_context *context, const char *folder, const char *name, mgi_shards *shards) {
    const mgi_path path = mgi_join_path(folder, name);
    mgi_shard *shard = &shards->files[shards->count++];
    MGPT_TRY(mgpt_input_open(context, path.text, &shard->input));
    return mgi_safetensors_parse(context, mgpt_input_bytes(shard->input), path.text, &shard->contents);
}

static mgpt_status open_listed(mgpt_context *context, const char *folder, json_t *map, mgi_shards *shards) {
    if (json_object_size(map) == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s has no weight_map", folder, INDEX);
    const char *opened[MGI_MAX_SHARDS] = {0}, *tensor;
    json_t *value;
    json_object_foreach(map, tensor, value) {
        const char *name = json_string_value(value);
        if (!name || strchr(name, '/'))
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s gives no file of that folder for %.100s", folder, INDEX,
                             tensor);
        size_t at = 0;
        while (at < MGI_MAX_SHARDS && opened[at] && strcmp(opened[at], name) != 0) at++;
        if (at == MGI_MAX_SHARDS)
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has more than %d shards", folder, MGI_MAX_SHARDS);
        if (!opened[at]) MGPT_TRY(open_shard(context, folder, name, shards));
        opened[at] = name;
    }
    return MGPT_OK;
}

static mgpt_status open_all(mgpt_context *context, const char *folder, mgi_shards *shards) {
    if (has(folder, WEIGHTS)) return open_shard(context, folder, WEIGHTS, shards);
    if (!has(folder, INDEX)) {
        const bool pickled = has(folder, "pytorch_model.bin") || has(folder, "pytorch_model.bin.index.json");
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no %s%s", folder, WEIGHTS,
                         pickled ? "; pytorch_model.bin is a Python pickle, which can run code and is never read" : "");
    }
    json_t *index = NULL;
    MGPT_TRY(mgi_folder_parse(context, folder, INDEX, &index));
    const mgpt_status status = open_listed(context, folder, json_object_get(index, "weight_map"), shards);
    json_decref(index);
    return status;
}

mgpt_status mgi_shards_open(mgpt_context *context, const char *folder, mgi_shards **shards) {
    mgi_shards *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = open_all(context, folder, self);
    if (status != MGPT_OK) {
        mgi_shards_destroy(self);
        return status;
    }
    *shards = self;
    return MGPT_OK;
}

void mgi_shards_destroy(mgi_shards *shards) {
    for (size_t i = 0; shards && i < shards->count; i++) {
        mgi_safetensors_clear(&shards->files[i].contents);
        mgpt_input_destroy(shards->files[i].input);
    }
    mgpt_free(shards);
}

const mgi_stored_tensor *mgi_shards_find(const mgi_shards *shards, const char *name) {
    const mgi_stored_tensor *tensor = NULL;
    for (size_t i = 0; !tensor && i < shards->count; i++)
        tensor = mgi_safetensors_find(&shards->files[i].contents, name);
    return tensor;
}

void mgi_shards_evict(const mgi_shards *shards, mgpt_bytes part) {
    for (size_t i = 0; i < shards->count; i++) mgpt_input_evict(shards->files[i].input, part);
}
