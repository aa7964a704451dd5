/* Summing gradients and losses over the ranks of a team. Every rank sums the root's parts one by one, last first. */
#ifndef MINIGPT_RUNTIME_TEAM_H
#define MINIGPT_RUNTIME_TEAM_H

#include <minigpt/trainer.h>

mgpt_status mgi_team_check(const mgpt_team *team, const mgpt_context *context);

/* The sums of one step or evaluation. */
typedef struct mgi_team_sums {
    const mgpt_team *team;
    size_t waiting; /* How many of the root's parts, from the first, are still to be started. */
} mgi_team_sums;

/* Starts to sum the gradients of the root's parts from `part` on, but for those that have been started. */
mgpt_status mgi_team_start_from(mgi_team_sums *sums, const mgpt_run *run, size_t part);

/* Starts what is left, sums `total`, and waits. `own` is the status of this rank's work: a rank that failed must still
 * take part, or the others would wait for ever, and then every rank fails. */
mgpt_status mgi_team_finish(mgi_team_sums *sums, const mgpt_run *run, mgpt_status own, mgpt_loss_total *total);

#endif
