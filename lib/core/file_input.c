/* A whole file in memory. */
#include "core/array.h"
#include "core/os.h"
#include <minigpt/io.h>

/* A mapped file that another program cuts short kills its reader, so only files for which it pays are mapped. */
enum { MAPPED_FROM = 16 << 20, FIRST_CAPACITY = 64 << 10 };

struct mgpt_input {
    unsigned char *data;
    size_t size;
    bool mapped;
};

static mgpt_status read_all(mgpt_context *context, const mgi_os_reader *reader, mgpt_input *input) {
    mgi_array bytes = {0};
    size_t count = 0;
    /* One byte more than the file leaves room for the read that finds its end. */
    size_t wanted = reader->size ? reader->size + 1 : FIRST_CAPACITY;
    do {
        MGPT_TRY(mgi_array_reserve(context, &bytes, wanted, 1));
        input->data = bytes.items;
        MGPT_TRY(mgi_os_read(reader, input->data + input->size, bytes.capacity - input->size, &count));
        input->size += count;
        wanted = input->size + 1;
    } while (count > 0);
    return MGPT_OK;
}

static mgpt_status map_all(const mgi_os_reader *reader, mgpt_input *input) {
    void *data = NULL;
    MGPT_TRY(mgi_os_map(reader, &data));
    *input = (mgpt_input){data, reader->size, true};
    return MGPT_OK;
}

static mgpt_status fill(mgpt_context *context, const char *path, mgpt_input *input) {
    mgi_os_reader reader;
    MGPT_TRY(mgi_os_open(path, &reader));
    const mgpt_status status = reader.size < MAPPED_FROM ? read_all(context, &reader, input) : map_all(&reader, input);
    mgi_os_close(&reader);
    return status;
}

mgpt_status mgpt_input_open(mgpt_context *context, const char *path, mgpt_input **input) {
    MGPT_REQUIRE(context && path && input, "reading a file needs a context, a path and a place for the result");
    mgpt_input *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = fill(context, path, self);
    if (status != MGPT_OK) {
        mgpt_input_destroy(self);
        return status;
    }
    *input = self;
    return MGPT_OK;
}

void mgpt_input_destroy(mgpt_input *input) {
    if (!input) return;
    if (input->mapped) {
        mgi_os_unmap(input->data, input->size);
    } else {
        mgpt_free(input->data);
    }
    mgpt_free(input);
}

mgpt_bytes mgpt_input_bytes(const mgpt_input *input) { return (mgpt_bytes){input->data, input->size}; }

void mgpt_input_evict(const mgpt_input *input, mgpt_bytes part) {
    if (!input || !input->mapped) return;
    /* Evicting memory that is not the file's would erase it. */
    const size_t offset = (uintptr_t)part.data - (uintptr_t)input->data;
    if (offset <= input->size && part.size <= input->size - offset) mgi_os_evict(part.data, part.size);
}
