/* A context runs on the CPU unless its options name another device. */
#include "core/context.h"

mgpt_status mgpt_context_create(const mgpt_context_options *options, mgpt_context **context) {
    mgpt_context_options chosen = options ? *options : (mgpt_context_options){0};
    if (!chosen.device) chosen.device = mgpt_cpu_device();
    return mgi_context_create(&chosen, context);
}
