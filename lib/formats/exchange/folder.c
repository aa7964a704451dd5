#include "formats/exchange/folder.h"

#include "core/utf8.h"

#include <stdio.h>
#include <string.h>

static const char WEIGHTS[] = "model.safetensors", INDEX[] = "model.safetensors.index.json";

mgi_path mgi_join_path(const char *folder, const char *name) {
    mgi_path path;
    const size_t length = strlen(folder);
    snprintf(path.text, sizeof path.text, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/", name);
    return path;
}

bool mgi_is_plain_name(const char *name) { return name && *name && !strpbrk(name, "/\\") && strcmp(name, "..") != 0; }

bool mgi_folder_has(const char *folder, const char *name) {
    return mgpt_path_get_kind(mgi_join_path(folder, name).text) != MGPT_PATH_MISSING;
}

mgpt_status mgi_folder_read(mgpt_context *context, const char *folder, const char *name, mgpt_input **input,
                            mgpt_bytes *text) {
    if (!mgi_folder_has(folder, name))
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has no %s; a Hugging Face folder needs config.json, tokenizer.json and %s", folder, name,
                         WEIGHTS);
    const mgi_path path = mgi_join_path(folder, name);
    MGPT_TRY(mgi_input_read_whole(context, path.text, input));
    *text = mgpt_input_bytes(*input);
    const mgpt_status status = mgi_refuse_foreign(mgi_without_bom(*text), path.text);
    if (status == MGPT_OK) return MGPT_OK;
    mgpt_input_destroy(*input);
    return status;
}

mgpt_status mgi_folder_parse(mgpt_context *context, const char *folder, const char *name, json_type type,
                             json_t **value) {
    mgpt_input *input = NULL;
    mgpt_bytes text;
    MGPT_TRY(mgi_folder_read(context, folder, name, &input, &text));
    const mgi_path path = mgi_join_path(folder, name);
    /* A tokenizer with no limit has a model_max_length of 10^30, which fits no integer. */
    const size_t flags = strcmp(name, "tokenizer_config.json") == 0 ? JSON_DECODE_INT_AS_REAL : 0;
    const mgpt_status status = mgi_json_parse_as(context, text, path.text, type, flags, value);
    mgpt_input_destroy(input);
    return status;
}

mgpt_status mgi_folder_parse_optional(mgpt_context *context, const char *folder, const char *name, json_t **object) {
    *object = NULL;
    return mgi_folder_has(folder, name) ? mgi_folder_parse(context, folder, name, JSON_OBJECT, object) : MGPT_OK;
}

mgpt_status mgi_folder_blame(const char *folder, const char *name, mgpt_status status) {
    if (status == MGPT_OK) return MGPT_OK;
    const mgi_path path = mgi_join_path(folder, name);
    return MGPT_FAIL(status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status, "%s: %s", path.text,
                     mgpt_last_error());
}

mgpt_status mgi_shard_open(mgpt_context *context, const char *folder, const char *name, bool whole, mgi_shard *shard) {
    const mgi_path path = mgi_join_path(folder, name);
    MGPT_TRY((whole ? mgi_input_read_whole : mgpt_input_open)(context, path.text, &shard->input));
    return mgi_safetensors_parse(context, shard->input, mgpt_input_bytes(shard->input), path.text, &shard->contents);
}

static const char lines_key[] = "minigpt.lines", pairs_key[] = "minigpt.pairs";

json_t *mgi_shard_metadata(const mgpt_description *description) {
    return json_pack("{ss ss* ss*}", "format", "pt", lines_key, description->lines ? "1" : NULL, pairs_key,
                     description->pairs ? "1" : NULL);
}

void mgi_shard_read_metadata(const mgi_shard *shard, mgpt_description *description) {
    description->lines = mgi_safetensors_text(&shard->contents, lines_key) != NULL;
    description->pairs = mgi_safetensors_text(&shard->contents, pairs_key) != NULL;
}

void mgi_shard_clear(mgi_shard *shard) {
    mgi_safetensors_clear(&shard->contents);
    mgpt_input_destroy(shard->input);
}

static mgpt_status open_listed(mgpt_context *context, const char *folder, json_t *map, mgi_shards *shards) {
    if (json_object_size(map) == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s has no weight_map", folder, INDEX);
    const char *opened[MGI_MAX_SHARDS] = {0}, *tensor;
    json_t *value;
    json_object_foreach(map, tensor, value) {
        const char *name = json_string_value(value);
        if (!mgi_is_plain_name(name))
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s gives no file of that folder for %.100s", folder, INDEX,
                             tensor);
        size_t at = 0;
        while (at < MGI_MAX_SHARDS && opened[at] && strcmp(opened[at], name) != 0) at++;
        if (at == MGI_MAX_SHARDS)
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has more than %d shards", folder, MGI_MAX_SHARDS);
        if (!opened[at]) MGPT_TRY(mgi_shard_open(context, folder, name, false, &shards->files[shards->count++]));
        opened[at] = name;
    }
    return MGPT_OK;
}

static mgpt_status open_all(mgpt_context *context, const char *folder, mgi_shards *shards) {
    if (mgi_folder_has(folder, WEIGHTS))
        return mgi_shard_open(context, folder, WEIGHTS, false, &shards->files[shards->count++]);
    if (!mgi_folder_has(folder, INDEX)) {
        const bool pickled =
            mgi_folder_has(folder, "pytorch_model.bin") || mgi_folder_has(folder, "pytorch_model.bin.index.json");
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no %s%s", folder, WEIGHTS,
                         pickled ? "; pytorch_model.bin is a Python pickle, which can run code and is never read" : "");
    }
    json_t *index = NULL;
    MGPT_TRY(mgi_folder_parse(context, folder, INDEX, JSON_OBJECT, &index));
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
    for (size_t i = 0; shards && i < shards->count; i++) mgi_shard_clear(&shards->files[i]);
    mgpt_free(shards);
}

const mgi_stored_tensor *mgi_shards_find(const mgi_shards *shards, const char *name) {
    const mgi_stored_tensor *tensor = NULL;
    for (size_t i = 0; !tensor && i < shards->count; i++)
        tensor = mgi_safetensors_find(&shards->files[i].contents, name);
    return tensor;
}

const mgpt_input *mgi_shards_input(const mgi_shards *shards, const void *address) {
    for (size_t i = 0; i < shards->count; i++)
        if (mgi_input_maps(shards->files[i].input, address)) return shards->files[i].input;
    return NULL;
}
