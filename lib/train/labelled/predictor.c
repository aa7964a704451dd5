/* A predictor's description, and its file. */
#include "train/labelled/predictor.h"

#include "formats/file_struct.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const mgpt_target_kind_names[] = {"classes", "number", NULL};

static const char description_name[] = "predictor";

int mgi_compare_names(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

size_t mgi_find_name(mgpt_names names, const char *name) {
    const char *const *found =
        names.count ? bsearch(&name, names.items, names.count, sizeof name, mgi_compare_names) : NULL;
    return found ? (size_t)(found - names.items) : names.count;
}

/* ---- The description. It may come from a damaged file, so nothing in it is trusted. ---- */

static mgpt_status damaged(const char *what) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "the predictor's description has no valid \"%s\"", what);
}

/* Takes the memory for the list from `*next`. A list that is absent is empty. */
static mgpt_status read_names(const json_t *object, const char *key, const char ***next, mgpt_names *names) {
    const json_t *list = json_object_get(object, key);
    *names = (mgpt_names){*next, json_array_size(list)};
    for (size_t index = 0; index < names->count; index++) {
        const char *name = json_string_value(json_array_get(list, index));
        if (!name) return damaged(key);
        *(*next)++ = name;
    }
    return MGPT_OK;
}

static size_t count_at(const json_t *object, const char *key) {
    size_t count = 0;
    return mgi_json_get_size(json_object_get(object, key), SIZE_MAX / 2, &count) ? count : 0;
}

static double real_at(const json_t *object, const char *key) { return json_number_value(json_object_get(object, key)); }

static mgpt_status read_feature(mgpt_predictor *self, const json_t *column, const char ***next, mgi_feature *feature) {
    *feature = (mgi_feature){.is_number = json_is_true(json_object_get(column, "number")),
                             .is_prose = json_is_true(json_object_get(column, "prose")),
                             .mean = real_at(column, "mean"),
                             .scale = real_at(column, "scale"),
                             .marks_missing = json_is_true(json_object_get(column, "marks_missing"))};
    if (feature->is_number && !(feature->scale > 0)) return damaged("scale");
    MGPT_TRY(read_names(column, "categories", next, &feature->categories));
    self->width += feature->is_number ? 1U + feature->marks_missing : feature->categories.count;
    return MGPT_OK;
}

static mgpt_status read_columns(mgpt_predictor *self) {
    const json_t *description = self->description, *columns = json_object_get(description, "columns");
    const size_t count = json_array_size(columns);
    if (count == 0) return damaged("columns");
    size_t names = count + json_array_size(json_object_get(description, "classes")) +
                   json_array_size(json_object_get(description, "unused_columns"));
    for (size_t i = 0; i < count; i++)
        names += json_array_size(json_object_get(json_array_get(columns, i), "categories"));
    self->features = mgpt_allocate(self->context, count, sizeof *self->features);
    self->names = mgpt_allocate(self->context, names, sizeof *self->names);
    if (!self->features || !self->names) return MGPT_ERROR_MEMORY;

    const char **next = self->names + count;
    self->info.columns = (mgpt_names){self->names, count};
    for (size_t index = 0; index < count; index++) {
        self->names[index] = json_string_value(json_object_get(json_array_get(columns, index), "name"));
        if (!self->names[index]) return damaged("name");
        MGPT_TRY(read_feature(self, json_array_get(columns, index), &next, &self->features[index]));
    }
    MGPT_TRY(read_names(description, "classes", &next, &self->info.classes));
    return read_names(description, "unused_columns", &next, &self->info.unused_columns);
}

static mgpt_status read_description(mgpt_predictor *self) {
    const json_t *description = self->description;
    MGPT_TRY(read_columns(self));
    mgpt_predictor_info *info = &self->info;
    info->task = info->classes.count ? MGPT_TARGET_CLASSES : MGPT_TARGET_NUMBER;
    info->target = json_string_value(json_object_get(description, "target"));
    info->reads_text = json_is_true(json_object_get(description, "reads_text"));
    info->training_rows = count_at(description, "training_rows");
    info->validation_rows = count_at(description, "validation_rows");
    info->skipped_rows = count_at(description, "skipped_rows");
    info->respelled_cells = count_at(description, "respelled_cells");
    self->joins_spellings = json_is_true(json_object_get(description, "joins_spellings"));
    self->max_tokens = count_at(description, "max_tokens");
    self->commonest_class = count_at(description, "commonest_class");
    self->target_mean = real_at(description, "mean");
    self->target_scale = real_at(description, "scale");
    if (!info->target) return damaged("target");
    if (info->task == MGPT_TARGET_NUMBER && !(self->target_scale > 0)) return damaged("scale");
    return !info->reads_text || self->max_tokens > 0 ? MGPT_OK : damaged("max_tokens");
}

mgpt_status mgi_predictor_create(mgpt_context *context, json_t *description, mgpt_predictor **predictor) {
    mgpt_predictor *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) {
        json_decref(description);
        return MGPT_ERROR_MEMORY;
    }
    *self = (mgpt_predictor){
        .context = context, .description = description, .temperature = 1, .val_loss = NAN, .val_metric = NAN};
    const mgpt_status status = read_description(self);
    if (status == MGPT_OK) *predictor = self;
    if (status != MGPT_OK) mgpt_predictor_destroy(self);
    return status;
}

