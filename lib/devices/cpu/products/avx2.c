#define MICROKERNEL_TABLE mgi_microkernels_avx2
#include "devices/cpu/products/tiles.h"
