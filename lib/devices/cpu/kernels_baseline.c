#define KERNEL_TABLE mgi_kernels_baseline
#include "devices/cpu/kernels/table.h"
