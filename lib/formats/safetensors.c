#include "formats/safetensors.h"

#include "core/dtype.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_SIZE = 8 };

static const char METADATA[] = "__metadata__";

/* 0 for a type that is not known. */
static size_t element_size(const char *type) {
    static const struct {
        const char *name;
        size_t size;
    } types[] = {{"F32", 4}, {"BF16", 2}, {"F16", 2},  {"U8", 1},      {"F64", 8},
                 {"I32", 4}, {"I64", 8},  {"BOOL", 1}, {"I8", 1},      {"I16", 2},
                 {"U16", 2}, {"U32", 4},  {"U64", 8},  {"F8_E4M3", 1}, {"F8_E5M2", 1}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i].name) == 0) return types[i].size;
    return 0;
}

bool mgi_stored_is_float(const mgi_stored_tensor *tensor) {
    return tensor->type[0] == 'F' || strcmp(tensor->type, "BF16") == 0;
}

/* The format has no quantized types, so such a matrix is bytes of shape (rows, blocks, bytes in a block). */
bool mgi_stored_as_matrix(const mgi_stored_tensor *tensor, mgi_matrix *matrix) {
    const size_t *shape = tensor->shape, rank = tensor->rank;
    if (tensor->bytes.size == 0) return false;
    for (mgpt_dtype dtype = 0; mgi_element_type_of(dtype); dtype++) {
        const mgi_element_type *type = mgi_element_type_of(dtype);
        const bool fits = type->block > 1 ? rank == 3 && shape[2] == type->block_bytes : rank == 1 || rank == 2;
        if (!fits || strcmp(tensor->type, type->safetensors) != 0) continue;
        *matrix = (mgi_matrix){dtype, rank > 1 ? shape[0] : 1, shape[rank > 1] * type->block, tensor->bytes.data};
        return true;
    }
    return false;
}

mgi_stored_tensor mgi_stored_from_matrix(const char *name, mgi_matrix matrix) {
    const mgi_element_type *type = mgi_element_type_of(matrix.dtype);
    return (mgi_stored_tensor){.name = name,
                               .type = type->safetensors,
                               .rank = type->block > 1 ? 3 : 2,
                               .shape = {matrix.rows, matrix.cols / type->block, type->block_bytes},
                               .bytes = mgi_matrix_bytes(matrix)};
}

/* ---- Reading ---- */

mgpt_status mgi_refuse_foreign(mgpt_bytes bytes, const char *name) {
    static const char PICKLE[] = "a Python pickle, which can run code and is never read; use a .safetensors file";
    static const char PAGE[] = "a web page, perhaps an error from a download; download the file itself";
    static const struct {
        const char *start, *kind;
    } kinds[] = {
        {"version https://git-lfs", "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"},
        {"PK\3\4", "a zip archive, such as PyTorch's pickle, which is never read; use a .safetensors file"},
        {"\x80\2", PICKLE},
        {"\x80\3", PICKLE},
        {"\x80\4", PICKLE},
        {"\x80\5", PICKLE},
        {"GGUF", "a GGUF file, which can be exported but not read; use the model's Hugging Face folder"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"<!", PAGE},
        {"<html", PAGE},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const size_t length = strlen(kinds[i].start);
        if (bytes.size >= length && memcmp(bytes.data, kinds[i].start, length) == 0)
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is %s", name, kinds[i].kind);
    }
    return bytes.size ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is empty", name);
}

static mgpt_status truncated(const char *name, size_t size, uint64_t needed) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is truncated: it has %zu bytes, and needs at least %" PRIu64, name, size,
                     needed);
}

static mgpt_status damaged(const char *name, const char *key, const char *fault) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: \"%.150s\" %s", name, key, fault);
}

static mgpt_status find_header(const mgpt_input *input, mgpt_bytes bytes, const char *name, mgi_safetensors *file,
                               mgpt_bytes *header) {
    char *start = file->start;
    const size_t seen = size_min(bytes.size, sizeof file->start);
    MGPT_TRY(mgi_input_copy(input, (mgpt_bytes){bytes.data, seen}, start));
    uint64_t length = 0;
    if (bytes.size > LENGTH_SIZE) memcpy(&length, start, LENGTH_SIZE);
    /* The first bytes of a length can spell anything, so they are a signature only if they cannot be a length. */
    if (bytes.size <= LENGTH_SIZE || length > UINT32_MAX || start[LENGTH_SIZE] != '{') {
        if (bytes.size > LENGTH_SIZE || bytes.size == 0) MGPT_TRY(mgi_refuse_foreign((mgpt_bytes){start, seen}, name));
        if (bytes.size <= LENGTH_SIZE) return truncated(name, bytes.size, LENGTH_SIZE + 2);
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is not a safetensors file, or its start is damaged", name);
    }
    if (length > bytes.size - LENGTH_SIZE) return truncated(name, bytes.size, LENGTH_SIZE + length);
    *header = (mgpt_bytes){(const char *)bytes.data + LENGTH_SIZE, (size_t)length};
    return MGPT_OK;
}

