/* The functions of mgpt_device_type that the devices on the host share: a buffer is ordinary memory. */
#ifndef MINIGPT_DEVICES_HOST_H
#define MINIGPT_DEVICES_HOST_H

#include <minigpt/device.h>

void mgi_host_enter(void *device);
void mgi_host_leave(void *device);

mgpt_status mgi_host_create_buffer(void *device, mgpt_buffer *buffer, const void *host);
void mgi_host_destroy_buffer(void *device, mgpt_buffer *buffer);
mgpt_status mgi_host_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access,
                         void **host);
mgpt_status mgi_host_unmap(void *device, mgpt_buffer *buffer, void *host);

#endif
