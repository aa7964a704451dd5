/* Opens a model file, and gives its model and its attachments. */
#include "core/tensor.h"
#include "formats/architecture.h"
#include "formats/checksum.h"
#include "formats/model_file.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Digits alone: strtoull would also take spaces and a sign. */
static bool parse_integer(const char *text, int base, uint64_t *value) {
    if (!text || !*text || text[strspn(text, base == 16 ? "0123456789abcdef" : "0123456789")]) return false;
    errno = 0;
    const uint64_t number = strtoull(text, NULL, base);
    if (errno == 0) *value = number;
    return errno == 0;
}

/* The checksum comes before the version, so that a changed digit is not taken for a newer format. */
static mgpt_status check_file(mgpt_file *file, bool verify) {
    mgpt_file_info *info = &file->info;
    MGPT_TRY(mgi_safetensors_parse(info->context, file->input, info->bytes, info->name, &file->container));
    info->has_training = mgi_has_value(file->container.metadata, MGI_STEPS_NAME);
    const char *start = file->container.start;
    const bool has_checksum = mgi_checksum_present(start, info->bytes.size);
    if (verify && has_checksum) MGPT_TRY(mgi_checksum_verify(file->input, info->bytes, start, info->name));

    const char *version = mgi_safetensors_text(&file->container, MGI_VERSION_KEY);
    if (!version)
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s is a safetensors file, but not a minigpt model; for a Hugging Face model, give its folder",
                         info->name);
    if (!parse_integer(version, 10, &info->version) || info->version == 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: its version is not a number above 0", info->name);
    if (info->version > MGPT_FILE_VERSION)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "%s has format version %" PRIu64 ", and this library reads up to %d; use a newer libminigpt",
                         info->name, info->version, MGPT_FILE_VERSION);
    if (verify && !has_checksum)
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s is damaged, or another program has rewritten it: its checksum is not in its place",
                         info->name);
    return MGPT_OK;
}

static bool holds_bytes(const mgi_stored_tensor *tensor) {
    return tensor->rank == 1 && strcmp(tensor->type, "U8") == 0;
}

/* Callers get pointers to attached bytes, which must stay safe whatever happens to the file. */
static mgpt_status copy_attached_bytes(mgpt_file *file) {
    mgi_stored_tensor *const first = file->container.tensors, *const end = first + file->container.count;
    size_t size = 0;
    for (const mgi_stored_tensor *tensor = first; tensor < end; tensor++)
        size += holds_bytes(tensor) ? tensor->bytes.size : 0;
    char *copy = file->attached = mgpt_allocate(file->info.context, size + 1, 1);
    if (!copy) return MGPT_ERROR_MEMORY;
    for (mgi_stored_tensor *tensor = first; tensor < end; tensor++) {
        if (!holds_bytes(tensor)) continue;
        MGPT_TRY(mgi_input_copy(file->input, tensor->bytes, copy));
        tensor->bytes.data = copy;
        copy += tensor->bytes.size;
    }
    return MGPT_OK;
}

/* Takes over `input`, which may be NULL. */
static mgpt_status open_bytes(mgpt_context *context, const char *name, mgpt_input *input, mgpt_bytes bytes,
                              const mgpt_load_options *options, mgpt_file **file) {
    mgpt_file *self = mgpt_allocate(context, 1, sizeof *self + strlen(name) + 1);
    if (!self) {
        mgpt_input_destroy(input);
        return MGPT_ERROR_MEMORY;
    }
    atomic_init(&self->users, 1);
    memcpy(self->name, name, strlen(name) + 1);
    self->input = input;
    self->info = (mgpt_file_info){.context = context, .name = self->name, .bytes = bytes};
    mgpt_status status = mgi_loading_of(options, &self->loading);
    /* The caller's memory is safe to use in place, which a file on the disk is not. */
    if (!input) self->loading.borrow = true;
    if (status == MGPT_OK) status = check_file(self, !options || !options->skip_checksum);
    if (status == MGPT_OK && !self->loading.borrow && mgi_input_maps(input, bytes.data))
        status = copy_attached_bytes(self);
    if (status != MGPT_OK) {
        mgpt_file_destroy(self);
        return status;
    }
    *file = self;
    return MGPT_OK;
}

