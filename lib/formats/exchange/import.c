/* A Hugging Face folder to a language model. The whole folder is checked before any weight is allocated. */
#include "formats/exchange/config.h"
#include "formats/exchange/folder.h"
#include "formats/exchange/pieces.h"
#include <minigpt/exchange.h>
#include <string.h>

typedef struct importer {
    mgpt_context *context;
    const char *folder;
    mgi_config config;
    mgpt_model *network; /* It owns the shards. */
    mgi_shards *shards;
    mgpt_tokenizer *tokenizer;
    mgi_piece *pieces;
    mgi_matrix *stored; /* One for each piece, as the folder has it. */
    size_t count;
    json_t *used; /* Its keys are the names of the tensors that have been accounted for. */
    char *scratch;
    size_t scratch_size;
} importer;

/* Says which file a failure is about. An argument that was refused came from that file. */
static mgpt_status blame(const importer *self, const char *name, mgpt_status status) {
    if (status == MGPT_OK) return MGPT_OK;
    const mgi_path path = mgi_join_path(self->folder, name);
    return MGPT_FAIL(status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status, "%s: %s", path.text,
                     mgpt_last_error());
}

static mgpt_status read_config(importer *self) {
    json_t *settings = NULL;
    MGPT_TRY(mgi_folder_parse(self->context, self->folder, "config.json", &settings));
    mgpt_status status = mgi_config_read(settings, &self->config);
    json_decref(settings);
    const mgpt_model_options empty = {.no_weights = true};
    if (status == MGPT_OK) status = mgpt_gpt_create(self->context, &self->config.gpt, &empty, &self->network);
    return blame(self, "config.json", status);
}

static mgpt_status read_tokenizer(importer *self) {
    mgpt_input *input = NULL;
    mgpt_bytes text;
    MGPT_TRY(mgi_folder_read(self->context, self->folder, "tokenizer.json", &input, &text));
    const mgpt_status status =
        mgpt_tokenizer_from_json(self->context, text.data, text.size, self->config.end_token, &self->tokenizer);
    mgpt_input_destroy(input);
    return blame(self, "tokenizer.json", status);
}

static void release(void *shards) { mgi_shards_destroy(shards); }

static mgpt_status open_weights(importer *self) {
    MGPT_TRY(mgi_shards_open(self->context, self->folder, &self->shards));
    const mgpt_status status = mgpt_model_on_destroy(self->network, release, self->shards);
    if (status != MGPT_OK) mgi_shards_destroy(self->shards);
    return status;
}

/* ---- Matching tensors to pieces ---- */

static mgpt_status match_piece(importer *self, size_t index, const mgi_stored_tensor *tensor) {
    const mgi_piece *piece = &self->pieces[index];
    mgi_matrix *matrix = &self->stored[index];
    if (!tensor) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no tensor %s", self->folder, piece->hugging_face);
    if (tensor->type[0] != 'F' && strcmp(tensor->type, "BF16") != 0)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "in %s, %s holds %s; only F32, F16 and BF16 weights are implemented",
                         self->folder, tensor->name, tensor->type);
    const size_t rows = piece->transposed ? piece->cols : piece->rows;
    const size_t cols = piece->transposed ? piece->rows : piece->cols;
    if (!mgi_stored_as_matrix(tensor, matrix) || matrix->rows != rows || matrix->cols != cols)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, %s is %zu x %zu in %s, but config.json makes it %zu x %zu floats",
                         self->folder, tensor->name, tensor->rank > 1 ? tensor->shape[0] : 1,
                         tensor->shape[tensor->rank > 1], tensor->type, rows, cols);
    return mgi_json_set(self->used, tensor->name, json_true());
}

/* A tied head is stored under either of its names, or under both. */
static mgpt_status match_tied_head(importer *self, const mgi_stored_tensor **table) {
    const mgi_stored_tensor *head = mgi_shards_find(self->shards, "lm_head.weight");
    if (!head) return MGPT_OK;
    if (!*table) *table = head;
    const mgpt_bytes bytes = (*table)->bytes;
    if (head->bytes.size != bytes.size || memcmp(head->bytes.data, bytes.data, bytes.size) != 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "in %s, lm_head.weight differs from the embeddings; set tie_word_embeddings to false",
                         self->folder);
    mgi_shards_evict(self->shards, head->bytes);
    return mgi_json_set(self->used, head->name, json_true());
}

static mgpt_status match_pieces(importer *self) {
    MGPT_TRY(mgi_list_pieces(self->context, &self->config.gpt, &self->pieces, &self->count));
    self->stored = mgpt_allocate(self->context, self->count, sizeof *self->stored);
    if (!self->stored) return MGPT_ERROR_MEMORY;
    self->used = json_object();
    for (size_t i = 0; i < self->count; i++) {
        /* A model that was saved without its head lacks the first part of each name. */
        const char *name = self->pieces[i].hugging_face;
        const mgi_stored_tensor *tensor = mgi_shards_find(self->shards, name);
        if (!tensor) tensor = mgi_shards_find(self->shards, strchr(name, '.') + 1);
        if (i == 0 && self->config.gpt.head == MGPT_HEAD_TIED) MGPT_TRY(match_tied_head(self, &tensor));
        MGPT_TRY(match_piece(self, i, tensor));
    }
    return MGPT_OK;
}

