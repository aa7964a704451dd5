/* minigpt generate */
#include "commands.h"
#include "writing.h"

#include <minigpt/examples.h>

#include <stdio.h>

static const cli_flag flags[] = {
    {"prompt", "TEXT", "the text to continue", CLI_WRITING_FIELD(prompt)},
    {"length", "N", "the most tokens to add (default: 200)", CLI_WRITING_FIELD(length)},
    {"count", "N", "how many texts (default: 1)", CLI_WRITING_FIELD(count)},
    CLI_WRITING_FLAGS,
    {0},
};

/* A chat model often answers a bare question with nothing, since it expects its turns to be marked. */
static void point_to_chat(const cli_writing *writing) {
    const mgpt_language_model_info model = mgpt_language_model_get_info(writing->model);
    const mgpt_generate_options *options = &writing->options;
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model.tokenizer, &tokenizer);
    const mgpt_example pair = {MGPT_EXAMPLE_PAIR, &(mgpt_message){"user", options->prompt}, 1,
                               .literal = options->literal};
    if (!tokenizer.chat_template || !mgpt_example_is_chat(&pair, model.tokenizer)) return;
    fprintf(stderr,
            "%s: this is a chat model, and generate only continues a text; to ask it something, use `%s chat`\n",
            writing->call->program->name, writing->call->program->name);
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

static void print_texts(const cli_writing *writing, const mgpt_generation *texts) {
    const bool lines = mgpt_language_model_get_info(writing->model).description.lines;
    for (size_t i = 0; i < writing->options.count; i++) {
        if (i > 0 && !lines) puts("---");
        fputs(writing->options.prompt, stdout);
        fwrite(texts[i].text, 1, texts[i].size, stdout);
        putchar('\n');
    }
}

static mgpt_status write_texts(cli_writing *writing) {
    const char *unprinted = writing->options.prompt;
    const bool streams = writing->options.count == 1 && !writing->call->json;
    mgpt_generate_options options = writing->options;
    options.on_text = streams ? print_piece : NULL;
    options.user = &unprinted;
    mgpt_generation *texts = NULL;
    MGPT_TRY(mgpt_generate(writing->model, &options, &texts));
    if (streams) puts(unprinted);
    if (!streams && !writing->call->json) print_texts(writing, texts);
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < options.count && status == MGPT_OK; i++) status = cli_record_text(writing, &texts[i]);
    mgpt_free(texts);
    return status;
}

static mgpt_status choose(cli_writing *writing) {
    mgpt_choice_options *options = &writing->choices;
    options->prompt = writing->options.prompt;
    mgpt_session *session = NULL;
    size_t best = 0;
    MGPT_TRY(mgpt_session_create(writing->model, NULL, &session));
    mgpt_status status = mgpt_session_choose(session, options, &best, writing->probabilities);
    if (status == MGPT_OK) status = cli_record_choice(writing, session, best);
    if (status == MGPT_OK && !writing->call->json) printf("%s%s\n", options->prompt, options->choices[best]);
    mgpt_session_destroy(session);
    return status;
}

static mgpt_status generate(cli_writing *writing, const void *options) {
    (void)options;
    if (!writing->options.prompt) writing->options.prompt = "";
    point_to_chat(writing);
    return writing->choices.count ? choose(writing) : write_texts(writing);
}

static mgpt_status run(const cli_call *call, const void *options) {
    return cli_write(call, options, "texts", generate);
}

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
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_PRECISION | CLI_ENCODING | CLI_JSON | CLI_QUANTIZE,
    .options_size = sizeof(cli_writing_flags),
    .run = run,
};
