/* A Hugging Face folder to a language model. The whole folder is checked before any weight is allocated. */
#include "core/array.h"
#include "core/sizes.h"
#include "formats/exchange/config.h"
#include "formats/exchange/folder.h"
#include "formats/exchange/mapping.h"
#include "formats/exchange/side_files.h"
#include "formats/weights.h"
#include "models/families/family.h"

#include <minigpt/exchange.h>

#include <stdio.h>
#include <string.h>

typedef struct importer {
    mgpt_context *context;
    const char *folder;
    mgi_loading loading;
    json_t *config;
    mgpt_description description;
    mgpt_model *network;
    mgpt_tokenizer *tokenizer;
    mgi_shards *shards;
    mgi_mapping mapping;
    mgi_matrix *stored; /* One for each mapped tensor, as the folder has it. */
    json_t *used;       /* Its keys are the names of the folder's tensors that have been accounted for. */
    mgi_array scratch;  /* Room for the bytes of one parameter. */
    mgi_array fetched;  /* Bytes of the folder that must be compared or rearranged. */
} importer;

static mgpt_status read_config(importer *self) {
    mgpt_gpt_options *gpt = &self->description.gpt;
    mgpt_status status = mgi_config_read(self->config, gpt);
    if (status == MGPT_OK)
        status = mgpt_gpt_create(self->context, gpt, &(mgpt_model_options){.no_weights = true}, &self->network);
    return mgi_folder_blame(self->folder, "config.json", status);
}

/* If the config and the tokenizer both ask for what is not implemented, one message says so of both. */
static mgpt_status read_config_and_tokenizer(importer *self) {
    if (!mgi_folder_has(self->folder, "config.json") && mgi_folder_has(self->folder, "adapter_config.json"))
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is an adapter; open its base model, and give this as --adapter",
                         self->folder);
    MGPT_TRY(mgi_folder_parse(self->context, self->folder, "config.json", JSON_OBJECT, &self->config));
    const mgpt_status status = read_config(self);
    if (status != MGPT_OK && status != MGPT_ERROR_UNSUPPORTED) return status;
    char refusal[MGPT_MESSAGE_SIZE];
    snprintf(refusal, sizeof refusal, "%s", mgpt_last_error());
    const size_t rows = status == MGPT_OK ? self->description.gpt.vocabulary : MGPT_MAX_SIZE;
    const mgpt_status second = mgi_import_tokenizer(self->context, self->folder, self->config, rows, &self->tokenizer);
    if (status == MGPT_OK) return second;
    if (second == MGPT_ERROR_UNSUPPORTED) return MGPT_FAIL(status, "%s. %s", refusal, mgpt_last_error());
    return MGPT_FAIL(status, "%s", refusal);
}

/* ---- Finding each mapped tensor in the folder ---- */

static mgpt_status match_tensor(importer *self, size_t index, const mgi_stored_tensor *tensor) {
    const mgi_mapped_tensor *wanted = &self->mapping.tensors[index];
    mgi_matrix *matrix = &self->stored[index];
    if (!tensor) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no tensor %s", self->folder, wanted->hugging_face);
    if (!mgi_stored_is_float(tensor))
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "in %s, %s holds %s; only F32, F16 and BF16 weights are implemented",
                         self->folder, tensor->name, tensor->type);
    const size_t rows = wanted->transposed ? wanted->cols : wanted->rows;
    const size_t cols = wanted->transposed ? wanted->rows : wanted->cols;
    if (!mgi_stored_as_matrix(tensor, matrix) || matrix->rows != rows || matrix->cols != cols)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s is %zu x %zu in %s, but config.json makes it %zu x %zu floats",
                         self->folder, tensor->name, tensor->rank > 1 ? tensor->shape[0] : 1,
                         tensor->shape[tensor->rank > 1], tensor->type, rows, cols);
    return mgi_json_set(self->used, tensor->name, json_true());
}

static mgpt_status copy_stored(const importer *self, mgpt_bytes part, void *target) {
    return mgi_input_copy(mgi_shards_input(self->shards, part.data), part, target);
}

