/* Times what sessions add to the network's own work, on a chat model, and prints one line of JSON.
 *
 *     session MODEL THREADS        0 threads means all the cores
 *
 * one_text, sixteen_texts    tokens a second, sampled at a temperature of 1
 * sampling_share             of the time of sixteen texts, the share that is not the network's
 * second_turn, tenth_turn    milliseconds for a turn of the same length, early and late in one conversation
 * constraint_cost            time that drawing under a JSON Schema adds, as a share of the time without it */
#include "timing.h"

#include <string.h>

enum { TEXTS = 16, LENGTH = 32, TURNS = 10, ANSWERS = 8 };

static const char schema[] =
    "{\"required\": [\"name\", \"age\", \"city\", \"hobbies\"], \"properties\": {\"name\": {\"maxLength\": 40}, "
    "\"age\": {\"type\": \"integer\", \"minimum\": 0, \"maximum\": 120}, \"city\": {\"type\": \"string\"}, "
    "\"hobbies\": {\"items\": {\"maxLength\": 30}, \"maxItems\": 4}}}";

typedef struct step_times {
    double network, drawing;
    size_t tokens;
} step_times;

/* A step that finds its logits ready only draws, so predicting first separates the two. */
static void finish_texts(mgpt_session *const *sessions, size_t count, step_times *times) {
    while (mgpt_session_is_writing(sessions[0])) {
        const double start = mgpt_seconds();
        exit_on_failure(mgpt_sessions_predict(sessions, count));
        const double predicted = mgpt_seconds();
        exit_on_failure(mgpt_sessions_step(sessions, count, NULL));
        times->network += predicted - start;
        times->drawing += mgpt_seconds() - predicted;
        times->tokens += count;
    }
}

static step_times time_texts(const mgpt_language_model *model, size_t count) {
    mgpt_session *sessions[TEXTS];
    for (size_t i = 0; i < count; i++) {
        exit_on_failure(mgpt_session_create(model, NULL, &sessions[i]));
        const mgpt_generate_options options = {
            .prompt = "Once", .length = LENGTH, .ignore_end = true, .first_index = i};
        exit_on_failure(mgpt_session_begin(sessions[i], &options));
    }
    step_times times = {0};
    exit_on_failure(mgpt_sessions_step(sessions, count, NULL)); /* The first step allocates. */
    finish_texts(sessions, count, &times);
    for (size_t i = 0; i < count; i++) mgpt_session_destroy(sessions[i]);
    return times;
}

static void time_turns(mgpt_conversation *conversation, double *seconds) {
    const mgpt_generate_options options = {.prompt = "Tell me one more fact about the sea, in a long sentence.",
                                           .length = 8,
                                           .ignore_end = true,
                                           .sampling.temperature = MGPT_ZERO};
    for (size_t turn = 0; turn < TURNS; turn++) {
        const double start = mgpt_seconds();
        exit_on_failure(mgpt_conversation_reply(conversation, &options, NULL));
        seconds[turn] = mgpt_seconds() - start;
    }
}

/* The prompt's prefill is left out, which would only make a constraint look cheaper. */
static step_times time_answers(mgpt_conversation *conversation, const mgpt_constraint *constraint) {
    mgpt_session *session = mgpt_conversation_get_info(conversation).session;
    step_times times = {0};
    for (uint64_t seed = 0; seed < ANSWERS; seed++) {
        const mgpt_generate_options options = {.prompt = "Invent a person, as JSON.",
                                               .length = constraint ? 200 : 8,
                                               .seed = seed,
                                               .constraint = constraint};
        exit_on_failure(mgpt_conversation_rewind(conversation, 0));
        exit_on_failure(mgpt_conversation_begin(conversation, &options));
        exit_on_failure(mgpt_session_prefill(session, SIZE_MAX, NULL));
        finish_texts(&session, 1, &times);
    }
    return times;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: session MODEL THREADS\n", stderr);
        return 2;
    }
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_conversation *conversation = NULL;
    mgpt_constraint *constraint = NULL;
    exit_on_failure(mgpt_context_create(&(mgpt_context_options){.threads = strtoul(argv[2], NULL, 10)}, &context));
    exit_on_failure(mgpt_language_model_open(context, argv[1], NULL, &model));
    exit_on_failure(mgpt_conversation_create(model, NULL, &conversation));
    exit_on_failure(mgpt_constraint_from_schema(context, schema, strlen(schema), &constraint));

    const step_times one = time_texts(model, 1), many = time_texts(model, TEXTS);
    double turns[TURNS];
    time_turns(conversation, turns);
    const step_times plain = time_answers(conversation, NULL), held = time_answers(conversation, constraint);
    const double plain_drawing = plain.drawing / (double)plain.tokens * (double)held.tokens;
    printf("{\"one_text\": %.1f, \"sixteen_texts\": %.1f, \"sampling_share\": %.4f, \"second_turn\": %.1f, "
           "\"tenth_turn\": %.1f, \"constraint_cost\": %.4f}\n",
           (double)one.tokens / (one.network + one.drawing), (double)many.tokens / (many.network + many.drawing),
           many.drawing / (many.network + many.drawing), 1e3 * turns[1], 1e3 * turns[TURNS - 1],
           (held.drawing - plain_drawing) / (held.network + plain_drawing));
    mgpt_conversation_destroy(conversation);
    mgpt_constraint_destroy(constraint);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
