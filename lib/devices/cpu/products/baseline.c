#define MICROKERNEL_TABLE mgi_microkernels_baseline
#include "devices/cpu/products/tiles.h"
