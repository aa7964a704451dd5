/* Invents names on several threads, from one model that is linked into the program: it opens no file.
 *
 *     minigpt train --data names.txt --lines --out names.safetensors
 *     minigpt export names.safetensors --format c --out names_model.c
 *     cc name_generator.c names_model.c -pthread $(pkg-config --cflags --libs minigpt) -o name_generator
 *     ./name_generator [FIRST_LETTERS] */
#include <minigpt/minigpt.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>

extern const unsigned char names_model[];
extern const size_t names_model_size;

enum { THREADS = 4, NAMES_EACH = 5 };

typedef struct worker {
    pthread_t thread;
    const mgpt_language_model *model;
    mgpt_generate_options options;
    bool succeeded;
} worker;

static void *print_names(void *user) {
    worker *self = user;
    mgpt_generation *names = NULL;
    self->succeeded = mgpt_generate(self->model, &self->options, &names) == MGPT_OK;
    if (!self->succeeded) fprintf(stderr, "name_generator: %s\n", mgpt_last_error()); /* Each thread has its own. */
    for (size_t i = 0; names && i < self->options.count; i++) printf("%s%s\n", self->options.prompt, names[i].text);
    mgpt_free(names);
    return NULL;
}

static bool run_workers(const mgpt_language_model *model, const char *first_letters) {
    worker workers[THREADS];
    size_t started = 0;
    for (; started < THREADS; started++) {
        const uint64_t seed = mgpt_random((uint64_t)time(NULL), started);
        worker *next = &workers[started];
        *next = (worker){.model = model, .options = {.prompt = first_letters, .count = NAMES_EACH, .seed = seed}};
        if (pthread_create(&next->thread, NULL, print_names, next) != 0) break;
    }
    bool succeeded = started == THREADS;
    if (!succeeded) fprintf(stderr, "name_generator: cannot start a thread\n");
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        succeeded = succeeded && workers[i].succeeded;
    }
    return succeeded;
}

int main(int argc, char **argv) {
    /* The program has its own threads, so the library needs none. */
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context);
    if (status == MGPT_OK)
        status = mgpt_language_model_load_memory(context, names_model, names_model_size, NULL, &model);
    if (status != MGPT_OK) fprintf(stderr, "name_generator: %s\n", mgpt_last_error());
    const bool succeeded = status == MGPT_OK && run_workers(model, argc > 1 ? argv[1] : "");
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return succeeded ? 0 : 1;
}
