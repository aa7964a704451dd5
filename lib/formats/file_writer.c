/* Collects what goes into a model file. */
#include "formats/architecture.h"
#include "formats/checksum.h"
#include "formats/model_file.h"
#include <inttypes.h>
#include <math.h>

static mgpt_status add_entry(mgpt_file_writer *writer, mgi_file_entry entry) {
    MGPT_REQUIRE(!json_object_get(writer->names, entry.stored.name), "\"%s\" is put twice", entry.stored.name);
    MGPT_TRY(mgi_json_set_text(writer->names, entry.stored.name, ""));
    entry.stored.name = json_object_iter_key(json_object_iter_at(writer->names, entry.stored.name));
    return mgi_array_append(writer->context, &writer->entries, &entry, 1, sizeof entry);
}

static mgpt_status add_tensor(mgpt_file_writer *writer, const char *key, mgpt_tensor tensor) {
    MGPT_REQUIRE(mgpt_present(tensor) && tensor.rows && tensor.cols, "\"%s\" has no values to save", key);
    MGPT_REQUIRE(!tensor.transposed, "\"%s\" is transposed, and cannot be saved so", key);
    const mgi_matrix matrix = {tensor.dtype, tensor.rows, tensor.cols, NULL};
    return add_entry(writer, (mgi_file_entry){mgi_stored_from_matrix(key, matrix), tensor});
}

static mgpt_status start_metadata(mgpt_file_writer *writer) {
    char version[16];
    snprintf(version, sizeof version, "%d", MGPT_FILE_VERSION);
    writer->metadata = json_object();
    writer->names = json_object();
    MGPT_TRY(mgi_json_set_text(writer->metadata, MGI_CHECKSUM_KEY, MGI_BLANK_CHECKSUM));
    return mgi_json_set_text(writer->metadata, MGI_VERSION_KEY, version);
}

static mgpt_status add_model(mgpt_file_writer *writer) {
    char *architecture = NULL;
    MGPT_TRY(start_metadata(writer));
    MGPT_TRY(mgi_architecture_print(writer->model, &architecture));
    const mgpt_status status = mgi_json_set_text(writer->metadata, MGI_ARCHITECTURE_KEY, architecture);
    mgpt_free(architecture);
    MGPT_TRY(status);
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(writer->model).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(writer->model, i);
        const mgpt_tensor best = writer->best ? mgpt_snapshot_weight(writer->best, i) : mgpt_absent();
        MGPT_REQUIRE(!mgi_is_attachment(parameter.name), "the parameter \"%s\" has a colon in its name",
                     parameter.name);
        MGPT_REQUIRE(!mgpt_present(best) || (best.rows == parameter.weight.rows && best.cols == parameter.weight.cols),
                     "the snapshot is of another model");
        MGPT_TRY(add_tensor(writer, parameter.name, mgpt_present(best) ? best : parameter.weight));
    }
    return MGPT_OK;
}

mgpt_status mgpt_file_writer_create(const mgpt_model *model, const mgpt_snapshot *best, mgpt_file_writer **writer) {
    MGPT_REQUIRE(model && writer, "a file writer needs a model and a place for the result");
    mgpt_context *context = mgpt_model_get_info(model).context;
    mgpt_file_writer *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_file_writer){.context = context, .model = model, .best = best};
    const mgpt_status status = add_model(self);
    if (status != MGPT_OK) {
        mgpt_file_writer_destroy(self);
        return status;
    }
    *writer = self;
    return MGPT_OK;
}

void mgpt_file_writer_destroy(mgpt_file_writer *writer) {
    if (!writer) return;
    json_decref(writer->metadata);
    json_decref(writer->names);
    mgpt_free(writer->entries.items);
    mgpt_free(writer);
}

/* ---- Attachments ---- */

static mgpt_status check_name(const mgpt_file_writer *writer, const char *name) {
    MGPT_REQUIRE(writer, "the file writer is NULL");
    MGPT_TRY(mgi_failure_repeat(&writer->failure));
    MGPT_REQUIRE(name && *name && strlen(name) < 2 * MGPT_NAME_SIZE, "an attachment needs a name of 1 to %d bytes",
                 2 * MGPT_NAME_SIZE - 1);
    return MGPT_OK;
}

