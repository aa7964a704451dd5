/* How a trainer divides its work. A replica is a run that takes its share of a batch through the whole model, one
 * micro-batch at a time. Replicas share the weights, and each has its own gradients. Either each thread has a replica,
 * or there is one replica and the threads share each of its operations. */
#ifndef MINIGPT_TRAIN_REPLICAS_H
#define MINIGPT_TRAIN_REPLICAS_H

#include <minigpt/trainer.h>

typedef struct mgi_replicas {
    size_t count;
    mgpt_run_options run; /* Each one's run holds one micro-batch. */
    size_t chunk_rows;    /* The most rows that the head takes at once, or 0 if it takes the whole micro-batch. */
} mgi_replicas;

/* `options` has its defaults filled in. */
mgpt_status mgi_choose_replicas(const mgpt_model *model, const mgpt_trainer_options *options, mgi_replicas *replicas);

#endif
