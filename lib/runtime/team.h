/* Summing gradients and losses over the ranks of a team. Every rank sums the root's parts one by one, last first. */
#ifndef MINIGPT_RUNTIME_TEAM_H
#define MINIGPT_RUNTIME_TEAM_H

#include <minigpt/trainer.h>

mgpt_status mgpt_team_check(const mgpt_team *team, const mgpt_context *context);

/* Starts to sum the gradients of one of the root's parts, or of them all. */
mgpt_status mgpt_team_start_layer(const mgpt_team *team, const mgpt_run *run, const mgpt_layer *layer);
mgpt_status mgpt_team_start_model(const mgpt_team *team, const mgpt_run *run);

/* Sums `total`, and waits for that and for everything started. */
mgpt_status mgpt_team_finish(const mgpt_team *team, mgpt_loss_total *total);

#endif
