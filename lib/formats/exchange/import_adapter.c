/* A peft folder to a language model that shares a base's weights.
 *
 * Where we fuse layers, their lora_A matrices are stacked into one lora_down, and each layer's lora_B goes into its own
 * rows of lora_up, in the columns of its lora_A. Equal lora_A matrices, as our own export writes, are stacked once.
 * Every adapter of the network then has the largest rank, with zeros where it needs less. */
#include "core/sizes.h"
#include "formats/exchange/adapter.h"
#include "formats/exchange/folder.h"
#include "formats/exchange/refusals.h"
#include "formats/exchange/side_files.h"
#include "models/families/family.h"
#include "models/language_model.h"
#include "models/network.h"

#include <minigpt/exchange.h>

#include <math.h>

/* The adapter of one of peft's layers. It has a rank of 0 if the folder has none. */
typedef struct layer_adapter {
    mgi_matrix a, b;   /* (rank, inputs) and (outputs, rank). */
    size_t first_rank; /* The row of our lora_down at which `a` lies. */
} layer_adapter;

typedef struct importer {
    mgpt_context *context;
    const char *folder;
    double alpha;
    bool scales_by_root; /* Rank-stabilized LoRA scales by alpha/√rank, and plain LoRA by alpha/rank. */
    mgi_shard file;
    mgi_mapping mapping;
    layer_adapter *layers; /* One for each mapped tensor. */
    size_t rank, used_tensors;
    mgpt_model *network;
    mgpt_tokenizer *tokenizer;
} importer;

/* Starting values such as PiSSA's are taken out of the base's weights, so such an adapter needs another base. */
static bool leaves_base_alone(const json_t *start) {
    return !json_is_string(start) || mgi_json_is_text(start, "gaussian") || mgi_json_is_text(start, "eva") ||
           mgi_json_is_text(start, "orthogonal");
}

/* A variant that adds tensors of its own needs no key here, since those tensors are refused. */
static mgpt_status read_settings(importer *self, const json_t *config) {
    static const char *const variants[] = {"use_dora",     "use_qalora",        "use_bdlora",
                                           "arrow_config", "layer_replication", "alora_invocation_tokens",
                                           "alpha_pattern"};
    mgi_refusals refusals = {0};
    const json_t *type = json_object_get(config, "peft_type"), *alpha = json_object_get(config, "lora_alpha");
    const json_t *start = json_object_get(config, "init_lora_weights");
    if (!mgi_json_is_text(type, "LORA")) {
        mgi_refuse_unsupported(&refusals, "peft_type", type);
    } else if (!json_is_number(alpha)) {
        mgi_refuse_malformed(&refusals, "lora_alpha", alpha, "a number");
    }
    if (!leaves_base_alone(start)) mgi_refuse_unsupported(&refusals, "init_lora_weights", start);
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        const json_t *value = json_object_get(config, variants[i]);
        if (mgi_json_is_set(value)) mgi_refuse_unsupported(&refusals, variants[i], value);
    }
    self->alpha = json_number_value(alpha);
    self->scales_by_root = json_is_true(json_object_get(config, "use_rslora"));
    return mgi_refusals_status(&refusals);
}

static mgpt_status open_files(importer *self) {
    json_t *config = NULL;
    MGPT_TRY(mgi_folder_parse_optional(self->context, self->folder, MGI_ADAPTER_CONFIG, &config));
    if (!config)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no %s; `minigpt export --format adapter` and peft write one",
                         self->folder, MGI_ADAPTER_CONFIG);
    const mgpt_status status = read_settings(self, config);
    json_decref(config);
    MGPT_TRY(mgi_folder_blame(self->folder, MGI_ADAPTER_CONFIG, status));
    return mgi_shard_open(self->context, self->folder, MGI_ADAPTER_WEIGHTS, true, &self->file);
}

/* ---- Finding each layer's adapter ---- */

