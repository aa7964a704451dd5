/* The all-reduce of gradients and losses over the ranks of a team. Every rank sums the root's parts one by one, from
 * the last to the first, however its own threads shared the work. */
#ifndef MINIGPT_TRAIN_ALL_REDUCE_H
#define MINIGPT_TRAIN_ALL_REDUCE_H

#include <minigpt/trainer.h>

mgpt_status mgi_team_check(const mgpt_team *team, const mgpt_context *context);

/* The all-reduce of one step or evaluation. */
typedef struct mgi_all_reduce {
    const mgpt_team *team;
    const mgpt_run *run; /* Holds this rank's gradients. */
    size_t waiting;      /* How many of the root's parts, from the first, are still to be started. */
} mgi_all_reduce;

/* Starts to sum the gradients of the root's parts from `part` on, but for those that have been started. `all_reduce`
 * is untyped so that this can be the hook of a backward pass. */
mgpt_status mgi_all_reduce_start_from(void *all_reduce, size_t part);

/* Starts what is left, sums `total`, and waits. `own` is the status of this rank's work: a rank that failed must still
 * take part, or the others would wait for ever, and then every rank fails. */
mgpt_status mgi_all_reduce_finish(mgi_all_reduce *self, mgpt_status own, mgpt_loss_total *total);

#endif
