#define MICROKERNEL_TABLE mgi_microkernels_neon_dot
#include "devices/cpu/products/tiles.h"
