/* A host loads the shared library, uses its threads, unloads it, and goes on: test_unload LIBRARY */
#include <minigpt/context.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 100 };

static mgpt_status count_call(void *calls, size_t index) {
    (void)index;
    ++*(atomic_int *)calls;
    return MGPT_OK;
}

static bool use_once(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) return false;
    mgpt_status (*create)(const mgpt_context_options *, mgpt_context **) = NULL;
    mgpt_status (*parallel)(mgpt_context *, size_t, mgpt_task, void *) = NULL;
    void (*destroy)(mgpt_context *) = NULL;
    *(void **)&create = dlsym(library, "mgpt_context_create");
    *(void **)&parallel = dlsym(library, "mgpt_parallel");
    *(void **)&destroy = dlsym(library, "mgpt_context_destroy");

    mgpt_context *context = NULL;
    atomic_int calls = 0;
    if (create(&(mgpt_context_options){.threads = 3}, &context) == MGPT_OK)
        parallel(context, TASKS, count_call, &calls);
    destroy(context);
    return dlclose(library) == 0 && calls == TASKS;
}

/* A fork handler left behind would now point at nothing. */
static bool can_fork(void) {
    const pid_t child = fork();
    if (child == 0) _exit(EXIT_SUCCESS);
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv) {
    for (int round = 1; round <= 3; round++) {
        if (argc == 2 && use_once(argv[1]) && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) && can_fork()) continue;
        const char *reason = dlerror();
        fprintf(stderr, "round %d failed: %s\n", round, reason ? reason : "the library misbehaved or stayed loaded");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