static mgpt_status match_layer(importer *self, const mgi_mapped_tensor *projection, layer_adapter *layer) {
    const mgi_adapter_name a_name = mgi_peft_name(projection, 'A'), b_name = mgi_peft_name(projection, 'B');
    const mgi_stored_tensor *a = mgi_safetensors_find(&self->file.contents, a_name.text);
    const mgi_stored_tensor *b = mgi_safetensors_find(&self->file.contents, b_name.text);
    if (!a && !b) return MGPT_OK;
    MGPT_REQUIRE(a && b && mgi_stored_is_float(a) && mgi_stored_is_float(b) && mgi_stored_as_matrix(a, &layer->a) &&
                     mgi_stored_as_matrix(b, &layer->b) && layer->a.rows == layer->b.cols,
                 "%s and its lora_B are not a pair of matrices of floats", a_name.text);
    MGPT_REQUIRE(layer->a.cols == projection->cols && layer->b.rows == projection->rows,
                 "it is for another model: it makes %s %zu x %zu, where this one has %zu x %zu",
                 projection->hugging_face, layer->b.rows, layer->a.cols, projection->rows, projection->cols);
    self->used_tensors += 2;
    return MGPT_OK;
}

static bool are_equal(mgi_matrix x, mgi_matrix y) {
    return x.rows == y.rows && x.dtype == y.dtype &&
           (x.rows == 0 || memcmp(x.data, y.data, mgi_matrix_bytes(x).size) == 0);
}

/* Gives each of the layers that we fuse its place, and returns the rank that they need together. */
static size_t stack(layer_adapter *layers, size_t count) {
    size_t rank = 0;
    for (size_t i = 0; i < count; i++) {
        const bool repeats = i > 0 && are_equal(layers[i].a, layers[i - 1].a);
        layers[i].first_rank = repeats ? layers[i - 1].first_rank : rank;
        if (!repeats) rank += layers[i].a.rows;
    }
    return rank;
}

static bool is_used(const importer *self, const char *name) {
    for (size_t i = 0; i < self->mapping.count; i++) {
        const mgi_mapped_tensor *tensor = &self->mapping.tensors[i];
        if (self->layers[i].a.rows &&
            (strcmp(name, mgi_peft_name(tensor, 'A').text) == 0 || strcmp(name, mgi_peft_name(tensor, 'B').text) == 0))
            return true;
    }
    return false;
}

static mgpt_status match_layers(importer *self) {
    self->layers = mgpt_allocate(self->context, self->mapping.count, sizeof *self->layers);
    if (!self->layers) return MGPT_ERROR_MEMORY;
    for (size_t first = 0, parts = 0; first < self->mapping.count; first += parts) {
        parts = mgi_mapping_parts(&self->mapping, first);
        if (!self->mapping.tensors[first].is_projection) continue;
        for (size_t i = first; i < first + parts; i++)
            MGPT_TRY(match_layer(self, &self->mapping.tensors[i], &self->layers[i]));
        self->rank = size_max(self->rank, stack(&self->layers[first], parts));
    }
    const mgi_safetensors *contents = &self->file.contents;
    for (size_t i = 0; self->used_tensors < contents->count && i < contents->count; i++) {
        if (is_used(self, contents->tensors[i].name)) continue;
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "it has %.150s, which is not LoRA on a matrix in a block of this model",
                         contents->tensors[i].name);
    }
    MGPT_REQUIRE(self->rank > 0, "it has no tensors");
    return MGPT_OK;
}

/* ---- Filling in our adapters ---- */

