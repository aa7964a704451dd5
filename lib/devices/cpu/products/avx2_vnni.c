#define MICROKERNEL_TABLE mgi_microkernels_avx2_vnni
#include "devices/cpu/products/tiles.h"
