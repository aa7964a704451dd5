/* A buffered file that replaces another atomically. */
#include "core/file_output.h"

#include "core/os.h"
#include <string.h>

enum { BUFFER_SIZE = 64 << 10 };

struct mgpt_output {
    mgi_os_writer writer;
    mgi_failure failure;
    bool committed;
    size_t buffered;
    unsigned char buffer[BUFFER_SIZE];
};

static mgpt_status create(mgpt_context *context, const char *path, bool trial, mgpt_output **output) {
    MGPT_REQUIRE(context && path && output, "writing a file needs a context, a path and a place for the result");
    mgpt_output *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgi_os_create(path, trial, &self->writer);
    if (status != MGPT_OK) {
        mgpt_output_destroy(self);
        return status;
    }
    *output = self;
    return MGPT_OK;
}

mgpt_status mgpt_output_create(mgpt_context *context, const char *path, mgpt_output **output) {
    return create(context, path, false, output);
}

void mgpt_output_destroy(mgpt_output *output) {
    if (!output) return;
    mgi_os_discard(&output->writer);
    mgpt_free(output);
}

static mgpt_status check_open(const mgpt_output *output) {
    MGPT_REQUIRE(output, "the output is NULL");
    MGPT_REQUIRE(!output->committed, "%s has already been committed", output->writer.path);
    return mgi_failure_repeat(&output->failure);
}

static mgpt_status flush(mgpt_output *output) {
    MGPT_TRY(mgi_os_write(&output->writer, output->buffer, output->buffered));
    output->buffered = 0;
    return MGPT_OK;
}

static mgpt_status append(mgpt_output *output, const void *data, size_t size) {
    if (size == 0) return MGPT_OK;
    MGPT_REQUIRE(data, "the %zu bytes for %s are NULL", size, output->writer.path);
    if (size > BUFFER_SIZE - output->buffered) MGPT_TRY(flush(output));
    if (size >= BUFFER_SIZE) return mgi_os_write(&output->writer, data, size);
    memcpy(output->buffer + output->buffered, data, size);
    output->buffered += size;
    return MGPT_OK;
}

mgpt_status mgpt_output_write(mgpt_output *output, const void *data, size_t size) {
    MGPT_TRY(check_open(output));
    return mgi_failure_keep(&output->failure, append(output, data, size));
}

mgpt_status mgi_output_sync(mgpt_output *output) {
    MGPT_TRY(check_open(output));
    MGPT_TRY(mgi_failure_keep(&output->failure, flush(output)));
    return mgi_failure_keep(&output->failure, mgi_os_sync(&output->writer));
}

mgpt_status mgpt_output_commit(mgpt_output *output) {
    MGPT_TRY(mgi_output_sync(output));
    MGPT_TRY(mgi_failure_keep(&output->failure, mgi_os_replace(&output->writer)));
    /* The reader of a pipe sees its end now. */
    mgi_os_discard(&output->writer);
    output->committed = true;
    return MGPT_OK;
}

mgpt_status mgpt_write_file(mgpt_context *context, const char *path, const void *data, size_t size) {
    mgpt_output *output = NULL;
    MGPT_TRY(mgpt_output_create(context, path, &output));
    mgpt_output_write(output, data, size);
    const mgpt_status status = mgpt_output_commit(output);
    mgpt_output_destroy(output);
    return status;
}

mgpt_status mgpt_check_writable(mgpt_context *context, const char *path) {
    mgpt_output *output = NULL;
    MGPT_TRY(create(context, path, true, &output));
    mgpt_output_destroy(output);
    return MGPT_OK;
}