static mgpt_status compare_stored(importer *self, mgpt_bytes a, mgpt_bytes b, bool *equal) {
    enum { CHUNK = 1 << 17 };
    MGPT_TRY(mgi_array_reserve(self->context, &self->fetched, 2 * CHUNK, 1));
    char *left = self->fetched.items, *right = left + CHUNK;
    *equal = a.size == b.size;
    for (size_t at = 0; *equal && a.data != b.data && at < a.size; at += CHUNK) {
        const size_t size = size_min(CHUNK, a.size - at);
        MGPT_TRY(copy_stored(self, (mgpt_bytes){(const char *)a.data + at, size}, left));
        MGPT_TRY(copy_stored(self, (mgpt_bytes){(const char *)b.data + at, size}, right));
        *equal = memcmp(left, right, size) == 0;
    }
    return MGPT_OK;
}

/* A tied head is stored under either of its names, or under both. */
static mgpt_status match_tied_head(importer *self, const mgi_stored_tensor **table) {
    const mgi_stored_tensor *head = mgi_shards_find(self->shards, "lm_head.weight");
    if (!head) return MGPT_OK;
    if (!*table) *table = head;
    bool equal = false;
    MGPT_TRY(compare_stored(self, head->bytes, (*table)->bytes, &equal));
    if (!equal)
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "in %s, lm_head.weight differs from the embeddings; set tie_word_embeddings to false",
                         self->folder);
    return mgi_json_set(self->used, head->name, json_true());
}

static mgpt_status match_tensors(importer *self) {
    MGPT_TRY(mgi_map_tensors(self->context, &self->description.gpt, &self->mapping));
    self->stored = mgpt_allocate(self->context, self->mapping.count, sizeof *self->stored);
    if (!self->stored) return MGPT_ERROR_MEMORY;
    self->used = json_object();
    for (size_t i = 0; i < self->mapping.count; i++) {
        /* A model that was saved without its head lacks the first part of each name. */
        const char *name = self->mapping.tensors[i].hugging_face;
        const mgi_stored_tensor *tensor = mgi_shards_find(self->shards, name);
        if (!tensor) tensor = mgi_shards_find(self->shards, strchr(name, '.') + 1);
        if (i == 0 && self->description.gpt.head == MGPT_HEAD_TIED) MGPT_TRY(match_tied_head(self, &tensor));
        MGPT_TRY(match_tensor(self, i, tensor));
    }
    return MGPT_OK;
}

static bool may_go_unused(const mgi_family *family, const char *name) {
    for (const char *const *part = family->unused_tensors; *part; part++)
        if (strstr(name, *part)) return true;
    return false;
}

static mgpt_status refuse_unused(const importer *self) {
    for (const mgi_shard *shard = self->shards->files; shard < self->shards->files + self->shards->count; shard++) {
        for (size_t i = 0; i < shard->contents.count; i++) {
            const mgi_stored_tensor *tensor = &shard->contents.tensors[i];
            if (may_go_unused(mgi_family_of(&self->description.gpt), tensor->name)) continue;
            if (mgi_shards_find(self->shards, tensor->name) != tensor)
                return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %.150s in two shards", self->folder, tensor->name);
            if (!json_object_get(self->used, tensor->name))
                return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                                 "%s has the tensor %.150s, which the model in config.json has no place for",
                                 self->folder, tensor->name);
        }
    }
    return MGPT_OK;
}

/* ---- Moving the weights ---- */

/* Puts mapped tensor `index` at `target`, in our orientation and in `dtype`. */
static mgpt_status place_part(importer *self, size_t index, mgpt_dtype dtype, void *target) {
    const mgi_matrix from = self->stored[index];
    const mgpt_bytes bytes = mgi_matrix_bytes(from);
    const bool transposed = self->mapping.tensors[index].transposed;
    if (!transposed && from.dtype == dtype) return copy_stored(self, bytes, target);
    MGPT_TRY(mgi_array_reserve(self->context, &self->fetched, bytes.size, 1));
    void *values = self->fetched.items;
    MGPT_TRY(copy_stored(self, bytes, values));
    if (!transposed) return mgpt_convert(from.dtype, values, dtype, target, from.rows * from.cols);
    return mgi_transpose(self->context, values, from.rows, from.cols, mgpt_dtype_bytes(from.dtype, 1), target);
}

