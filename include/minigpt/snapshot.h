/* A copy of a model's trainable weights: for keeping the best ones while training goes on. */
#ifndef MINIGPT_SNAPSHOT_H
#define MINIGPT_SNAPSHOT_H

#include <minigpt/model.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_snapshot mgpt_snapshot;

/** Copies the weights as they are now. Make it after the trainer or optimizer. */
MGPT_API mgpt_status mgpt_snapshot_create(mgpt_model *model, mgpt_snapshot **snapshot);
MGPT_API void mgpt_snapshot_destroy(mgpt_snapshot *snapshot);

/** Copies from the model, copies to it, or exchanges the two. None allocates. */
MGPT_API mgpt_status mgpt_snapshot_take(mgpt_snapshot *snapshot);
MGPT_API mgpt_status mgpt_snapshot_restore(mgpt_snapshot *snapshot);
MGPT_API mgpt_status mgpt_snapshot_swap(mgpt_snapshot *snapshot);

/** The copy of one parameter; absent if it is frozen. */
MGPT_API mgpt_tensor mgpt_snapshot_weight(const mgpt_snapshot *snapshot, mgpt_parameter parameter);

MGPT_END_DECLS

#endif
