/* minigpt devices: what --device can name. */
#include "commands.h"
#include "device_flag.h"
#include "output.h"

#include <minigpt/opencl.h>

static mgpt_status add_cpu(const cli_call *call, json_t *list) {
    mgpt_context_info info;
    mgpt_context_get_info(call->context, &info);
    return cli_json_append(list, json_pack("{ss ss ss sI sI}", "device", "cpu", "kind", "CPU", "description",
                                           info.description, "cores", (json_int_t)info.threads, "memory",
                                           (json_int_t)info.memory_limit));
}

#ifdef MINIGPT_OPENCL
static mgpt_status add_opencl(json_t *list) {
    size_t count = 0;
    MGPT_TRY(mgpt_opencl_count(&count));
    if (count == 0) fputs("No OpenCL driver offers a device.\n", stderr);
    for (size_t i = 0; i < count; i++) {
        mgpt_opencl_info info;
        MGPT_TRY(mgpt_opencl_get_info(i, &info));
        MGPT_TRY(cli_json_append(list, json_pack("{so ss ss++ sI sI}", "device", json_sprintf("opencl:%zu", i), "kind",
                                                 info.kind, "description", info.name, ", ", info.driver, "cores",
                                                 (json_int_t)info.compute_units, "memory", (json_int_t)info.memory)));
    }
    return MGPT_OK;
}
#else
static mgpt_status add_opencl(json_t *list) {
    (void)list;
    fprintf(stderr, "Only the CPU: %s.\n", CLI_BUILT_WITHOUT_OPENCL);
    return MGPT_OK;
}
#endif

static void print_table(const json_t *list) {
    printf("%-9s %-11s %5s %9s  %s\n", "device", "kind", "cores", "memory", "description");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *device = json_array_get(list, i);
        printf("%-9s %-11s %5d %9s  %s\n", json_string_value(json_object_get(device, "device")),
               json_string_value(json_object_get(device, "kind")),
               (int)json_integer_value(json_object_get(device, "cores")),
               cli_bytes((size_t)json_integer_value(json_object_get(device, "memory"))).text,
               json_string_value(json_object_get(device, "description")));
    }
}

static mgpt_status devices(const cli_call *call, const void *options) {
    (void)options;
    json_t *list = json_array();
    mgpt_status status = add_cpu(call, list);
    if (status == MGPT_OK) status = add_opencl(list);
    if (status == MGPT_OK && call->json) status = cli_print_json(json_pack("{sO}", "devices", list));
    if (!call->json) print_table(list);
    json_decref(list);
    return status;
}

const cli_command cli_devices = {
    .name = "devices",
    .summary = "List the devices that --device can name",
    .usage = "[FLAGS]",
    .details = "The CPU's line gives the instruction set and the BLAS kernel in use. GPUs come first among the OpenCL\n"
               "devices, and --device opencl means opencl:0.\n",
    .shared_flags = CLI_JSON,
    .run = devices,
};
