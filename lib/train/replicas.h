/* How a trainer divides its work. A lane is a run that takes its share of a batch through the whole model, a piece at a
 * time. Either each thread has a lane, or there is one lane and the threads share each of its operations. */
#ifndef MINIGPT_TRAIN_REPLICAS_H
#define MINIGPT_TRAIN_REPLICAS_H

#include <minigpt/trainer.h>

typedef struct mgi_lanes {
    size_t count;
    mgpt_run_options run;
} mgi_lanes;

/* `options` has its defaults filled in. */
mgi_lanes mgi_choose_lanes(const mgpt_model *model, const mgpt_trainer_options *options);

#endif
