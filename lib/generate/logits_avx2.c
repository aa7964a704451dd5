#define LOGIT_KERNELS mgi_logit_kernels_avx2
#include "generate/logit_kernels.h"