/* `down` is our (rank, inputs), and `up` is this layer's (outputs, rank) rows. The scale goes into `up`. */
static mgpt_status place_layer(const importer *self, const layer_adapter *layer, float *down, float *up) {
    const mgi_matrix a = layer->a, b = layer->b;
    if (a.rows == 0) return MGPT_OK;
    const float scale = (float)(self->alpha / (self->scales_by_root ? sqrt((double)a.rows) : (double)a.rows));
    MGPT_TRY(mgpt_convert(a.dtype, a.data, MGPT_F32, down + layer->first_rank * a.cols, a.rows * a.cols));
    for (size_t row = 0; row < b.rows; row++) {
        float *values = up + row * self->rank + layer->first_rank;
        MGPT_TRY(mgpt_convert(b.dtype, mgi_matrix_part(b, row * b.cols, b.cols).data, MGPT_F32, values, b.cols));
        for (size_t i = 0; i < b.cols; i++) values[i] *= scale;
    }
    return MGPT_OK;
}

static mgpt_status fill_adapter(const importer *self, size_t first, size_t parts) {
    const mgi_mapped_tensor *tensors = self->mapping.tensors;
    const size_t inputs = tensors[first].cols, outputs = tensors[first].total / inputs;
    float *down = mgpt_allocate(self->context, self->rank, (inputs + outputs) * sizeof *down);
    if (!down) return MGPT_ERROR_MEMORY;
    float *up = down + self->rank * inputs;
    mgpt_status status = MGPT_OK;
    for (size_t i = first; status == MGPT_OK && i < first + parts; i++)
        status = place_layer(self, &self->layers[i], down, up + tensors[i].first / inputs * self->rank);
    mgpt_model *network = self->network;
    const char *weight = tensors[first].parameter;
    if (status == MGPT_OK)
        status = mgpt_model_write(network, mgi_adapter_of(network, weight, "lora_down"), MGPT_F32, down);
    if (status == MGPT_OK) status = mgpt_model_write(network, mgi_adapter_of(network, weight, "lora_up"), MGPT_F32, up);
    mgpt_free(down);
    return status;
}

static mgpt_status import(importer *self, const mgpt_language_model *base, mgpt_language_model **model) {
    mgpt_description description = base->description;
    MGPT_TRY(open_files(self));
    MGPT_TRY(mgi_map_tensors(self->context, &description.gpt, &self->mapping));
    MGPT_TRY(mgi_folder_blame(self->folder, MGI_ADAPTER_WEIGHTS, match_layers(self)));

    description.gpt.lora = (mgpt_lora_options){.rank = self->rank, .scale = 1};
    mgi_shard_read_metadata(&self->file, &description);
    MGPT_TRY(mgi_language_model_rebuild(base, &description, 0, &self->network));
    for (size_t first = 0, parts = 0; first < self->mapping.count; first += parts) {
        parts = mgi_mapping_parts(&self->mapping, first);
        if (self->mapping.tensors[first].is_projection) MGPT_TRY(fill_adapter(self, first, parts));
    }
    MGPT_TRY(mgpt_tokenizer_copy(base->tokenizer, &self->tokenizer));
    MGPT_TRY(mgi_import_tokenizer_settings(self->context, self->folder, self->tokenizer));
    return mgpt_language_model_create(&description, self->network, self->tokenizer, model);
}

mgpt_status mgpt_language_model_open_adapter(const mgpt_language_model *base, const char *folder,
                                             mgpt_language_model **model) {
    MGPT_REQUIRE(base && folder && model, "opening an adapter needs a base model, a folder and a place for the result");
    if (mgpt_path_get_kind(folder) != MGPT_PATH_FOLDER)
        return MGPT_FAIL(MGPT_ERROR_IO, "%s is not a folder; `minigpt export --format adapter` makes one", folder);
    if (base->description.kind != MGPT_GPT || !mgi_family_of(&base->description.gpt)->model_type)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "peft has no such model as this base, so %s is not for it", folder);
    importer self = {.context = mgpt_model_get_info(base->network).context, .folder = folder};
    const mgpt_status status = import(&self, base, model);
    if (status != MGPT_OK) {
        mgpt_model_destroy(self.network);
        mgpt_tokenizer_destroy(self.tokenizer);
    }
    mgi_shard_clear(&self.file);
    mgpt_free(self.mapping.tensors);
    mgpt_free(self.layers);
    return status;
}
