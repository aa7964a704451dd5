/* Sums over MPI, as all-reduces that do not block.
 *
 * MPI moves such a request only from inside one of its calls. So while the trainer computes, a thread of ours wakes
 * now and then to test the requests. It sleeps in between, since it may share a core with the trainer. */
#include <minigpt/mpi.h>

#include "core/os.h"
#include "core/sizes.h"

enum {
    MAX_REQUESTS = 256,
    MAX_COUNT = 1 << 28,   /* The most values in one request, since MPI counts in an int. */
    WORTH_WAKING = 1 << 14 /* Fewer values are summed about as soon as a thread can wake. */
};

static const double NAP_SECONDS = 0.0005; /* About what a socket's buffers last at 10 Gbit/s. */

typedef struct mpi_team {
    mgpt_team team;
    MPI_Comm communicator;
    mgi_thread mover;
    bool has_mover;
    mgi_condition wake;
    mgi_mutex lock; /* Guards what follows, and every call to MPI. */
    MPI_Request requests[MAX_REQUESTS];
    int request_count;
    int failure; /* MPI's code. Once a sum has failed the ranks are out of step, so it stays. */
    bool closing;
} mpi_team;

static mgpt_status check(int code, const char *doing) {
    if (code == MPI_SUCCESS) return MGPT_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return MGPT_FAIL(MGPT_ERROR_DEVICE, "MPI failed to %s: %s", doing, text);
}

static void move_requests(mpi_team *self, bool to_the_end) {
    int done = 1;
    if (self->failure == MPI_SUCCESS) {
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): start_sum started them. */
        self->failure = to_the_end ? MPI_Waitall(self->request_count, self->requests, MPI_STATUSES_IGNORE)
                                   : MPI_Testall(self->request_count, self->requests, &done, MPI_STATUSES_IGNORE);
    }
    if (done) self->request_count = 0;
}

static void keep_moving(void *user) {
    mpi_team *self = user;
    mgi_mutex_lock(&self->lock);
    while (!self->closing) {
        if (self->request_count == 0) {
            mgi_condition_wait(&self->wake, &self->lock);
            continue;
        }
        mgi_mutex_unlock(&self->lock);
        mgi_sleep(NAP_SECONDS);
        mgi_mutex_lock(&self->lock);
        if (self->request_count > 0) move_requests(self, false);
    }
    mgi_mutex_unlock(&self->lock);
}

static mgpt_status unlock(mpi_team *self) {
    const mgpt_status status = check(self->failure, "sum over the ranks");
    mgi_mutex_unlock(&self->lock);
    return status;
}

static mgpt_status start_sum(void *user, mgpt_dtype dtype, void *values, size_t count) {
    MGPT_REQUIRE(dtype == MGPT_F32 || dtype == MGPT_F64, "a team sums float32 or float64, not %s",
                 mgpt_dtype_name(dtype));
    mpi_team *self = user;
    mgi_mutex_lock(&self->lock);
    for (size_t first = 0; first < count && self->failure == MPI_SUCCESS; first += MAX_COUNT) {
        MPI_Request request = MPI_REQUEST_NULL;
        self->failure = MPI_Iallreduce(
            MPI_IN_PLACE, (char *)values + mgpt_dtype_bytes(dtype, first), (int)size_min(count - first, MAX_COUNT),
            dtype == MGPT_F32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, self->communicator, &request);
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): finish_sums waits for it. */
        self->requests[self->request_count++] = request;
        move_requests(self, self->request_count == MAX_REQUESTS);
    }
    if (count >= WORTH_WAKING) mgi_condition_wake_one(&self->wake);
    return unlock(self);
}

static mgpt_status finish_sums(void *user) {
    mpi_team *self = user;
    mgi_mutex_lock(&self->lock);
    move_requests(self, true);
    return unlock(self);
}

static mgpt_status join(mpi_team *self) {
    int rank = 0, size = 0, threading = 0;
    MGPT_TRY(check(MPI_Comm_set_errhandler(self->communicator, MPI_ERRORS_RETURN), "take over its errors"));
    MGPT_TRY(check(MPI_Comm_rank(self->communicator, &rank), "tell the rank"));
    MGPT_TRY(check(MPI_Comm_size(self->communicator, &size), "count the ranks"));
    MGPT_TRY(check(MPI_Query_thread(&threading), "tell its thread level"));
    self->team = (mgpt_team){
        .rank = (size_t)rank, .size = (size_t)size, .start_sum = start_sum, .finish_sums = finish_sums, .user = self};
    if (size == 1 || threading < MPI_THREAD_SERIALIZED) return MGPT_OK;
    self->has_mover = mgi_thread_start(&self->mover, keep_moving, self);
    return self->has_mover ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "cannot start a thread for MPI");
}

mgpt_status mgpt_mpi_team_create(mgpt_context *context, MPI_Comm communicator, mgpt_team **team) {
    MGPT_REQUIRE(context && team && communicator != MPI_COMM_NULL, "context, communicator or team is NULL");
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    MGPT_REQUIRE(started && !ended, "a team is made between MPI_Init_thread and MPI_Finalize");

    MPI_Comm own = MPI_COMM_NULL; /* First, so that a rank that fails below leaves no other waiting here. */
    MGPT_TRY(check(MPI_Comm_dup(communicator, &own), "copy the communicator"));
    mpi_team *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) {
        MPI_Comm_free(&own);
        return MGPT_ERROR_MEMORY;
    }
    *self = (mpi_team){.team.user = self, .communicator = own};
    mgi_condition_init(&self->wake);
    mgi_mutex_init(&self->lock);
    const mgpt_status status = join(self);
    if (status == MGPT_OK) *team = &self->team;
    if (status != MGPT_OK) mgpt_mpi_team_destroy(&self->team);
    return status;
}

void mgpt_mpi_team_destroy(mgpt_team *team) {
    if (!team) return;
    mpi_team *self = team->user;
    mgi_mutex_lock(&self->lock);
    self->closing = true;
    mgi_condition_wake_one(&self->wake);
    mgi_mutex_unlock(&self->lock);
    if (self->has_mover) mgi_thread_join(&self->mover);
    mgi_condition_destroy(&self->wake);
    mgi_mutex_destroy(&self->lock);
    MPI_Comm_free(&self->communicator);
    mgpt_free(self);
}
