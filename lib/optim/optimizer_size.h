/* The memory that an optimizer will take, for a trainer that adds it up beforehand. */
#ifndef MINIGPT_OPTIM_OPTIMIZER_SIZE_H
#define MINIGPT_OPTIM_OPTIMIZER_SIZE_H

#include <minigpt/optimizer.h>

/* The bytes of moments, and of copies of weights, that mgpt_optimizer_create would allocate. */
mgpt_status mgi_optimizer_size(const mgpt_model *model, const mgpt_optimizer_options *options, size_t *bytes);

#endif