static mgpt_status keep(mgpt_file_writer *writer, mgpt_status status) {
    return writer ? mgi_failure_keep(&writer->failure, status) : status;
}

static mgpt_status put_value(mgpt_file_writer *writer, const char *kind, const char *name, const char *text) {
    MGPT_TRY(check_name(writer, name));
    MGPT_REQUIRE(text, "the text for \"%s\" is NULL", name);
    MGPT_REQUIRE(!mgi_has_value(writer->metadata, name), "\"%s\" is put twice", name);
    return mgi_json_set_text(writer->metadata, mgi_make_key(kind, name).text, text);
}

mgpt_status mgpt_file_put_text(mgpt_file_writer *writer, const char *name, const char *text) {
    return keep(writer, put_value(writer, "text", name, text));
}

mgpt_status mgpt_file_put_integer(mgpt_file_writer *writer, const char *name, uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return keep(writer, put_value(writer, "integer", name, text));
}

/* A JSON number, whatever the locale; or the bits, for what JSON cannot spell. */
static mgpt_status put_real(mgpt_file_writer *writer, const char *name, double value) {
    char text[40] = "";
    if (isfinite(value)) {
        json_t *number = json_real(value);
        json_dumpb(number, text, sizeof text - 1, JSON_ENCODE_ANY);
        json_decref(number);
        if (!text[0]) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for a number");
    } else {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        snprintf(text, sizeof text, "0x%016" PRIx64, bits);
    }
    return put_value(writer, "real", name, text);
}

mgpt_status mgpt_file_put_real(mgpt_file_writer *writer, const char *name, double value) {
    return keep(writer, put_real(writer, name, value));
}

static mgpt_status put_bytes(mgpt_file_writer *writer, const char *name, mgpt_bytes bytes) {
    MGPT_TRY(check_name(writer, name));
    MGPT_REQUIRE(bytes.data || bytes.size == 0, "the bytes for \"%s\" are NULL", name);
    const mgi_key key = mgi_make_key("data", name);
    return add_entry(writer, (mgi_file_entry){.stored = {key.text, "U8", 1, {bytes.size}, bytes}});
}

mgpt_status mgpt_file_put_bytes(mgpt_file_writer *writer, const char *name, const void *data, size_t size) {
    return keep(writer, put_bytes(writer, name, (mgpt_bytes){data, size}));
}

mgpt_status mgpt_file_put_tensor(mgpt_file_writer *writer, const char *name, mgpt_tensor tensor) {
    MGPT_TRY(keep(writer, check_name(writer, name)));
    const mgi_key key = mgi_make_key("data", name);
    return keep(writer, add_tensor(writer, key.text, tensor));
}

/* ---- Whole jobs ---- */

mgpt_status mgpt_model_save(const mgpt_model *model, const char *path, const mgpt_save_options *options) {
    mgpt_file_writer *writer = NULL;
    MGPT_TRY(mgpt_file_writer_create(model, NULL, &writer));
    const mgpt_status status = mgpt_file_save(writer, path, options);
    mgpt_file_writer_destroy(writer);
    return status;
}

static mgpt_status add_file(mgpt_file_writer *writer, const mgi_safetensors *file) {
    MGPT_TRY(start_metadata(writer));
    const char *key;
    json_t *value;
    json_object_foreach(file->metadata, key, value) {
        if (mgi_is_training(key) || json_object_get(writer->metadata, key)) continue;
        MGPT_TRY(mgi_json_set_text(writer->metadata, key, json_string_value(value)));
    }
    for (size_t i = 0; i < file->count; i++)
        if (!mgi_is_training(file->tensors[i].name))
            MGPT_TRY(add_entry(writer, (mgi_file_entry){.stored = file->tensors[i]}));
    return MGPT_OK;
}

mgpt_status mgpt_file_export(const mgpt_file *file, const char *path, const mgpt_save_options *options) {
    MGPT_REQUIRE(file, "the file to export is NULL");
    mgpt_file_writer *writer = mgpt_allocate(file->info.context, 1, sizeof *writer);
    if (!writer) return MGPT_ERROR_MEMORY;
    writer->context = file->info.context;
    writer->input = file->input;
    mgpt_status status = add_file(writer, &file->container);
    if (status == MGPT_OK) status = mgpt_file_save(writer, path, options);
    mgpt_file_writer_destroy(writer);
    return status;
}