static mgpt_status parse_header(mgpt_context *context, const mgpt_input *input, mgpt_bytes header, json_t **object) {
    /* The parser refuses a header that is too long by its size alone. */
    if (!mgi_input_maps(input, header.data) || header.size > MGI_MAX_JSON)
        return mgi_json_parse(context, header, "its header", object);
    char *text = mgpt_allocate(context, header.size, 1);
    mgpt_status status = text ? mgi_input_copy(input, header, text) : MGPT_ERROR_MEMORY;
    if (status == MGPT_OK) status = mgi_json_parse(context, (mgpt_bytes){text, header.size}, "its header", object);
    mgpt_free(text);
    return status;
}

/* Fills in the tensor's type and shape, and the size that they imply. */
static mgpt_status parse_shape(const json_t *entry, const char *name, mgi_stored_tensor *tensor) {
    const json_t *shape = json_object_get(entry, "shape");
    tensor->type = json_string_value(json_object_get(entry, "dtype"));
    tensor->rank = json_array_size(shape);
    if (!tensor->type || !json_is_array(shape)) return damaged(name, tensor->name, "has no dtype or no shape");
    if (tensor->rank > MGI_MAX_RANK) return damaged(name, tensor->name, "has more than 8 dimensions");
    size_t size = element_size(tensor->type);
    if (size == 0) return damaged(name, tensor->name, "has a dtype that is not known");
    for (size_t i = 0; i < tensor->rank; i++)
        if (!mgi_json_get_size(json_array_get(shape, i), SIZE_MAX, &tensor->shape[i]) ||
            __builtin_mul_overflow(size, tensor->shape[i], &size))
            return damaged(name, tensor->name, "has an impossible shape");
    tensor->bytes.size = size;
    return MGPT_OK;
}

/* The tensors' bytes start `first` bytes into the file. */
static mgpt_status parse_tensor(const json_t *entry, mgpt_bytes file, size_t first, const char *name,
                                mgi_stored_tensor *tensor) {
    MGPT_TRY(parse_shape(entry, name, tensor));
    const json_t *offsets = json_object_get(entry, "data_offsets");
    size_t begin = 0, end = 0;
    if (json_array_size(offsets) != 2 || !mgi_json_get_size(json_array_get(offsets, 0), SIZE_MAX / 2, &begin) ||
        !mgi_json_get_size(json_array_get(offsets, 1), SIZE_MAX / 2, &end) || end < begin ||
        end - begin != tensor->bytes.size)
        return damaged(name, tensor->name, "has offsets that do not match its shape");
    if (end > file.size - first) return truncated(name, file.size, (uint64_t)first + end);
    tensor->bytes.data = (const char *)file.data + first + begin;
    return MGPT_OK;
}

static int by_place(const void *left, const void *right) {
    const mgpt_bytes a = ((const mgi_stored_tensor *)left)->bytes, b = ((const mgi_stored_tensor *)right)->bytes;
    if (a.data != b.data) return (const char *)a.data < (const char *)b.data ? -1 : 1;
    return (a.size > b.size) - (a.size < b.size);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const mgi_stored_tensor *)left)->name, ((const mgi_stored_tensor *)right)->name);
}

static mgpt_status check_coverage(mgi_safetensors *file, mgpt_bytes bytes, size_t first, const char *name) {
    qsort(file->tensors, file->count, sizeof *file->tensors, by_place);
    size_t at = first;
    for (size_t i = 0; i < file->count; i++) {
        if (file->tensors[i].bytes.data != (const char *)bytes.data + at)
            return damaged(name, file->tensors[i].name, "overlaps another tensor, or follows a gap");
        at += file->tensors[i].bytes.size;
    }
    if (at == bytes.size) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: %zu bytes follow its last tensor", name, bytes.size - at);
}

static mgpt_status check_metadata(json_t *metadata, const char *name) {
    if (metadata && !json_is_object(metadata) && !json_is_null(metadata))
        return damaged(name, METADATA, "is not an object");
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value)) return damaged(name, key, "in its metadata is not a string");
    }
    return MGPT_OK;
}

