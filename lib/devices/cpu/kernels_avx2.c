#define KERNEL_TABLE mgi_kernels_avx2
#include "devices/cpu/kernels/table.h"
