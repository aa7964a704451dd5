#define KERNEL_TABLE mgpt_kernels_avx2
#include "cpu/kernels/table.h"