/* Joins or transposes the `parts` tensors from `first` on, in the scratch memory. */
static mgpt_status assemble(importer *self, size_t first, size_t parts, mgi_matrix *whole) {
    for (size_t i = first; i < first + parts; i++)
        if (self->stored[i].dtype != whole->dtype) whole->dtype = MGPT_F32;
    MGPT_TRY(mgi_array_reserve(self->context, &self->scratch, mgi_matrix_bytes(*whole).size, 1));
    whole->data = self->scratch.items;
    for (size_t i = first; i < first + parts; i++) {
        const size_t offset = mgpt_dtype_bytes(whole->dtype, self->mapping.tensors[i].first);
        MGPT_TRY(place_part(self, i, whole->dtype, (char *)self->scratch.items + offset));
    }
    return MGPT_OK;
}

static mgpt_status move_parameter(importer *self, size_t first, size_t parts) {
    const mgpt_parameter parameter = mgpt_model_find(self->network, self->mapping.tensors[first].parameter);
    const mgpt_tensor shape = mgpt_model_parameter(self->network, parameter).weight;
    mgi_matrix whole = {self->stored[first].dtype, shape.rows, shape.cols, self->stored[first].data};
    mgi_loading loading = self->loading;
    if (parts > 1 || self->mapping.tensors[first].transposed) {
        MGPT_TRY(assemble(self, first, parts, &whole));
        loading.borrow = false;
    }
    return mgi_load_weight(self->network, parameter, mgi_shards_input(self->shards, whole.data), whole, loading);
}

static void release(void *shards) { mgi_shards_destroy(shards); }

static mgpt_status read_weights(importer *self) {
    MGPT_TRY(mgi_shards_open(self->context, self->folder, &self->shards));
    MGPT_TRY(match_tensors(self));
    mgi_shard_read_metadata(&self->shards->files[0], &self->description);
    MGPT_TRY(refuse_unused(self));
    for (size_t first = 0, parts = 0; first < self->mapping.count; first += parts) {
        parts = mgi_mapping_parts(&self->mapping, first);
        MGPT_TRY(move_parameter(self, first, parts));
    }
    if (!self->loading.borrow) return MGPT_OK;
    MGPT_TRY(mgpt_model_on_destroy(self->network, release, self->shards));
    self->shards = NULL;
    return MGPT_OK;
}

static mgpt_status import(importer *self, mgpt_language_model **model) {
    mgpt_description *description = &self->description;
    MGPT_TRY(read_config_and_tokenizer(self));
    MGPT_TRY(mgi_import_sentence_options(self->context, self->folder, &description->sentence));
    description->sentence.max_tokens = size_min(description->sentence.max_tokens, description->gpt.context);
    MGPT_TRY(read_weights(self));
    return mgi_folder_blame(self->folder, "tokenizer.json",
                            mgpt_language_model_create(description, self->network, self->tokenizer, model));
}

static mgpt_status import_folder(mgpt_context *context, const char *folder, const mgpt_load_options *options,
                                 mgpt_language_model **model) {
    MGPT_REQUIRE(context && folder && model, "importing needs a context, a folder and a place for the result");
    if (mgpt_path_get_kind(folder) != MGPT_PATH_FOLDER) return MGPT_FAIL(MGPT_ERROR_IO, "%s is not a folder", folder);
    importer self = {.context = context, .folder = folder};
    MGPT_TRY(mgi_loading_of(options, &self.loading));
    const mgpt_status status = import(&self, model);
    if (status != MGPT_OK) {
        mgpt_model_destroy(self.network);
        mgpt_tokenizer_destroy(self.tokenizer);
    }
    mgi_shards_destroy(self.shards);
    json_decref(self.config);
    json_decref(self.used);
    mgpt_free(self.mapping.tensors);
    mgpt_free(self.stored);
    mgpt_free(self.scratch.items);
    mgpt_free(self.fetched.items);
    return status;
}

mgpt_status mgpt_import_hugging_face(mgpt_context *context, const char *folder, mgpt_language_model **model) {
    return import_folder(context, folder, NULL, model);
}

mgpt_status mgpt_language_model_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                     mgpt_language_model **model) {
    if (mgpt_path_get_kind(path) == MGPT_PATH_FOLDER) return import_folder(context, path, options, model);
    return mgpt_language_model_load(context, path, options, model);
}
