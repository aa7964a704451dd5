#define MICROKERNEL_TABLE mgi_microkernels_avx512_vnni
#include "devices/cpu/products/tiles.h"
