/* Compiles every kernel, and lists them in the table that the including file names as KERNEL_TABLE. */
#include "core/operations.h"
#include "devices/cpu/kernels/activation.h"
#include "devices/cpu/kernels/adam.h"
#include "devices/cpu/kernels/attention.h"
#include "devices/cpu/kernels/embedding.h"
#include "devices/cpu/kernels/loss.h"
#include "devices/cpu/kernels/norm.h"
#include "devices/cpu/kernels/product.h"
#include "devices/cpu/kernels/rotary.h"
#include "devices/cpu/kernels/sums.h"

#define KERNEL(name, ...) .name = (name),

const mgpt_device_type KERNEL_TABLE = {MGI_EACH_OPERATION(KERNEL)};