mgpt_status mgpt_file_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                           mgpt_file **file) {
    MGPT_REQUIRE(file, "opening a file needs a place for the result");
    mgpt_input *input = NULL;
    MGPT_TRY(mgpt_input_open(context, path, &input));
    return open_bytes(context, path, input, mgpt_input_bytes(input), options, file);
}

mgpt_status mgpt_file_open_memory(mgpt_context *context, const void *data, size_t size,
                                  const mgpt_load_options *options, mgpt_file **file) {
    MGPT_REQUIRE(context && data && file, "opening a file in memory needs a context, bytes and a place for the result");
    return open_bytes(context, "the model in memory", NULL, (mgpt_bytes){data, size}, options, file);
}

void mgpt_file_destroy(mgpt_file *file) {
    if (!file || --file->users > 0) return;
    mgi_safetensors_clear(&file->container);
    mgpt_input_destroy(file->input);
    mgpt_free(file->attached);
    mgpt_free(file);
}

mgpt_file_info mgpt_file_get_info(const mgpt_file *file) { return file ? file->info : (mgpt_file_info){0}; }

/* ---- The model ---- */

static mgpt_status lacks(const mgpt_file *file, const char *kind, const char *name) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no valid %s \"%s\"", file->name, kind, name);
}

mgpt_status mgi_file_find_matrix(const mgpt_file *file, const char *key, mgpt_tensor wanted, mgi_matrix *matrix) {
    const mgi_stored_tensor *tensor = mgi_safetensors_find(&file->container, key);
    if (!tensor || !mgi_stored_as_matrix(tensor, matrix) || (matrix->dtype == MGPT_I32) != (wanted.dtype == MGPT_I32))
        return lacks(file, "tensor", key);
    if (matrix->rows == wanted.rows && matrix->cols == wanted.cols) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, \"%s\" is %zu x %zu, and should be %zu x %zu", file->name, key,
                     matrix->rows, matrix->cols, wanted.rows, wanted.cols);
}

static void release(void *file) { mgpt_file_destroy(file); }

static mgpt_status give_weights(const mgpt_file *file, mgpt_model *model) {
    if (file->loading.borrow) {
        /* The count of users is the one thing that readers change. */
        mgpt_file *lender = (mgpt_file *)file;
        MGPT_TRY(mgpt_model_on_destroy(model, release, lender));
        lender->users++;
    }
    const size_t count = mgpt_model_get_info(model).parameter_count;
    for (mgpt_parameter i = 1; i <= count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model, i);
        mgi_matrix matrix;
        MGPT_TRY(mgi_file_find_matrix(file, parameter.name, parameter.weight, &matrix));
        MGPT_TRY(mgi_load_weight(model, i, file->input, matrix, file->loading));
    }
    size_t stored = 0;
    for (size_t i = 0; i < file->container.count; i++) stored += !mgi_is_attachment(file->container.tensors[i].name);
    if (stored == count) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %zu parameters, but its layers have %zu", file->name, stored, count);
}

mgpt_status mgpt_file_load_model(const mgpt_file *file, mgpt_model **model) {
    MGPT_REQUIRE(file && model, "loading a model needs a file and a place for the result");
    const char *architecture = mgi_safetensors_text(&file->container, MGI_ARCHITECTURE_KEY);
    if (!architecture) return lacks(file, "text", MGI_ARCHITECTURE_KEY);
    mgpt_model *loaded = NULL;
    mgpt_status status = mgi_architecture_parse(file->info.context, architecture, &loaded);
    if (status != MGPT_OK) return MGPT_FAIL(status, "cannot load %s: %s", file->name, mgpt_last_error());
    status = give_weights(file, loaded);
    if (status != MGPT_OK) {
        mgpt_model_destroy(loaded);
        return status;
    }
    *model = loaded;
    return MGPT_OK;
}

mgpt_status mgpt_model_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                            mgpt_model **model) {
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(context, path, options, &file));
    const mgpt_status status = mgpt_file_load_model(file, model);
    mgpt_file_destroy(file);
    return status;
}

