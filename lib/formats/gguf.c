#include "formats/gguf.h"

#include "core/dtype.h"

#include <string.h>

enum { VERSION = 3, ALIGNMENT = 32 };

static size_t padding(uint64_t size) { return (size_t)((ALIGNMENT - size % ALIGNMENT) % ALIGNMENT); }

void mgi_gguf_add_bytes(mgi_gguf *file, const void *data, size_t size) {
    if (file->output) mgpt_output_write(file->output, data, size);
    file->written += size;
}

static void add_count(mgi_gguf *file, uint64_t count) { mgi_gguf_add_bytes(file, &count, sizeof count); }

void mgi_gguf_add_integer(mgi_gguf *file, uint32_t value) { mgi_gguf_add_bytes(file, &value, sizeof value); }

static void add_joined(mgi_gguf *file, const char *first, char between, const char *second) {
    add_count(file, strlen(first) + (second ? 1 + strlen(second) : 0));
    mgi_gguf_add_bytes(file, first, strlen(first));
    if (!second) return;
    mgi_gguf_add_bytes(file, &between, 1);
    mgi_gguf_add_bytes(file, second, strlen(second));
}

void mgi_gguf_add_string(mgi_gguf *file, const char *first, const char *second) {
    add_joined(file, first, ' ', second);
}

void mgi_gguf_start(mgi_gguf *file, uint64_t tensors, uint64_t pairs) {
    mgi_gguf_add_bytes(file, "GGUF", 4);
    mgi_gguf_add_integer(file, VERSION);
    add_count(file, tensors);
    add_count(file, pairs);
}

static void put_key(mgi_gguf *file, const char *scope, const char *name, mgi_gguf_type type) {
    add_joined(file, scope, '.', name);
    mgi_gguf_add_integer(file, type);
    file->pairs++;
}

void mgi_gguf_put_size(mgi_gguf *file, const char *scope, const char *name, size_t value) {
    put_key(file, scope, name, MGI_GGUF_UINT32);
    mgi_gguf_add_integer(file, (uint32_t)value);
}

void mgi_gguf_put_real(mgi_gguf *file, const char *scope, const char *name, double value) {
    const float single = (float)value;
    put_key(file, scope, name, MGI_GGUF_FLOAT32);
    mgi_gguf_add_bytes(file, &single, sizeof single);
}

void mgi_gguf_put_flag(mgi_gguf *file, const char *scope, const char *name, bool value) {
    const uint8_t byte = value;
    put_key(file, scope, name, MGI_GGUF_BOOL);
    mgi_gguf_add_bytes(file, &byte, 1);
}

void mgi_gguf_put_text(mgi_gguf *file, const char *scope, const char *name, const char *text) {
    put_key(file, scope, name, MGI_GGUF_STRING);
    mgi_gguf_add_string(file, text, NULL);
}

void mgi_gguf_put_array(mgi_gguf *file, const char *scope, const char *name, mgi_gguf_type type, size_t count) {
    put_key(file, scope, name, MGI_GGUF_ARRAY);
    mgi_gguf_add_integer(file, type);
    add_count(file, count);
}

void mgi_gguf_describe(mgi_gguf *file, const char *name, mgpt_dtype dtype, size_t rows, size_t cols) {
    mgi_gguf_add_string(file, name, NULL);
    mgi_gguf_add_integer(file, rows ? 2 : 1);
    add_count(file, cols); /* The dimension that varies fastest comes first. */
    if (rows) add_count(file, rows);
    mgi_gguf_add_integer(file, (uint32_t)mgi_element_type_of(dtype)->gguf);
    add_count(file, file->described);
    file->described += mgpt_dtype_bytes(dtype, (rows ? rows : 1) * cols);
    file->described += padding(file->described);
}

void mgi_gguf_align(mgi_gguf *file) {
    static const char zeros[ALIGNMENT] = {0};
    mgi_gguf_add_bytes(file, zeros, padding(file->written));
}
