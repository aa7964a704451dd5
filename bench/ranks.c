/* Times a training step that MPI's ranks share, with one thread each, and how long a rank waits for the sums. */
#include "timing.h"
#include "workload.h"

#include <minigpt/mpi.h>

static const char usage[] = "usage: mpirun -n N ranks WORKLOAD STEPS [--no-thread]\n"
                            "WORKLOAD is as for step. --no-thread leaves the team without its own thread.\n";

enum { WARM_UP_STEPS = 2, MAX_STEPS = 10000 };

static mgpt_team *team;
static double waited;

static mgpt_status finish_and_time(void *user) {
    const double start = mgpt_seconds();
    const mgpt_status status = team->finish_sums(user);
    waited = mgpt_seconds() - start;
    return status;
}

static mgpt_status measure(bench *self, size_t steps) {
    static double times[MAX_STEPS], waits[MAX_STEPS];
    static mgpt_team watched;
    MGPT_TRY(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &self->context));
    MGPT_TRY(mgpt_mpi_team_create(self->context, MPI_COMM_WORLD, &team));
    watched = *team;
    watched.finish_sums = finish_and_time;
    self->team = &watched;
    MGPT_TRY(build(self));
    for (size_t i = 0; i < WARM_UP_STEPS; i++) MGPT_TRY(step(self, i));
    for (size_t i = 0; i < steps; i++) {
        const double start = mgpt_seconds();
        MGPT_TRY(step(self, i));
        times[i] = mgpt_seconds() - start;
        waits[i] = waited;
    }
    if (team->rank > 0) return MGPT_OK;
    printf("{\"workload\": \"%s\", \"ranks\": %zu, \"ms\": %.4f, \"waiting_ms\": %.4f, \"gradient_bytes\": %zu}\n",
           self->shape.name, team->size, median(times, steps) * 1e3, median(waits, steps) * 1e3,
           mgpt_model_get_info(self->model).trainable_weights * sizeof(float));
    return MGPT_OK;
}

int main(int argc, char **argv) {
    bench self = {.modern = false};
    const bool no_thread = argc == 4 && strcmp(argv[3], "--no-thread") == 0;
    const size_t steps = argc == 3 + no_thread ? strtoul(argv[2], NULL, 10) : 0;
    if (steps == 0 || steps > MAX_STEPS || !find_workload(argv[1], &self.shape)) {
        fputs(usage, stderr);
        return 2;
    }
    int threading = 0;
    setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "rabenseifner", 0); /* As minigpt-mpi does. */
    MPI_Init_thread(&argc, &argv, no_thread ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED, &threading);
    if (measure(&self, steps) != MGPT_OK) {
        fprintf(stderr, "ranks: %s\n", mgpt_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    tear_down(&self);
    mgpt_mpi_team_destroy(team);
    mgpt_context_destroy(self.context);
    MPI_Finalize();
    return 0;
}
