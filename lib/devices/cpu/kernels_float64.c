#define KERNEL_TABLE mgi_kernels_float64
#define REAL_IS_DOUBLE
#include "devices/cpu/kernels/table.h"
