/* What this CPU can do, and its operating system allows, feature by feature. */
#ifndef MINIGPT_DEVICES_CPU_FEATURES_H
#define MINIGPT_DEVICES_CPU_FEATURES_H

enum {
    MGI_HAS_AVX2 = 1, /* With FMA and F16C. */
    MGI_HAS_AVX_VNNI = 2,
    MGI_HAS_AVX512 = 4, /* Its parts F, BW, DQ and VL. */
    MGI_HAS_AVX512_VNNI = 8,
    MGI_HAS_AVX512_BF16 = 16,
    MGI_HAS_NEON_DOT = 32
};

unsigned mgi_cpu_features(void);

#endif