void mgpt_predictor_destroy(mgpt_predictor *predictor) {
    if (!predictor) return;
    mgpt_model_destroy(predictor->network);
    mgpt_tokenizer_destroy(predictor->tokenizer);
    json_decref(predictor->description);
    mgpt_free(predictor->names);
    mgpt_free(predictor->features);
    mgpt_free(predictor);
}

mgpt_predictor_info mgpt_predictor_get_info(const mgpt_predictor *predictor) {
    mgpt_predictor_info info = predictor->info;
    info.network = predictor->network;
    return info;
}

mgpt_status mgi_predictor_open_frame(const mgpt_predictor *predictor, bool with_target, mgi_frame *frame) {
    const mgpt_predictor_info *info = &predictor->info;
    *frame = (mgi_frame){.context = predictor->context, .has_target = with_target};
    frame->target.is_number = info->task == MGPT_TARGET_NUMBER;
    snprintf(frame->target.name, sizeof frame->target.name, "%s", info->target);
    for (size_t index = 0; index < info->columns.count; index++) {
        MGPT_TRY(mgi_frame_add_column(frame, info->columns.items[index], predictor->features[index].is_number));
    }
    return MGPT_OK;
}

/* ---- The file ---- */

static const mgpt_setting record_schema[] = {
    MGI_MEMBER(mgpt_predictor, temperature, REAL),
    MGI_MEMBER(mgpt_predictor, val_loss, REAL),
    MGI_MEMBER(mgpt_predictor, val_metric, REAL),
    {0},
};

mgpt_status mgi_predictor_write(const mgpt_predictor *predictor, const mgpt_snapshot *best, mgi_attach attach,
                                const void *user, const char *path, const mgpt_save_options *options) {
    char *description = NULL, *tokenizer = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_status status = mgi_json_print(predictor->context, predictor->description, JSON_COMPACT, &description);
    if (status == MGPT_OK && predictor->tokenizer) status = mgpt_tokenizer_to_json(predictor->tokenizer, &tokenizer);
    if (status == MGPT_OK) status = mgpt_file_writer_create(predictor->network, best, &writer);
    if (status == MGPT_OK) status = mgpt_file_put_bytes(writer, description_name, description, strlen(description));
    if (status == MGPT_OK && tokenizer) status = mgpt_file_put_bytes(writer, "tokenizer", tokenizer, strlen(tokenizer));
    if (status == MGPT_OK) status = mgi_file_put_struct(writer, "predictor.", record_schema, predictor);
    if (status == MGPT_OK && attach) status = attach(writer, user);
    if (status == MGPT_OK) status = mgpt_file_save(writer, path, options);
    mgpt_file_writer_destroy(writer);
    mgpt_free(tokenizer);
    mgpt_free(description);
    return status;
}

mgpt_status mgpt_predictor_save(const mgpt_predictor *predictor, const char *path, const mgpt_save_options *options) {
    MGPT_REQUIRE(predictor && path, "predictor or path is NULL");
    return mgi_predictor_write(predictor, NULL, NULL, NULL, path, options);
}

bool mgpt_file_has_predictor(const mgpt_file *file) { return mgpt_file_has(file, description_name); }

static mgpt_status load_parts(const mgpt_file *file, mgpt_predictor *self) {
    MGPT_TRY(mgi_file_get_struct(file, "predictor.", record_schema, self));
    MGPT_TRY(mgpt_file_load_model(file, &self->network));
    if (mgpt_file_has(file, "tokenizer")) {
        mgpt_bytes json = {0};
        MGPT_TRY(mgpt_file_get_bytes(file, "tokenizer", &json));
        MGPT_TRY(mgpt_tokenizer_from_json(self->context, json.data, json.size, MGPT_NO_TOKEN, &self->tokenizer));
    }
    const mgpt_model_info network = mgpt_model_get_info(self->network);
    const bool takes_rows = self->info.reads_text
                                ? network.pools && network.input.width == 1 && network.input.symbols > 1
                                : !network.pools && network.input.width == self->width && !network.input.symbols;
    if (takes_rows && network.output.width == mgi_predictor_outputs(self) && network.dtype == MGPT_F32 &&
        isnormal(self->temperature) && self->temperature > 0) {
        return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s: the network does not match the predictor's description",
                     mgpt_file_get_info(file).name);
}

mgpt_status mgpt_predictor_load_file(const mgpt_file *file, mgpt_predictor **predictor) {
    MGPT_REQUIRE(file && predictor, "file or predictor is NULL");
    const mgpt_file_info info = mgpt_file_get_info(file);
    if (!mgpt_file_has_predictor(file)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s holds a model, but not one that was trained on a target", info.name);
    }
    mgpt_bytes text = {0};
    json_t *description = NULL;
    mgpt_predictor *self = NULL;
    MGPT_TRY(mgpt_file_get_bytes(file, description_name, &text));
    MGPT_TRY(mgi_json_parse(info.context, text, info.name, &description));
    MGPT_TRY(mgi_predictor_create(info.context, description, &self));
    const mgpt_status status = load_parts(file, self);
    if (status == MGPT_OK) *predictor = self;
    if (status != MGPT_OK) mgpt_predictor_destroy(self);
    return status;
}

mgpt_status mgpt_predictor_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                mgpt_predictor **predictor) {
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(context, path, options, &file));
    const mgpt_status status = mgpt_predictor_load_file(file, predictor);
    mgpt_file_destroy(file);
    return status;
}
