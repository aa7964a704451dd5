#include "devices/host.h"

#include "devices/cpu/thread_state.h"

void mgi_host_enter(void *device) {
    (void)device;
    mgi_thread_enter(true);
}

void mgi_host_leave(void *device) {
    (void)device;
    mgi_thread_leave();
}

mgpt_status mgi_host_create_buffer(void *device, mgpt_buffer *buffer, const void *host) {
    (void)device;
    buffer->handle = host ? (void *)host : mgpt_allocate(buffer->context, 1, buffer->bytes);
    return buffer->handle ? MGPT_OK : MGPT_ERROR_MEMORY;
}

void mgi_host_destroy_buffer(void *device, mgpt_buffer *buffer) {
    (void)device;
    if (!buffer->borrowed) mgpt_free(buffer->handle);
}

mgpt_status mgi_host_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access,
                         void **host) {
    (void)device, (void)bytes, (void)access;
    *host = (char *)buffer->handle + offset;
    return MGPT_OK;
}

mgpt_status mgi_host_unmap(void *device, mgpt_buffer *buffer, void *host) {
    (void)device, (void)buffer, (void)host;
    return MGPT_OK;
}
