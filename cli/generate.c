/* minigpt generate */
#include "commands.h"
#include "model.h"
#include "output.h"

#include <minigpt/generate.h>

#include <time.h>
#include <unistd.h>

typedef struct generate_options {
    const char *prompt;
    size_t length, topk, count;
    double temp, topp, repeat_penalty;
    cli_texts stop;
    unsigned long long seed;
} generate_options;

#define FIELD(member) CLI_FIELD(generate_options, member)

static const cli_flag flags[] = {
    {"prompt", "TEXT", "the text to continue", FIELD(prompt)},
    {"length", "N", "the most tokens to add (default: 200)", FIELD(length)},
    {"count", "N", "how many texts (default: 1)", FIELD(count)},
    {"stop", "TEXT", "end before this text; repeat the flag for more", FIELD(stop)},
    {"temp", "X", "lower is tamer, and 0 always takes the likeliest token (default: 1)", FIELD(temp),
     .may_be_zero = true, .heading = "Sampling"},
    {"topk", "K", "draw from the K likeliest tokens (default, or 0: all)", FIELD(topk), .may_be_zero = true},
    {"topp", "P", "draw from the likeliest tokens that hold this share of the probability (default: 1)", FIELD(topp),
     .maximum = 1},
    {"repeat-penalty", "X", "above 1, makes recent tokens less likely (default: 1)", FIELD(repeat_penalty)},
    {"seed", "N", "gives the same text again (default: a new one each time)", FIELD(seed)},
    {0},
};

/* Below 2^53, so that it survives being read from JSON. */
static uint64_t fresh_seed(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return (nanoseconds ^ (uint64_t)getpid() << 31) % (UINT64_C(1) << 53);
}

/* The prompt waits for the first piece, so that one which is refused is not printed. */
static bool print_piece(void *user, size_t index, const char *piece, size_t size) {
    (void)index;
    const char **unprinted = user;
    fputs(*unprinted, stdout);
    *unprinted = "";
    fwrite(piece, 1, size, stdout);
    return fflush(stdout) == 0;
}

static void print_texts(const mgpt_generate_options *request, const mgpt_generation *texts, bool lines) {
    for (size_t i = 0; i < request->count; i++) {
        if (i > 0 && !lines) puts("---");
        fputs(request->prompt, stdout);
        fwrite(texts[i].text, 1, texts[i].size, stdout);
        putchar('\n');
    }
}

static mgpt_status print_json(const mgpt_generate_options *request, const mgpt_generation *texts, double seconds) {
    json_t *list = json_array();
    json_int_t tokens = 0;
    for (size_t i = 0; i < request->count; i++) {
        json_array_append_new(list, json_stringn(texts[i].text, texts[i].size));
        tokens += (json_int_t)texts[i].tokens;
    }
    json_t *seed = request->seed <= INT64_MAX ? json_integer((json_int_t)request->seed) : json_null();
    return cli_print_json(
        json_pack("{so sI so sf}", "texts", list, "tokens", tokens, "seed", seed, "seconds", seconds));
}

static mgpt_status generate(const cli_call *call, const void *given, mgpt_language_model *model) {
    const generate_options *options = given;
    const char *unprinted = options->prompt ? options->prompt : "";
    const bool streams = options->count <= 1 && !call->json;
    const mgpt_generate_options request = {
        .prompt = unprinted,
        .length = options->length,
        .count = options->count ? options->count : 1,
        .seed = cli_given(call, "seed") ? options->seed : fresh_seed(),
        .sampling = {.repeat_penalty = options->repeat_penalty,
                     .temperature = options->temp == 0 && cli_given(call, "temp") ? MGPT_ZERO : options->temp,
                     .top_k = options->topk,
                     .top_p = options->topp},
        .stops = options->stop.items,
        .stop_count = options->stop.count,
        .on_text = streams ? print_piece : NULL,
        .user = &unprinted,
    };
    mgpt_generation *texts = NULL;
    const double started = mgpt_seconds();
    MGPT_TRY(mgpt_generate(model, &request, &texts));
    mgpt_status status = MGPT_OK;
    if (call->json) {
        status = print_json(&request, texts, mgpt_seconds() - started);
    } else if (streams) {
        puts(unprinted);
    } else {
        print_texts(&request, texts, mgpt_language_model_get_info(model).description.lines);
    }
    mgpt_free(texts);
    return status;
}

static mgpt_status run(const cli_call *call, const void *options) { return cli_with_model(call, options, generate); }

const cli_command cli_generate = {
    .name = "generate",
    .summary = "Write text with a model",
    .usage = "MODEL [--prompt TEXT] [FLAGS]",
    .details = "It prints the prompt, its continuation and a newline. A model trained with --lines gives one line\n"
               "for each text; other texts have a line of --- between them.\n"
               "\n"
               "  minigpt generate book.safetensors --prompt 'It was' --temp 0.8\n"
               "  minigpt generate names.safetensors --count 20\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_JSON,
    .options_size = sizeof(generate_options),
    .run = run,
};
