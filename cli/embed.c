/* minigpt embed */
#include "commands.h"
#include "input.h"
#include "model.h"
#include "output.h"

#include <minigpt/embedder.h>

#include <inttypes.h>
#include <string.h>

typedef struct embed_options {
    int pooling;
    size_t context;
} embed_options;

#define FIELD(member) CLI_FIELD(embed_options, member)

static const cli_flag flags[] = {
    {"pooling", "KIND", "the hidden states that make a vector (default: the model's, or else mean)", FIELD(pooling),
     .choices = mgpt_pooling_names},
    {"context", "N", "tokens at which a text is cut (default: the model's)", FIELD(context)},
    {0},
};

typedef struct embedding_job {
    mgpt_language_model *model;
    mgpt_embedder *embedder;
    char *input;
    const char **lines; /* They point into `input`. */
    size_t count;
    float *vectors;
} embedding_job;

/* A blank line is a text too, so that each line of the output belongs to the same line of the input. */
static mgpt_status read_lines(const cli_call *call, embedding_job *job) {
    size_t size = 0;
    MGPT_TRY(cli_read_all(call->context, "-", call->encoding, &job->input, &size));
    if (mgpt_utf8_check(job->input, size, 0) != MGPT_OK || strlen(job->input) != size)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "standard input is not UTF-8 text; name its encoding with --encoding, "
                                            "such as latin1, windows-1251 or utf-16");
    size_t most = 1;
    for (size_t i = 0; i < size; i++) most += job->input[i] == '\n' || job->input[i] == '\r';
    job->lines = mgpt_allocate(call->context, most, sizeof *job->lines);
    if (!job->lines) return MGPT_ERROR_MEMORY;
    for (char *line = job->input + mgpt_utf8_bom_size(job->input, size); *line;) {
        char *end = line + strcspn(line, "\r\n");
        job->lines[job->count++] = line;
        line = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
    }
    return MGPT_OK;
}

static void print_vectors(const embedding_job *job, mgpt_embedder_info info, bool json) {
    if (json) printf("{\"width\": %zu, \"cut_texts\": %" PRIu64 ", \"vectors\": [", info.width, info.cut_texts);
    for (size_t row = 0; row < job->count; row++) {
        if (json) fputs(row ? ", [" : "[", stdout);
        for (size_t i = 0; i < info.width; i++) printf("%s%.7g", i ? "," : "", job->vectors[row * info.width + i]);
        putchar(json ? ']' : '\n');
    }
    if (json) puts("]}");
}

static mgpt_status embed(const cli_call *call, const embed_options *options, embedding_job *job) {
    mgpt_embedder_options embedding = {.max_tokens = options->context};
    if (cli_given(call, "pooling")) embedding.pooling = (mgpt_pooling)(MGPT_POOL_LAST + options->pooling);
    MGPT_TRY(cli_open_model(call, &job->model));
    MGPT_TRY(mgpt_embedder_create(job->model, &embedding, &job->embedder));
    MGPT_TRY(read_lines(call, job));

    job->vectors =
        mgpt_allocate(call->context, job->count, mgpt_embedder_get_info(job->embedder).width * sizeof(float));
    if (!job->vectors) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgpt_embed(job->embedder, job->lines, job->count, job->vectors);
    /* The call's arguments are right, so whatever is refused now is a fault of the input. */
    MGPT_TRY(status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status);
    const mgpt_embedder_info info = mgpt_embedder_get_info(job->embedder);
    if (info.cut_texts)
        fprintf(stderr, "Cut to %zu tokens: %" PRIu64 " of %zu texts.\n", info.max_tokens, info.cut_texts, job->count);
    print_vectors(job, info, call->json);
    return MGPT_OK;
}

static mgpt_status run(const cli_call *call, const void *options) {
    embedding_job job = {0};
    const mgpt_status status = embed(call, options, &job);
    mgpt_free(job.vectors);
    mgpt_free(job.lines);
    mgpt_free(job.input);
    mgpt_embedder_destroy(job.embedder);
    mgpt_language_model_destroy(job.model);
    return status;
}

const cli_command cli_embed = {
    .name = "embed",
    .summary = "Print a vector for each line of standard input",
    .usage = "MODEL [FLAGS] < TEXTS",
    .details = "Each vector has a length of 1, and is one line of numbers with commas between them. Texts of similar\n"
               "meaning get vectors with a large dot product.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_PRECISION | CLI_QUANTIZE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(embed_options),
    .run = run,
};
