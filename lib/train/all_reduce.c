#include "train/all_reduce.h"

#include "core/checks.h"
#include "runtime/run.h"

mgpt_status mgi_team_check(const mgpt_team *team, const mgpt_context *context) {
    MGPT_TRY(MGI_CHECK_RESERVED(team));
    MGPT_REQUIRE(team->rank < team->size && team->start_sum && team->finish_sums,
                 "a team needs a rank below its size, start_sum and finish_sums");
    if (context->options.device->runs_on_host) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "a team trains on the CPU, not on the %s device",
                     context->options.device->name);
}

static mgpt_status start_layer(const mgpt_team *team, const mgpt_run *run, const mgpt_layer *layer) {
    const mgpt_tensor gradients = slab_of_layer(&run->gradients, layer);
    if (gradients.cols == 0) return MGPT_OK;
    mgpt_view view; /* On the host, the address stays valid after the view is closed. */
    MGPT_TRY(mgpt_map(gradients, MGPT_READ_WRITE, &view));
    return close_view(view, team->start_sum(team->user, gradients.dtype, view.data, gradients.cols));
}

mgpt_status mgi_all_reduce_start_from(void *all_reduce, size_t part) {
    mgi_all_reduce *self = all_reduce;
    while (self->waiting > part)
        MGPT_TRY(start_layer(self->team, self->run, mgpt_part(self->run->model->root, --self->waiting)));
    return MGPT_OK;
}

mgpt_status mgi_all_reduce_finish(mgi_all_reduce *self, mgpt_status own, mgpt_loss_total *total) {
    const mgpt_team *team = self->team;
    struct {
        double loss, count, failures;
    } all = {total->sum, (double)total->count, own != MGPT_OK};
    mgpt_status started = mgi_all_reduce_start_from(self, 0);
    if (started == MGPT_OK) started = team->start_sum(team->user, MGPT_F64, &all, sizeof all / sizeof(double));
    MGPT_TRY(team->finish_sums(team->user));
    MGPT_TRY(started);
    MGPT_TRY(own);
    if (all.failures > 0) {
        return MGPT_FAIL(MGPT_ERROR_DEVICE, "%.0f of the team's %zu ranks failed", all.failures, team->size);
    }
    *total = (mgpt_loss_total){all.loss, (size_t)all.count};
    return MGPT_OK;
}
