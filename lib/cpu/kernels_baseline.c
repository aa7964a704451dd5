#define KERNEL_TABLE mgpt_kernels_baseline
#include "cpu/kernels/table.h"
