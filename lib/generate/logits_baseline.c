#define LOGIT_KERNELS mgi_logit_kernels_baseline
#include "generate/logit_kernels.h"
