/* Times greedy generation, and prints one line of JSON. generate_peer.py runs it beside llama.cpp.
 *
 *     generate MODEL PAST PROMPT LENGTH TEXTS THREADS SECONDS
 *
 * Each of TEXTS sessions starts with PAST tokens in its KV cache. A trial reads PROMPT more, and then draws LENGTH.
 * 0 threads means all the cores. */
#include "timing.h"

#include <string.h>

enum { MOST_TRIALS = 4096, MOST_TEXTS = 64 };

typedef struct workload {
    size_t past, prompt, length, texts;
    mgpt_session *sessions[MOST_TEXTS];
} workload;

/* The weights that every token reads whole: all but the tables that only give it a row. */
static size_t bytes_per_token(const mgpt_language_model_info *model) {
    size_t bytes = 0;
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(model->network).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model->network, i);
        const bool is_head =
            model->description.gpt.head == MGPT_HEAD_TIED && !strcmp(parameter.name, "embedding.table");
        if (parameter.role != MGPT_ROLE_EMBEDDING || is_head)
            bytes += mgpt_dtype_bytes(parameter.weight.dtype, parameter.weight.rows * parameter.weight.cols);
    }
    return bytes;
}

/* Every seed gives other ids, so that no trial finds its prompt in the KV cache. */
static mgpt_status add_random_ids(mgpt_session *session, size_t count, uint64_t seed) {
    const mgpt_language_model_info model = mgpt_language_model_get_info(mgpt_session_get_info(session).model);
    for (size_t i = 0; i < count; i++) {
        const int32_t id = (int32_t)mgpt_random_below(seed, i, model.vocabulary);
        MGPT_TRY(mgpt_session_add_ids(session, &id, 1));
    }
    return MGPT_OK;
}

static mgpt_status run_trial(const workload *work, uint64_t trial) {
    const mgpt_generate_options greedy = {
        .length = work->length, .sampling.temperature = MGPT_ZERO, .ignore_end = true};
    for (size_t i = 0; i < work->texts; i++) {
        MGPT_TRY(mgpt_session_rewind(work->sessions[i], work->past));
        MGPT_TRY(add_random_ids(work->sessions[i], work->prompt, 1 + trial * work->texts + i));
        MGPT_TRY(mgpt_session_begin(work->sessions[i], &greedy));
    }
    for (size_t i = 0; i < work->length; i++) MGPT_TRY(mgpt_sessions_step(work->sessions, work->texts, NULL));
    return MGPT_OK;
}

static mgpt_status time_trials(const mgpt_language_model *model, workload *work, double budget) {
    static double seconds[MOST_TRIALS];
    MGPT_REQUIRE(work->prompt && work->length && work->texts && work->texts <= MOST_TEXTS,
                 "PROMPT and LENGTH must be at least 1, and TEXTS from 1 to %d", MOST_TEXTS);
    for (size_t i = 0; i < work->texts; i++) {
        MGPT_TRY(mgpt_session_create(model, NULL, &work->sessions[i]));
        MGPT_TRY(add_random_ids(work->sessions[i], work->past, 0));
    }
    MGPT_TRY(run_trial(work, MOST_TRIALS)); /* Reads the past, and warms up. */

    const double end = mgpt_seconds() + budget;
    size_t trials = 0;
    for (; trials == 0 || (trials < MOST_TRIALS && mgpt_seconds() < end); trials++) {
        const double start = mgpt_seconds();
        MGPT_TRY(run_trial(work, trials));
        seconds[trials] = mgpt_seconds() - start;
    }
    /* The last token that is drawn never goes through the network. */
    const size_t tokens = work->texts * (work->prompt + work->length - 1);
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    printf("{\"tokens_per_second\": %.1f, \"bytes_per_token\": %zu}\n", (double)tokens / median(seconds, trials),
           bytes_per_token(&info));
    return MGPT_OK;
}

int main(int argc, char **argv) {
    if (argc != 8) {
        fputs("usage: generate MODEL PAST PROMPT LENGTH TEXTS THREADS SECONDS\n", stderr);
        return 2;
    }
    workload work = {.past = strtoul(argv[2], NULL, 10),
                     .prompt = strtoul(argv[3], NULL, 10),
                     .length = strtoul(argv[4], NULL, 10),
                     .texts = strtoul(argv[5], NULL, 10)};
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    exit_on_failure(mgpt_context_create(&(mgpt_context_options){.threads = strtoul(argv[6], NULL, 10)}, &context));
    exit_on_failure(mgpt_language_model_open(context, argv[1], NULL, &model));
    exit_on_failure(time_trials(model, &work, strtod(argv[7], NULL)));
    for (size_t i = 0; i < work.texts; i++) mgpt_session_destroy(work.sessions[i]);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
