/* A whole file in memory. */
#include "core/file_input.h"

#include "core/array.h"
#include "core/os.h"
#include "core/sizes.h"

#include <string.h>

enum {
    MAPPED_FROM = 16 << 20, /* A smaller file costs too little to read for a mapping to be worth its risk. */
    FIRST_CAPACITY = 64 << 10,
    TAIL_SIZE = 256,
    READ_AT_ONCE = 256 << 10 /* So many bytes stay in cache between the read and their use. */
};

struct mgpt_input {
    mgpt_context *context;
    unsigned char *data;
    size_t size;
    bool mapped;
    mgi_os_reader reader; /* It stays open while the file is mapped. */
    uint64_t write_time;  /* When a mapped file had last been written, as it was opened. */
    char tail[TAIL_SIZE]; /* Its last bytes then. */
    mgi_array window;     /* The bytes that mgi_input_view read last. */
    size_t window_offset;
    char path[];
};

static mgpt_status read_all(mgpt_input *input) {
    mgi_array bytes = {0};
    size_t count = 0;
    /* One byte more than the file leaves room for the read that finds its end. */
    size_t wanted = input->reader.size ? input->reader.size + 1 : FIRST_CAPACITY;
    do {
        MGPT_TRY(mgi_array_reserve(input->context, &bytes, wanted, 1));
        input->data = bytes.items;
        MGPT_TRY(mgi_os_read(&input->reader, input->data + input->size, bytes.capacity - input->size, &count));
        input->size += count;
        wanted = input->size + 1;
    } while (count > 0);
    return MGPT_OK;
}

static mgpt_status map_all(mgpt_input *input) {
    void *data = NULL;
    input->write_time = mgi_os_write_time(&input->reader);
    MGPT_TRY(mgi_os_map(&input->reader, &data));
    input->data = data;
    input->size = input->reader.size;
    input->mapped = true;
    size_t count = 0;
    return mgi_os_read_at(&input->reader, input->size - TAIL_SIZE, input->tail, TAIL_SIZE, &count);
}

static mgpt_status open_input(mgpt_context *context, const char *path, bool may_map, mgpt_input **input) {
    MGPT_REQUIRE(context && path && input, "reading a file needs a context, a path and a place for the result");
    mgpt_input *self = mgpt_allocate(context, 1, sizeof *self + strlen(path) + 1);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = context;
    memcpy(self->path, path, strlen(path) + 1);
    mgpt_status status = mgi_os_open(self->path, &self->reader);
    if (status == MGPT_OK) {
        status = may_map && self->reader.size >= MAPPED_FROM ? map_all(self) : read_all(self);
        if (!self->mapped) mgi_os_close(&self->reader);
    }
    if (status == MGPT_OK) *input = self;
    if (status != MGPT_OK) mgpt_input_destroy(self);
    return status;
}

mgpt_status mgpt_input_open(mgpt_context *context, const char *path, mgpt_input **input) {
    return open_input(context, path, true, input);
}

mgpt_status mgi_input_read_whole(mgpt_context *context, const char *path, mgpt_input **input) {
    return open_input(context, path, false, input);
}

void mgpt_input_destroy(mgpt_input *input) {
    if (!input) return;
    if (input->mapped) {
        mgi_os_unmap(input->data, input->size);
        mgi_os_close(&input->reader);
    } else {
        mgpt_free(input->data);
    }
    mgpt_free(input->window.items);
    mgpt_free(input);
}

mgpt_bytes mgpt_input_bytes(const mgpt_input *input) { return (mgpt_bytes){input->data, input->size}; }

static size_t offset_of(const mgpt_input *input, const void *address) {
    return (uintptr_t)address - (uintptr_t)input->data;
}

bool mgi_input_maps(const mgpt_input *input, const void *address) {
    return input && input->mapped && offset_of(input, address) < input->size;
}

void mgpt_input_evict(const mgpt_input *input, mgpt_bytes part) {
    /* Evicting memory that is not the file's would erase it. */
    if (mgi_input_maps(input, part.data) && part.size <= input->size - offset_of(input, part.data))
        mgi_os_evict(part.data, part.size);
}

/* Whether the file's old end is still in its place with more after it, as in a log. */
static bool has_only_grown(const mgpt_input *input) {
    char tail[TAIL_SIZE + 1];
    size_t count = 0;
    return mgi_os_read_at(&input->reader, input->size - TAIL_SIZE, tail, sizeof tail, &count) == MGPT_OK &&
           count == sizeof tail && memcmp(tail, input->tail, TAIL_SIZE) == 0;
}

static mgpt_status read_part(const mgpt_input *input, size_t offset, size_t size, bool may_grow, char *target) {
    size_t done = 0;
    for (size_t count = 1; done < size && count > 0; done += count)
        MGPT_TRY(mgi_os_read_at(&input->reader, offset + done, target + done, size - done, &count));
    /* The time is looked at last, so that no mixture of two files passes for one. */
    if (done == size && (mgi_os_write_time(&input->reader) == input->write_time || (may_grow && has_only_grown(input))))
        return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_IO, "%s was overwritten while it was being read; open it again", input->path);
}

mgpt_status mgi_input_copy(const mgpt_input *input, mgpt_bytes part, void *target) {
    if (mgi_input_maps(input, part.data))
        return read_part(input, offset_of(input, part.data), part.size, false, target);
    if (part.size) memcpy(target, part.data, part.size);
    return MGPT_OK;
}

mgpt_status mgi_input_view(mgpt_input *input, size_t offset, size_t least, mgpt_bytes *view) {
    const size_t left = input->size - offset;
    *view = (mgpt_bytes){input->data + offset, left};
    if (!input->mapped || left == 0) return MGPT_OK;
    mgi_array *window = &input->window;
    if (offset < input->window_offset || offset + size_min(least, left) > input->window_offset + window->count) {
        const size_t size = size_min(size_max(least, READ_AT_ONCE), left);
        window->count = 0;
        MGPT_TRY(mgi_array_reserve(input->context, window, size, 1));
        MGPT_TRY(read_part(input, offset, size, true, window->items));
        window->count = size;
        input->window_offset = offset;
    }
    const size_t skipped = offset - input->window_offset;
    *view = (mgpt_bytes){(const char *)window->items + skipped, window->count - skipped};
    return MGPT_OK;
}

mgpt_status mgi_input_send(const mgpt_input *input, mgpt_bytes part, mgi_sink sink) {
    if (!mgi_input_maps(input, part.data)) return sink.write(sink.user, part.data, part.size);
    void *chunk = mgpt_allocate(input->context, READ_AT_ONCE, 1);
    mgpt_status status = chunk ? MGPT_OK : MGPT_ERROR_MEMORY;
    for (size_t at = 0; status == MGPT_OK && at < part.size; at += READ_AT_ONCE) {
        const size_t size = size_min(READ_AT_ONCE, part.size - at);
        status = mgi_input_copy(input, (mgpt_bytes){(const char *)part.data + at, size}, chunk);
        if (status == MGPT_OK) status = sink.write(sink.user, chunk, size);
    }
    mgpt_free(chunk);
    return status;
}
