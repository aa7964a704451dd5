/* minigpt-mpi: the train command, on every process that mpirun starts. */
#include "commands.h"
#include "system.h"

#include <minigpt/mpi.h>
#include <minigpt/random.h>

#include <stdio.h>
#include <stdlib.h>

enum { MAX_CORES = 1024, EXIT_SIGNALLED = 128, PATIENCE_MILLISECONDS = 2000 };

static bool all_failed_alike;

/* mpirun may have bound this process to a core, to a socket or to nothing. It divides whichever cores it may use with
 * the other ranks that may use them too. */
static size_t share_of_cores(const mgpt_context *context) {
    int allowed[MAX_CORES], users[MAX_CORES], most_users = 1;
    MPI_Comm host = MPI_COMM_NULL;
    cli_find_allowed_cores(allowed, MAX_CORES);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(allowed, users, MAX_CORES, MPI_INT, MPI_SUM, host);
    MPI_Comm_free(&host);
    for (int core = 0; core < MAX_CORES; core++) {
        if (allowed[core] && users[core] > most_users) most_users = users[core];
    }
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.threads > (size_t)most_users ? info.threads / (size_t)most_users : 1;
}

/* A wrong call fails on every rank, and is worth telling once. But the other ranks may never come, so the wait is
 * short. */
static bool is_told_by_the_first_rank(const char *message) {
    static uint64_t hashes[2]; /* Their maxima are each other's complements only if all the ranks have one hash. */
    static MPI_Request request;
    for (; *message; message++) hashes[0] = mgpt_random(hashes[0], (unsigned char)*message);
    hashes[1] = ~hashes[0];
    int rank = 0, done = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Iallreduce(MPI_IN_PLACE, hashes, 2, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
    for (int waited = 0; !done && waited < PATIENCE_MILLISECONDS; waited++) {
        cli_sleep(0.001);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    all_failed_alike = done && hashes[0] == ~hashes[1];
    return all_failed_alike && rank > 0;
}

int main(int argc, char **argv) {
    static const cli_command *const commands[] = {&cli_train, NULL};
    int threading = 0, status = EXIT_FAILURE;
    cli_start(&argc, &argv); /* The program cannot start again once MPI has begun. */
    /* Open MPI would sum along a tree, whose root sends the gradients log2(ranks) times. This way it is under twice. */
    cli_set_default_variable("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "rabenseifner");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
    mgpt_context *context = NULL;
    mgpt_team *team = NULL;
    if (mgpt_context_create(NULL, &context) != MGPT_OK ||
        mgpt_mpi_team_create(context, MPI_COMM_WORLD, &team) != MGPT_OK) {
        fprintf(stderr, "minigpt-mpi: %s\n", mgpt_last_error());
    } else if (team->rank == 0 || cli_discard_standard_output()) { /* So that --help shows once. */
        const cli_program program = {"minigpt-mpi", commands, team, share_of_cores(context), is_told_by_the_first_rank};
        status = cli_main(&program, argc, argv);
    }

    /* The failure may be this rank's alone, with the others waiting for its next sum. */
    const bool failed = status != EXIT_SUCCESS && status < EXIT_SIGNALLED;
    if (failed && !all_failed_alike && (!team || team->size > 1)) MPI_Abort(MPI_COMM_WORLD, status);
    mgpt_mpi_team_destroy(team);
    mgpt_context_destroy(context);
    MPI_Finalize();
    return status;
}