/* Older files keep the causal mask and the rotary frequencies, which follow from the config. */
static bool is_derived(const char *name) {
    static const char *const endings[] = {".attn.bias", ".attn.masked_bias", ".rotary_emb.inv_freq"};
    const size_t length = strlen(name);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (length >= strlen(endings[i]) && strcmp(name + length - strlen(endings[i]), endings[i]) == 0) return true;
    return false;
}

static mgpt_status refuse_unused(const importer *self) {
    for (const mgi_shard *shard = self->shards->files; shard < self->shards->files + self->shards->count; shard++) {
        for (size_t i = 0; i < shard->contents.count; i++) {
            const mgi_stored_tensor *tensor = &shard->contents.tensors[i];
            if (is_derived(tensor->name)) continue;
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

/* Joins or transposes the pieces from `first` to before `end` in the scratch memory. */
static mgpt_status assemble(importer *self, size_t first, size_t end, mgpt_dtype dtype) {
    const mgi_piece *last = &self->pieces[end - 1];
    const size_t size = mgpt_dtype_bytes(dtype, (last->first_row + last->rows) * last->cols);
    if (size > self->scratch_size) {
        mgpt_free(self->scratch);
        self->scratch = mgpt_allocate(self->context, size, 1);
        if (!self->scratch) return MGPT_ERROR_MEMORY;
        self->scratch_size = size;
    }
    for (size_t i = first; i < end; i++) {
        const mgi_matrix from = self->stored[i];
        void *to = self->scratch + mgpt_dtype_bytes(dtype, self->pieces[i].first_row * last->cols);
        MGPT_TRY(last->transposed
                     ? mgi_transpose(self->context, from.data, from.rows, from.cols, mgpt_dtype_bytes(dtype, 1), to)
                     : mgpt_convert(from.dtype, from.data, dtype, to, from.rows * from.cols));
    }
    return MGPT_OK;
}

static mgpt_status move_weights(importer *self) {
    for (size_t first = 0, end = 0; first < self->count; first = end) {
        mgpt_dtype dtype = self->stored[first].dtype;
        for (end = first + 1; end < self->count && self->pieces[end].first_row > 0; end++)
            if (self->stored[end].dtype != dtype) dtype = MGPT_F32;
        const mgpt_parameter parameter = mgpt_model_find(self->network, self->pieces[first].parameter);
        if (end == first + 1 && !self->pieces[first].transposed) {
            MGPT_TRY(mgpt_model_borrow(self->network, parameter, dtype, self->stored[first].data));
        } else {
            MGPT_TRY(assemble(self, first, end, dtype));
            MGPT_TRY(mgpt_model_write(self->network, parameter, dtype, self->scratch));
        }
        /* What was copied would otherwise be in memory twice. */
        for (size_t i = first; i < end; i++)
            mgi_shards_evict(self->shards, mgi_stored_from_matrix("", self->stored[i]).bytes);
    }
    return MGPT_OK;
}

static mgpt_status import(importer *self, mgpt_language_model **model) {
    MGPT_TRY(read_config(self));
    MGPT_TRY(open_weights(self));
    MGPT_TRY(match_pieces(self));
    MGPT_TRY(refuse_unused(self));
    MGPT_TRY(read_tokenizer(self));
    MGPT_TRY(move_weights(self));
    const mgpt_description description = {.kind = MGPT_GPT, .gpt = self->config.gpt};
    return blame(self, "tokenizer.json",
                 mgpt_language_model_create(&description, self->network, self->tokenizer, model));
}

mgpt_status mgpt_import_hugging_face(mgpt_context *context, const char *folder, mgpt_language_model **model) {
    MGPT_REQUIRE(context && folder && model, "importing needs a context, a folder and a place for the result");
    if (mgpt_path_get_kind(folder) != MGPT_PATH_FOLDER) return MGPT_FAIL(MGPT_ERROR_IO, "%s is not a folder", folder);
    importer self = {.context = context, .folder = folder};
    const mgpt_status status = import(&self, model);
    if (status != MGPT_OK) {
        mgpt_model_destroy(self.network);
        mgpt_tokenizer_destroy(self.tokenizer);
    }
    json_decref(self.used);
    mgpt_free(self.pieces);
    mgpt_free(self.stored);
    mgpt_free(self.scratch);
    return status;
}

mgpt_status mgpt_language_model_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                     mgpt_language_model **model) {
    if (mgpt_path_get_kind(path) == MGPT_PATH_FOLDER) return mgpt_import_hugging_face(context, path, model);
    return mgpt_language_model_load(context, path, options, model);
}
