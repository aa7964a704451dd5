#include "device.h"

#include <string.h>

mgpt_status cli_create_context(const char *device, size_t threads, mgpt_context **context) {
    const mgpt_context_options options = {.threads = threads};
    MGPT_REQUIRE(!device || strcmp(device, "cpu") == 0, "--device takes cpu, not '%s'", device);
    return mgpt_context_create(&options, context);
}
