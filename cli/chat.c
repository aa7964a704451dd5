/* minigpt chat */
#include "commands.h"
#include "lines.h"
#include "output.h"
#include "sources.h"
#include "system.h"
#include "writing.h"

#include <minigpt/conversation.h>

#include <string.h>

typedef struct chat_options {
    cli_writing_flags writing;
    const char *system;
    bool think;
    cli_texts data;
} chat_options;

static const cli_flag flags[] = {
    {"system", "TEXT", "the system prompt (default: the model's own, if it has one)", CLI_FIELD(chat_options, system)},
    {"think", NULL, "let a model that can reason before it answers do so", CLI_FIELD(chat_options, think)},
    {"data", "EXAMPLES", "answer each example of these files by itself", CLI_FIELD(chat_options, data),
     .is_input = true, .takes_several = true},
    {"length", "N", "the most tokens in a reply (default: 1024)", CLI_WRITING_FIELD(length)},
    {"count", "N", "how many replies to each turn, of which the last is kept (default: 1)", CLI_WRITING_FIELD(count)},
    {"prompt", "TEXT", "the only turn, in place of standard input", CLI_WRITING_FIELD(prompt)},
    CLI_WRITING_FLAGS,
    {0},
};

static mgpt_status record_reply(cli_writing *writing, const mgpt_generation *reply) {
    if (reply->ending == MGPT_ENDED_BY_LENGTH) {
        fprintf(stderr, "%s: the length cut a reply short after %s tokens; --length allows more\n",
                writing->call->program->name, cli_grouped(reply->tokens).text);
    }
    return cli_record_text(writing, reply);
}

static mgpt_status record_choice(cli_writing *writing, const mgpt_session *session, size_t best) {
    MGPT_TRY(cli_record_choice(writing, session, best));
    if (!writing->call->json) puts(writing->choices.choices[best]);
    return cli_flush_results();
}

/* ---- One conversation ---- */

static bool print_piece(void *user, size_t index, const char *piece, size_t size) {
    (void)user, (void)index;
    fwrite(piece, 1, size, stdout);
    return fflush(stdout) == 0;
}

static mgpt_status write_replies(cli_writing *writing, mgpt_conversation *conversation, const char *turn) {
    const size_t before = mgpt_conversation_get_info(conversation).count;
    mgpt_generate_options options = writing->options;
    options.prompt = turn;
    options.count = 1;
    options.on_text = writing->call->json ? NULL : print_piece;
    for (size_t i = 0; i < writing->options.count; i++) {
        mgpt_generation reply;
        options.first_index = writing->options.first_index++; /* Each reply has random numbers of its own. */
        MGPT_TRY(mgpt_conversation_rewind(conversation, before));
        MGPT_TRY(mgpt_conversation_reply(conversation, &options, &reply));
        if (!writing->call->json) putchar('\n');
        MGPT_TRY(cli_flush_results());
        MGPT_TRY(record_reply(writing, &reply));
    }
    return MGPT_OK;
}

static mgpt_status take_turn(cli_writing *writing, mgpt_conversation *conversation, const char *turn) {
    const mgpt_conversation_info before = mgpt_conversation_get_info(conversation);
    if (writing->choices.count) {
        size_t best;
        writing->choices.prompt = turn;
        MGPT_TRY(mgpt_conversation_choose(conversation, &writing->choices, &best, writing->probabilities));
        MGPT_TRY(record_choice(writing, before.session, best));
    } else {
        MGPT_TRY(write_replies(writing, conversation, turn));
    }
    const size_t dropped = mgpt_conversation_get_info(conversation).dropped_messages;
    if (dropped > before.dropped_messages) {
        fprintf(stderr, "%s: the context is full, so the model no longer sees the first %zu messages\n",
                writing->call->program->name, dropped);
    }
    return MGPT_OK;
}

/* Fails unless the line is text that the model's vocabulary can spell. */
static mgpt_status check_line(const mgpt_language_model *model, const cli_lines *lines) {
    MGPT_TRY(cli_check_text(lines->text, lines->size));
    int32_t *ids = NULL;
    size_t count = 0;
    const mgpt_status status =
        mgpt_tokenizer_encode_with(mgpt_language_model_get_info(model).tokenizer, lines->text, lines->size,
                                   &(mgpt_encode_options){.literal = true, .continues = true}, &ids, &count);
    mgpt_free(ids);
    return cli_explain_text(status);
}

