#define KERNEL_TABLE mgi_kernels_avx512
#include "devices/cpu/kernels/table.h"
