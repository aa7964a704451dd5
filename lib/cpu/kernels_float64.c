#define KERNEL_TABLE mgpt_kernels_float64
#define REAL_IS_DOUBLE
#include "cpu/kernels/table.h"
