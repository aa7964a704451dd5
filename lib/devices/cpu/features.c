#include "devices/cpu/features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <stdbool.h>

/* The CPU is asked directly, since __builtin_cpu_supports lacks some names and needs a runtime that zig's cc omits. */
typedef struct registers {
    unsigned a, b, c, d;
} registers;

/* All zeros if the CPU has no such leaf. */
static registers cpuid(unsigned leaf, unsigned subleaf) {
    registers answer = {0};
    __get_cpuid_count(leaf, subleaf, &answer.a, &answer.b, &answer.c, &answer.d);
    return answer;
}

/* Which registers the operating system saves when it switches threads. Only those may be used. */
static unsigned saved_registers(void) {
    unsigned low = 0, high = 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

unsigned mgi_cpu_features(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 };
    if (!has_all(cpuid(1, 0).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 0;
    const unsigned saved = saved_registers();
    const registers extended = cpuid(7, 0), newer = extended.a >= 1 ? cpuid(7, 1) : (registers){0};
    if (!has_all(saved, YMM_STATE) || !(extended.b & bit_AVX2)) return 0;

    unsigned features = MGI_HAS_AVX2 | (newer.a & bit_AVXVNNI ? MGI_HAS_AVX_VNNI : 0);
    if (!has_all(saved, ZMM_STATE) || !has_all(extended.b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        return features;
    if (extended.c & bit_AVX512VNNI) features |= MGI_HAS_AVX512_VNNI;
    if (newer.a & bit_AVX512BF16) features |= MGI_HAS_AVX512_BF16;
    return features | MGI_HAS_AVX512;
}
#else
#include "core/os.h"

unsigned mgi_cpu_features(void) { return mgi_os_has_arm_dot_product() ? MGI_HAS_NEON_DOT : 0; }
#endif
