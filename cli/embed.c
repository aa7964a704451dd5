/* minigpt embed */
#include "commands.h"
#include "lines.h"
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
    cli_lines lines;
    cli_buffer input;   /* The lines, each with a zero byte after it. */
    const char **texts; /* They point into `input`. */
    size_t count;
    float *vectors;
} embedding_job;

/* A blank line is a text too, so that each line of the output belongs to the same line of the input. */
static mgpt_status read_texts(const cli_call *call, embedding_job *job) {
    cli_lines *lines = &job->lines;
    MGPT_TRY(cli_lines_open(call->context, call->encoding, lines));
    for (;; job->count++) {
        MGPT_TRY(cli_next_line(lines));
        if (!lines->text) break;
        MGPT_TRY(cli_blame_line(lines, cli_check_text(lines->text, lines->size)));
        MGPT_TRY(cli_buffer_append(call->context, &job->input, lines->text, lines->size + 1));
    }
    job->texts = mgpt_allocate(call->context, job->count, sizeof *job->texts);
    if (!job->texts) return MGPT_ERROR_MEMORY;
    const char *text = job->input.bytes;
    for (size_t i = 0; i < job->count; i++, text += strlen(text) + 1) job->texts[i] = text;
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
    const mgpt_embedder_options embedding = {.pooling = (mgpt_pooling)cli_choice(call, "pooling", options->pooling),
                                             .max_tokens = options->context};
    MGPT_TRY(cli_open_model(call, &job->model));
    MGPT_TRY(mgpt_embedder_create(job->model, &embedding, &job->embedder));
    MGPT_TRY(read_texts(call, job));

    job->vectors =
        mgpt_allocate(call->context, job->count, mgpt_embedder_get_info(job->embedder).width * sizeof(float));
    if (!job->vectors) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgpt_embed(job->embedder, job->texts, job->count, job->vectors);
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
    mgpt_free(job.texts);
    mgpt_free(job.input.bytes);
    cli_lines_close(&job.lines);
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