static mgpt_status take_lines(cli_writing *writing, mgpt_conversation *conversation, cli_lines *lines) {
    const cli_call *call = writing->call;
    MGPT_TRY(cli_lines_open(call->context, call->encoding, lines));
    while (!lines->has_ended) {
        if (cli_is_terminal(stdin)) fputs("> ", stderr);
        MGPT_TRY(cli_next_line(lines));
        if (!lines->text || strspn(lines->text, " \t") == lines->size) continue;
        const mgpt_status checked = cli_blame_line(lines, check_line(writing->model, lines));
        /* Someone who is typing can try again, and should not lose the conversation to one stray key. */
        if (checked == MGPT_ERROR_FORMAT && cli_is_terminal(stdin)) {
            fprintf(stderr, "%s: %s\n", call->program->name, mgpt_last_error());
            continue;
        }
        MGPT_TRY(checked);
        MGPT_TRY(take_turn(writing, conversation, lines->text));
    }
    if (cli_is_terminal(stdin)) fputc('\n', stderr);
    return MGPT_OK;
}

static mgpt_status converse(cli_writing *writing, const mgpt_conversation_options *options) {
    mgpt_conversation *conversation = NULL;
    cli_lines lines = {0};
    MGPT_TRY(mgpt_conversation_create(writing->model, options, &conversation));
    const mgpt_status status = writing->options.prompt ? take_turn(writing, conversation, writing->options.prompt)
                                                       : take_lines(writing, conversation, &lines);
    cli_lines_close(&lines);
    mgpt_conversation_destroy(conversation);
    return status;
}

/* ---- Examples ---- */

static mgpt_status choose_for_each(cli_writing *writing, const mgpt_example *examples, size_t count,
                                   const mgpt_conversation_options *options) {
    mgpt_session *session = NULL;
    mgpt_status status = mgpt_session_create(writing->model, NULL, &session);
    writing->choices.whole = true;
    for (size_t i = 0, best = 0; i < count && status == MGPT_OK; i++) {
        status = mgpt_session_set_question(session, &examples[i], options);
        if (status == MGPT_OK) status = mgpt_session_choose(session, &writing->choices, &best, writing->probabilities);
        if (status == MGPT_OK) status = record_choice(writing, session, best);
    }
    mgpt_session_destroy(session);
    return status;
}

static mgpt_status reply_to_each(cli_writing *writing, const mgpt_example *examples, size_t count,
                                 const mgpt_conversation_options *options) {
    mgpt_generation *replies = NULL;
    mgpt_status status = mgpt_answer_examples(writing->model, examples, count, options, &writing->options, &replies);
    for (size_t i = 0; i < count * writing->options.count && status == MGPT_OK; i++) {
        if (!writing->call->json) puts(replies[i].text);
        status = record_reply(writing, &replies[i]);
    }
    mgpt_free(replies);
    return status;
}

static mgpt_status answer_examples(cli_writing *writing, cli_texts paths, const mgpt_conversation_options *options) {
    cli_sources sources = {0};
    mgpt_example *examples = NULL;
    size_t count = 0;
    mgpt_status status = cli_gather_sources(writing->call, paths, &sources);
    if (status == MGPT_OK) {
        status = mgpt_examples_read(writing->call->context, sources.items, sources.count, &examples, &count);
        status = cli_explain_sources(writing->call->context, sources.items, sources.count, status);
    }
    for (size_t i = 0; i < count; i++) examples[i].literal |= writing->options.literal;
    if (status == MGPT_OK) {
        status = (writing->choices.count ? choose_for_each : reply_to_each)(writing, examples, count, options);
    }
    mgpt_free(examples);
    cli_release_sources(&sources);
    return status;
}

/* ---- The command ---- */

static mgpt_status chat(cli_writing *writing, const void *given) {
    const chat_options *options = given;
    const mgpt_conversation_options conversation = {.system = options->system, .think = options->think};
    return options->data.count ? answer_examples(writing, options->data, &conversation)
                               : converse(writing, &conversation);
}

static mgpt_status run(const cli_call *call, const void *given) {
    const chat_options *options = given;
    const cli_writing_flags *writing = &options->writing;
    MGPT_REQUIRE(options->data.count == 0 || (!writing->prompt && !writing->prompt_file),
                 "--data gives the questions, so it cannot go with --prompt or --prompt-file");
    MGPT_REQUIRE(!options->think || (writing->choice.count == 0 && !writing->pattern && !writing->schema),
                 "--choice, --pattern and --schema hold for the whole reply, so they cannot go with --think");
    return cli_write(call, options, "replies", chat);
}

const cli_command cli_chat = {
    .name = "chat",
    .summary = "Talk with a chat model, or have it answer a file of examples",
    .usage = "MODEL [--system TEXT] [--data EXAMPLES] [FLAGS]",
    .details =
        "Each line of standard input that is not blank is one turn, and the conversation is kept. Each reply is\n"
        "printed as it comes, and ends with a newline.\n"
        "\n"
        "  minigpt chat SmolLM2-135M-Instruct --temp 0.3\n"
        "  minigpt chat tuned.safetensors --data new.jsonl --schema ticket.json --temp 0\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_PRECISION | CLI_ENCODING | CLI_JSON | CLI_QUANTIZE,
    .options_size = sizeof(chat_options),
    .run = run,
};
