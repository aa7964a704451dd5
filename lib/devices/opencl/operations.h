/* The operations of mgpt_device_type, each as mgi_cl_NAME. */
#ifndef MINIGPT_DEVICES_OPENCL_OPERATIONS_H
#define MINIGPT_DEVICES_OPENCL_OPERATIONS_H

#include "core/operations.h"
#include "devices/opencl/queue.h"

/* In mgi_cl_combine `a` may be absent too, and in mgi_cl_gather absent ids mean every row. */
#define DECLARE(name, result, parameters, arguments) mgpt_status mgi_cl_##name parameters;
MGI_EACH_OPERATION(DECLARE)
#undef DECLARE

#endif
