/* The sampler's two passes over the whole vocabulary, for one block of logits at a time. They are most of its work, so
 * they are compiled for each instruction set. */
#ifndef MINIGPT_GENERATE_LOGIT_BLOCKS_H
#define MINIGPT_GENERATE_LOGIT_BLOCKS_H

enum { MGI_LOGIT_BLOCK = 64 };

typedef struct mgi_logit_kernels {
    /* The highest logit of the block, or a positive NaN if any is a NaN. */
    float (*highest)(const float *logits);
    /* weights = exp((logits − highest)·scale), and gives their sum. */
    float (*weigh)(const float *logits, float highest, float scale, float *weights);
} mgi_logit_kernels;

extern const mgi_logit_kernels mgi_logit_kernels_baseline, mgi_logit_kernels_avx2;

#endif
