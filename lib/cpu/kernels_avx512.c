#define KERNEL_TABLE mgpt_kernels_avx512
#include "cpu/kernels/table.h"