/* ---- Attachments ---- */

static const mgi_stored_tensor *find_data(const mgpt_file *file, const char *name) {
    const mgi_key key = mgi_make_key("data", name);
    return mgi_safetensors_find(&file->container, key.text);
}

bool mgpt_file_has(const mgpt_file *file, const char *name) {
    return file && name && (mgi_has_value(file->container.metadata, name) || find_data(file, name));
}

static mgpt_status get_value(const mgpt_file *file, const char *kind, const char *name, const void *result,
                             const char **text) {
    MGPT_REQUIRE(file && name && result, "reading an attachment needs a file, a name and a place for the result");
    const mgi_key key = mgi_make_key(kind, name);
    const char *found = mgi_safetensors_text(&file->container, key.text);
    if (!found) return lacks(file, kind, name);
    *text = found;
    return MGPT_OK;
}

mgpt_status mgpt_file_get_text(const mgpt_file *file, const char *name, const char **text) {
    return get_value(file, "text", name, text, text);
}

mgpt_status mgpt_file_get_integer(const mgpt_file *file, const char *name, uint64_t *value) {
    const char *text = NULL;
    MGPT_TRY(get_value(file, "integer", name, value, &text));
    return parse_integer(text, 10, value) ? MGPT_OK : lacks(file, "integer", name);
}

mgpt_status mgpt_file_get_real(const mgpt_file *file, const char *name, double *value) {
    const char *text = NULL;
    MGPT_TRY(get_value(file, "real", name, value, &text));
    uint64_t bits = 0;
    if (strncmp(text, "0x", 2) == 0 && parse_integer(text + 2, 16, &bits)) {
        memcpy(value, &bits, sizeof bits);
        return MGPT_OK;
    }
    json_t *number = json_loads(text, JSON_DECODE_ANY, NULL);
    const bool valid = json_is_number(number);
    if (valid) *value = json_number_value(number);
    json_decref(number);
    return valid ? MGPT_OK : lacks(file, "real", name);
}

mgpt_status mgpt_file_get_bytes(const mgpt_file *file, const char *name, mgpt_bytes *bytes) {
    MGPT_REQUIRE(file && name && bytes, "reading an attachment needs a file, a name and a place for the result");
    const mgi_stored_tensor *tensor = find_data(file, name);
    if (!tensor || !holds_bytes(tensor)) return lacks(file, "bytes", name);
    *bytes = tensor->bytes;
    return MGPT_OK;
}

static mgpt_status copy_rows(const mgpt_input *input, mgi_matrix matrix, mgpt_view target) {
    const size_t rows_at_once = target.tensor.stride == matrix.cols ? matrix.rows : 1;
    for (size_t row = 0; row < matrix.rows; row += rows_at_once) {
        const mgi_matrix part = mgi_matrix_part(matrix, row * matrix.cols, rows_at_once * matrix.cols);
        char *place = (char *)target.data + mgpt_dtype_bytes(matrix.dtype, row * target.tensor.stride);
        MGPT_TRY(mgi_input_copy(input, mgi_matrix_bytes(part), place));
    }
    return MGPT_OK;
}

mgpt_status mgi_file_copy_tensor(const mgpt_file *file, const char *key, mgpt_tensor target, bool trial) {
    mgi_matrix matrix;
    MGPT_TRY(mgi_file_find_matrix(file, key, target, &matrix));
    if (matrix.dtype != target.dtype)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "in %s, \"%s\" holds %s, and should hold %s", file->name, key,
                         mgpt_dtype_name(matrix.dtype), mgpt_dtype_name(target.dtype));
    if (trial) return MGPT_OK;
    mgpt_view view;
    MGPT_TRY(mgpt_map(target, MGPT_WRITE, &view));
    return close_view(view, copy_rows(file->input, matrix, view));
}

mgpt_status mgpt_file_get_tensor(const mgpt_file *file, const char *name, mgpt_tensor target) {
    MGPT_REQUIRE(file && name && mgpt_present(target), "reading a tensor needs a file, a name and a target");
    const mgi_key key = mgi_make_key("data", name);
    return mgi_file_copy_tensor(file, key.text, target, false);
}
