/* minigpt eval */
#include "commands.h"
#include "eval_target.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "sources.h"

#include <minigpt/conversation.h>

#include <math.h>

typedef struct eval_options {
    cli_texts data;
    int format;
    bool literal, exact;
    size_t context;
} eval_options;

static const cli_flag flags[] = {
    CLI_DATA_FLAG(eval_options),
    CLI_FORMAT_FLAG(eval_options),
    CLI_LITERAL_FLAG(eval_options),
    {"exact", NULL, "also answer each example greedily, and count the answers that are exactly right",
     CLI_FIELD(eval_options, exact)},
    {"context", "N", "tokens in a GPT's window (default: the model's context; for plain text, up to 1024)",
     CLI_FIELD(eval_options, context)},
    {0},
};

typedef struct exact_result {
    double share;
    size_t examples;
} exact_result;

static mgpt_status match_answers(const cli_call *call, const eval_options *given, const mgpt_language_model *model,
                                 const cli_sources *sources, exact_result *result) {
    mgpt_example *examples = NULL;
    const mgpt_status read =
        mgpt_examples_read(call->context, sources->items, sources->count, &examples, &result->examples);
    if (read != MGPT_OK) return MGPT_FAIL(read, "--exact needs examples with answers: %s", mgpt_last_error());
    for (size_t i = 0; i < result->examples; i++) examples[i].literal |= given->literal;
    const mgpt_conversation_options options = {.session.context = given->context};
    const mgpt_status status = mgpt_exact_match(model, examples, result->examples, &options, &result->share);
    mgpt_free(examples);
    return status;
}

/* A pipe can be read only once, so the same sources give the corpus and, with --exact, the examples to answer. */
static mgpt_status read_corpus(const cli_call *call, const eval_options *given, const mgpt_language_model *model,
                               mgpt_corpus **corpus, exact_result *exact) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    const mgpt_corpus_options options = {.format = cli_format(call, given->format),
                                         .tokenizer = info.tokenizer,
                                         .validation_share = MGPT_ZERO,
                                         .lines = info.description.lines,
                                         .literal = given->literal};
    cli_sources sources = {0};
    mgpt_status status = cli_gather_sources(call, given->data, &sources);
    if (status == MGPT_OK) {
        status = mgpt_corpus_create(call->context, sources.items, sources.count, &options, corpus);
        status = cli_explain_sources(call->context, sources.items, sources.count, status);
    }
    if (status == MGPT_OK && given->exact) {
        status = match_answers(call, given, model, &sources, exact);
        if (status != MGPT_OK) mgpt_corpus_destroy(*corpus);
    }
    cli_release_sources(&sources);
    return status;
}

/* Only a GPT takes an example as a sequence. */
static size_t count_cut(const mgpt_language_model *model, const mgpt_corpus *corpus, size_t context) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    return info.description.kind == MGPT_GPT ? mgpt_corpus_count_longer(corpus, context ? context : info.context) : 0;
}

static bool show_share(void *progress, double share) {
    cli_progress_show_share(progress, "scoring", share);
    return true;
}

static mgpt_status evaluate(const cli_call *call, const void *given, mgpt_language_model *model) {
    const eval_options *options = given;
    mgpt_corpus *corpus = NULL;
    exact_result exact = {0};
    MGPT_TRY(read_corpus(call, options, model, &corpus, &exact));
    mgpt_loss_total total = {0};
    cli_progress progress = cli_progress_begin("", 0, 0);
    const mgpt_evaluation_options scoring = {.context = options->context, .scoring = show_share, .user = &progress};
    const mgpt_status status = mgpt_language_model_evaluate(model, corpus, &scoring, &total);
    cli_progress_end(&progress);
    const size_t cut = count_cut(model, corpus, options->context);
    mgpt_corpus_destroy(corpus);
    MGPT_TRY(status);
    if (cut) fprintf(stderr, "Examples longer than the window, and so scored in parts: %s.\n", cli_grouped(cut).text);
    const double loss = mgpt_mean_loss(total);
    if (call->json) {
        return cli_print_json(json_pack("{so so sI sI so*}", "loss", cli_json_real(loss), "perplexity",
                                        cli_json_real(exp(loss)), "tokens", (json_int_t)total.count, "cut_examples",
                                        (json_int_t)cut, "exact_match",
                                        options->exact ? json_real(exact.share) : NULL));
    }
    printf("loss %.4f (perplexity %.2f) over %s tokens\n", loss, exp(loss), cli_grouped(total.count).text);
    if (options->exact) {
        printf("exact match %.4f: %s of %s answers\n", exact.share,
               cli_grouped((uint64_t)round(exact.share * (double)exact.examples)).text,
               cli_grouped(exact.examples).text);
    }
    return MGPT_OK;
}

static mgpt_status run(const cli_call *call, const void *options) {
    if (!cli_holds_predictor(call->context, call->operand)) return cli_with_model(call, options, evaluate);
    return cli_evaluate_predictor(call, ((const eval_options *)options)->data);
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Measure a model's loss on a text, or its accuracy on a table",
    .usage = "MODEL --data TEXT [FLAGS]",
    .details = "The loss is in nats per token, so it compares only models that have the same tokenizer.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON | CLI_PRECISION | CLI_QUANTIZE,
    .options_size = sizeof(eval_options),
    .run = run,
};
