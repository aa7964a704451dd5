/* A trainer's team over MPI, in the library minigpt-mpi. The program starts and ends MPI itself. */
#ifndef MINIGPT_MPI_H
#define MINIGPT_MPI_H

#include <minigpt/trainer.h>

#include <mpi.h>

MGPT_BEGIN_DECLS

/** Makes a team of the processes in `communicator`, which all make this call. It works on a copy of the communicator,
 *  where MPI's errors are statuses.
 *
 *  If MPI was started with MPI_THREAD_SERIALIZED or more, a thread keeps the all-reduces moving during the backward
 *  pass, and calls MPI only while a step lasts. With less, an all-reduce moves only when the next one starts. */
MGPT_API mgpt_status mgpt_mpi_team_create(mgpt_context *context, MPI_Comm communicator, mgpt_team **team);

/** Every process calls it, before MPI_Finalize. */
MGPT_API void mgpt_mpi_team_destroy(mgpt_team *team);

MGPT_END_DECLS

#endif
