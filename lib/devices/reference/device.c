/* Lists the loops of this folder as a device. */
#include "devices/cpu/blas.h"
#include "devices/host.h"
#include "devices/reference/reference.h"

double mgi_reference_decode(const mgpt_tensor *x, size_t index) {
    const mgi_element_type *type = mgi_element_type_of(x->dtype);
    float block[MGPT_Q8_BLOCK];
    type->to_floats((const char *)x->buffer->handle + index / type->block * type->block_bytes, block, type->block);
    return block[index % type->block];
}

static mgpt_status open_device(mgpt_context *context, const mgpt_context_options *options, void **device) {
    MGPT_REQUIRE(options->device_index == 0, "device_index is %zu, but there is one reference device",
                 options->device_index);
    mgi_blas_start(); /* mgi_host_enter needs it. */
    *device = context;
    return MGPT_OK;
}

static void close_device(void *device) { (void)device; }

static const char *describe(const void *device) {
    (void)device;
    return "plain loops";
}

static mgpt_status create_queue(mgpt_queue *queue) {
    (void)queue;
    return MGPT_OK;
}

static void destroy_queue(mgpt_queue *queue) { (void)queue; }

#define OPERATION(name, ...) .name = mgi_reference_##name,

const mgpt_device_type *mgpt_reference_device(void) {
    static const mgpt_device_type type = {.size = sizeof type,
                                          .name = "reference",
                                          .runs_on_host = true,
                                          .open = open_device,
                                          .close = close_device,
                                          .describe = describe,
                                          .enter = mgi_host_enter,
                                          .leave = mgi_host_leave,
                                          .create_buffer = mgi_host_create_buffer,
                                          .destroy_buffer = mgi_host_destroy_buffer,
                                          .map = mgi_host_map,
                                          .unmap = mgi_host_unmap,
                                          .create_queue = create_queue,
                                          .destroy_queue = destroy_queue,
                                          MGI_EACH_OPERATION(OPERATION)};
    return &type;
}
