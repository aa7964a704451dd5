#define MICROKERNEL_TABLE mgi_microkernels_avx512
#include "devices/cpu/products/tiles.h"
