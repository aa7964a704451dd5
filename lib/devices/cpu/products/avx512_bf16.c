#define MICROKERNEL_TABLE mgi_microkernels_avx512_bf16
#include "devices/cpu/products/tiles.h"
