#include "devices/cpu/features.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Not every compiler that we support has a name for these two. */
static unsigned ask_cpuid(unsigned *has_f16c) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    *has_f16c = __get_cpuid(1, &a, &b, &c, &d) && (c >> 29 & 1);
    const unsigned subleaves = __get_cpuid_count(7, 0, &a, &b, &c, &d) ? a : 0;
    return subleaves >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 4 & 1) ? MGI_HAS_AVX_VNNI : 0;
}

unsigned mgi_cpu_features(void) {
    unsigned has_f16c = 0, features = ask_cpuid(&has_f16c);
    __builtin_cpu_init();
    if (has_f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) features |= MGI_HAS_AVX2;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= MGI_HAS_AVX512;
    if (__builtin_cpu_supports("avx512vnni")) features |= MGI_HAS_AVX512_VNNI;
    if (__builtin_cpu_supports("avx512bf16")) features |= MGI_HAS_AVX512_BF16;
    return features;
}
#else
#include "core/os.h"

unsigned mgi_cpu_features(void) { return mgi_os_has_arm_dot_product() ? MGI_HAS_NEON_DOT : 0; }
#endif
