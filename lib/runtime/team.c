#include "runtime/team.h"

#include "runtime/run.h"

mgpt_status mgpt_team_check(const mgpt_team *team, const mgpt_context *context) {
    MGPT_REQUIRE(team->rank < team->size && team->start_sum && team->finish_sums,
                 "a team needs a rank below its size, start_sum and finish_sums");
    if (context->options.device->runs_on_host) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "a team trains on the CPU, not on the %s device",
                     context->options.device->name);
}

mgpt_status mgpt_team_start_layer(const mgpt_team *team, const mgpt_run *run, const mgpt_layer *layer) {
    const mgpt_tensor gradients = slab_of_layer(&run->gradients, layer);
    if (gradients.cols == 0) return MGPT_OK;
    mgpt_view view; /* On the host, the address stays valid after the view is closed. */
    MGPT_TRY(mgpt_map(gradients, MGPT_READ_WRITE, &view));
    return close_view(view, team->start_sum(team->user, gradients.dtype, view.data, gradients.cols));
}

mgpt_status mgpt_team_start_model(const mgpt_team *team, const mgpt_run *run) {
    const mgpt_layer *root = run->model->root;
    for (size_t i = root->part_count; i-- > 0;) MGPT_TRY(mgpt_team_start_layer(team, run, root->parts[i]));
    return MGPT_OK;
}

mgpt_status mgpt_team_finish(const mgpt_team *team, mgpt_loss_total *total) {
    double sums[] = {total->sum, (double)total->count};
    MGPT_TRY(team->start_sum(team->user, MGPT_F64, sums, 2));
    MGPT_TRY(team->finish_sums(team->user));
    *total = (mgpt_loss_total){sums[0], (size_t)sums[1]};
    return MGPT_OK;
}