static mgpt_status check_count(size_t count, const char *name, mgpt_status refusal) {
    if (count <= MGI_MAX_TENSORS) return MGPT_OK;
    return MGPT_FAIL(refusal, "%s has %zu tensors; the limit is %d", name, count, MGI_MAX_TENSORS);
}

mgpt_status mgi_safetensors_parse(mgpt_context *context, const mgpt_input *input, mgpt_bytes bytes, const char *name,
                                  mgi_safetensors *file) {
    mgpt_bytes header;
    MGPT_TRY(find_header(input, bytes, name, file, &header));
    const mgpt_status status = parse_header(context, input, header, &file->header);
    if (status != MGPT_OK)
        return MGPT_FAIL(status, "%s %s: %s", name, status == MGPT_ERROR_FORMAT ? "is damaged" : "cannot be read",
                         mgpt_last_error());
    file->metadata = json_object_get(file->header, METADATA);
    MGPT_TRY(check_metadata(file->metadata, name));
    const size_t count = json_object_size(file->header) - (file->metadata != NULL), first = LENGTH_SIZE + header.size;
    MGPT_TRY(check_count(count, name, MGPT_ERROR_FORMAT));
    file->tensors = mgpt_allocate(context, count + 1, sizeof *file->tensors);
    if (!file->tensors) return MGPT_ERROR_MEMORY;

    const char *key;
    json_t *entry;
    json_object_foreach(file->header, key, entry) {
        if (strcmp(key, METADATA) == 0) continue;
        file->tensors[file->count].name = key;
        MGPT_TRY(parse_tensor(entry, bytes, first, name, &file->tensors[file->count++]));
    }
    MGPT_TRY(check_coverage(file, bytes, first, name));
    qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    return MGPT_OK;
}

void mgi_safetensors_clear(mgi_safetensors *file) {
    json_decref(file->header);
    mgpt_free(file->tensors);
    *file = (mgi_safetensors){0};
}

const mgi_stored_tensor *mgi_safetensors_find(const mgi_safetensors *file, const char *name) {
    const mgi_stored_tensor wanted = {.name = name};
    return bsearch(&wanted, file->tensors, file->count, sizeof *file->tensors, by_name);
}

const char *mgi_safetensors_text(const mgi_safetensors *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

/* ---- Writing ---- */

static mgpt_status describe(json_t *header, json_t *metadata, const mgi_stored_tensor *tensors, size_t count) {
    MGPT_TRY(mgi_json_set(header, METADATA, json_incref(metadata)));
    size_t at = 0;
    for (const mgi_stored_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_t *entry = json_pack("{ss s[] s[II]}", "dtype", tensor->type, "shape", "data_offsets", (json_int_t)at,
                                  (json_int_t)at + (json_int_t)tensor->bytes.size);
        MGPT_TRY(mgi_json_set(header, tensor->name, entry));
        for (size_t i = 0; i < tensor->rank; i++)
            MGPT_TRY(mgi_json_append(json_object_get(entry, "shape"), json_integer((json_int_t)tensor->shape[i])));
        at += tensor->bytes.size;
    }
    return MGPT_OK;
}

static mgpt_status frame(mgpt_context *context, const char *text, char **header, size_t *size) {
    const size_t used = LENGTH_SIZE + strlen(text);
    const size_t padded = size_round_up(used, MGI_FILE_ALIGNMENT);
    const uint64_t length = padded - LENGTH_SIZE;
    MGPT_REQUIRE(length <= MGI_MAX_JSON,
                 "the file's header would have %" PRIu64 " bytes, and the limit is %d; attach long texts as bytes",
                 length, MGI_MAX_JSON);
    *header = mgpt_allocate(context, padded + 1, 1);
    if (!*header) return MGPT_ERROR_MEMORY;
    memcpy(*header, &length, LENGTH_SIZE);
    snprintf(*header + LENGTH_SIZE, (size_t)length + 1, "%-*s", (int)length, text);
    *size = padded;
    return MGPT_OK;
}

mgpt_status mgi_safetensors_header(mgpt_context *context, json_t *metadata, const mgi_stored_tensor *tensors,
                                   size_t count, char **header, size_t *size) {
    MGPT_TRY(check_count(count, "the file", MGPT_ERROR_ARGUMENT));
    json_t *object = json_object();
    char *text = NULL;
    mgpt_status status = describe(object, metadata, tensors, count);
    if (status == MGPT_OK) status = mgi_json_print(context, object, JSON_COMPACT, &text);
    if (status == MGPT_OK) status = frame(context, text, header, size);
    mgpt_free(text);
    json_decref(object);
    return status;
}
