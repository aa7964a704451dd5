/* Claims the features that are emulated. Every instruction set that has them also asks for AVX2. */
#include "devices/cpu/features.h"

unsigned mgi_cpu_features(void) {
    const unsigned emulated = MGI_HAS_AVX_VNNI | MGI_HAS_AVX512 | MGI_HAS_AVX512_VNNI | MGI_HAS_AVX512_BF16;
    return __builtin_cpu_supports("avx2") ? MGI_HAS_AVX2 | emulated : 0;
}
