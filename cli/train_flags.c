#include "train_flags.h"

#include "job.h"
#include "model.h"
#include "sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const tokenizer_names[] = {"char", "byte", "bpe", NULL};
static const char *const optimizer_names[] = {"adam", "muon", "sgd", NULL};
static const mgpt_optimizer_type *(*const optimizer_types[])(void) = {mgpt_adam, mgpt_muon, mgpt_sgd};

#define FIELD(member) CLI_FIELD(cli_train_options, member)

const cli_flag cli_train_flags[] = {
    CLI_DATA_FLAG(cli_train_options),
    {"out", "MODEL", "the .safetensors file to write", FIELD(out), .required = true},
    {"force", NULL, "replace --out if it exists", FIELD(force)},
    {"resume", NULL, "continue the run stored in --out, with its settings", FIELD(resume)},
    {"preset", "NAME", "how long to train, from seconds to minutes (default: standard)", FIELD(preset),
     .choices = mgpt_preset_names},

    {"lines", NULL, "each line is an example, such as a name or a title", FIELD(lines), .heading = "Text"},
    CLI_FORMAT_FLAG(cli_train_options),
    {"validation", "SHARE|FILE", "the share to hold out, or a file to validate on; 0 trains on all (default: 0.1)",
     FIELD(validation), .is_input = true},
    CLI_LITERAL_FLAG(cli_train_options),
    {"tokenizer", "NAME", "a token is a character, a byte or part of a word (default: char)", FIELD(tokenizer),
     .choices = tokenizer_names},
    {"vocab", "N", "tokens that bpe learns (default: 1024)", FIELD(vocab), .maximum = MGPT_MAX_VOCABULARY},

    {"target", "COLUMN", "learn to predict this column of a table, and not to continue a text", FIELD(target),
     .heading = "Tables"},
    {"columns", "A,B", "the columns to predict from (default: the others, without identifiers and dates)",
     FIELD(columns)},
    {"task", "KIND", "what the target holds (default: guessed from its values)", FIELD(task),
     .choices = mgpt_target_kind_names},
    {"exact-spelling", NULL, "keep classes and categories apart that differ in letter case, such as Aa and aa",
     FIELD(exact_spelling)},

    {"model", "KIND", "the network (default: gpt)", FIELD(model), .choices = mgpt_network_kind_names,
     .heading = "Model"},
    {"arch", "NAME", "a GPT's architecture (default: modern)", FIELD(arch), .choices = mgpt_architecture_names},
    {"context", "N", "tokens that a prediction sees", FIELD(context)},
    {"embed", "N", "the width of a token's vector, which is a GPT's width", FIELD(embed)},
    {"hidden", "N", "the width of an MLP's hidden layer, or of a GPT's feed-forward layers", FIELD(hidden)},
    {"heads", "N", "a GPT's attention heads, which must divide its width", FIELD(heads)},
    {"blocks", "N", "a GPT's blocks", FIELD(blocks)},
    {"activation", "NAME", "the function in the hidden layers", FIELD(activation), .choices = mgpt_activation_names},
    {"dropout", "P", "the share of values dropped in training, below 1", FIELD(dropout), .may_be_zero = true},

    {"steps", "N", "updates of the weights", FIELD(steps), .heading = "Training"},
    {"batch", "N", "windows or examples in a batch", FIELD(batch)},
    {"accumulate", "N", "batches in a step (default: 1)", FIELD(accumulate)},
    {"optimizer", "NAME", "the update rule (default: muon for the modern architecture, else adam)", FIELD(optimizer),
     .choices = optimizer_names},
    {"lr", "X", "the peak learning rate", FIELD(lr)},
    {"patience", "N", "end early after this many validations in a row find no better weights", FIELD(patience)},
    {"precision", "NAME", "of the products (default: f32, but bf16 for fine-tuning on a CPU that has it)",
     FIELD(precision), .choices = mgpt_precision_names},
    {"seed", "N", "seeds the weights, the batches, dropout and the split (default: 1234)",
     CLI_SEED_FIELD(cli_train_options, seed)},

    {"from", "MODEL", "start from this model file or Hugging Face folder", FIELD(from), .is_input = true,
     .heading = "Fine-tuning"},
    {"lora", "RANK", "train only low-rank adapters, in far less memory; 8 is usual", FIELD(lora)},
    {"quantize", "TYPE", "with --lora, hold the frozen weights in 8 or 4 bits", FIELD(quantize),
     .choices = cli_quantization_names},

    {"eval-every", "N", "steps between validations; 0 validates only at the end", FIELD(eval_every),
     .may_be_zero = true, .heading = "Reports"},
    {"save-every", "N", "steps between saves; 0 saves only at the end (default: as many as take 8 TFLOP)",
     FIELD(save_every), .may_be_zero = true},
    {"plot", "FILE.svg", "draw the loss curve", FIELD(plot)},
    {"profile", NULL, "print the time by layer and by method", FIELD(profile)},
    {0},
};

uint64_t cli_interval(const cli_call *call, const char *flag, size_t steps) {
    return steps == 0 && cli_given(call, flag) ? MGPT_AT_END : steps;
}

/* A file whose name is a number can be given as ./5. */
const char *cli_validation_path(const cli_train_options *options) {
    char *end = NULL;
    if (options->validation) (void)strtod(options->validation, &end);
    return end && *end ? options->validation : NULL;
}

static mgpt_status validation_share(const cli_train_options *options, double *share) {
    if (!options->validation || cli_validation_path(options)) return MGPT_OK;
    *share = strtod(options->validation, NULL);
    MGPT_REQUIRE(*options->validation && *share >= 0 && *share < 1,
                 "--validation is '%s', but must be a share from 0 to below 1, such as 0.05, or a file",
                 options->validation);
    if (*share == 0) *share = MGPT_ZERO;
    return MGPT_OK;
}

/* Both networks get the sizes, since with --resume or --from the kind is not known yet. */
static mgpt_description describe(const cli_call *call, const cli_train_options *options) {
    const mgpt_activation activation = (mgpt_activation)cli_choice(call, "activation", options->activation);
    const double dropout = options->dropout == 0 && cli_given(call, "dropout") ? MGPT_ZERO : options->dropout;
    return (mgpt_description){
        .kind = (mgpt_network_kind)cli_choice(call, "model", options->model),
        .lines = options->lines,
        .gpt = {.architecture = (mgpt_architecture)cli_choice(call, "arch", options->arch),
                .context = options->context,
                .width = options->embed,
                .blocks = options->blocks,
                .heads = options->heads,
                .hidden = options->hidden,
                .activation = activation,
                .dropout = dropout,
                .lora = {.rank = options->lora}},
        .mlp = {.context = options->context,
                .width = options->embed,
                .hidden = options->hidden,
                .activation = activation,
                .dropout = dropout},
    };
}

mgpt_status cli_train_settings(const cli_call *call, const cli_train_options *options,
                               mgpt_training_settings *settings) {
    MGPT_REQUIRE(options->dropout < 1, "--dropout is %g, but must be below 1", options->dropout);
    MGPT_REQUIRE(!options->vocab || options->tokenizer == MGPT_TOKENIZER_BPE || options->resume,
                 "--vocab needs --tokenizer bpe");
    MGPT_REQUIRE(!options->lora || options->from || options->resume, "--lora needs --from MODEL, the model to adapt");
    MGPT_REQUIRE(!cli_given(call, "quantize") || options->lora || options->resume,
                 "--quantize needs --lora RANK, since quantized weights cannot be trained");
    const mgpt_corpus_format format = cli_format(call, options->format);
    MGPT_REQUIRE(!options->lines || !format || format == MGPT_CORPUS_LINES, "--lines contradicts --format %s; give one",
                 mgpt_corpus_format_names[options->format]);
    *settings = (mgpt_training_settings){
        .preset = (mgpt_preset)cli_choice(call, "preset", options->preset),
        .model = describe(call, options),
        .format = format,
        .tokenizer = {.kind = (mgpt_tokenizer_kind)options->tokenizer, .vocabulary = options->vocab},
        .seed = cli_given(call, "seed") || options->resume ? options->seed : CLI_DEFAULT_SEED,
        .steps = options->steps,
        .batch = options->batch,
        .accumulate = options->accumulate,
        .optimizer = {.type = cli_given(call, "optimizer") ? optimizer_types[options->optimizer]() : NULL,
                      .learning_rate = options->lr},
        .eval_every = cli_interval(call, "eval-every", options->eval_every),
        .patience = options->patience,
        .literal = options->literal,
        .precision = (mgpt_precision)cli_choice(call, "precision", options->precision),
    };
    return validation_share(options, &settings->validation_share);
}

mgpt_status cli_check_train_plan(const cli_call *call, const cli_train_options *options,
                                 const mgpt_training_plan *plan) {
    mgpt_tokenizer_info tokenizer = {.kind = (mgpt_tokenizer_kind)options->tokenizer};
    if (plan->corpus) mgpt_tokenizer_get_info(mgpt_corpus_get_info(plan->corpus).tokenizer, &tokenizer);
    MGPT_REQUIRE(!cli_given(call, "tokenizer") || (int)tokenizer.kind == options->tokenizer,
                 "--tokenizer is %s, but the model has %s; leave the flag out", tokenizer_names[options->tokenizer],
                 tokenizer.name);
    MGPT_REQUIRE(!cli_given(call, "seed") || plan->settings.seed == options->seed,
                 "--seed is %llu, but the run has %" PRIu64 "; leave the flag out", options->seed, plan->settings.seed);
    return MGPT_OK;
}

static void warn_of(const cli_call *call, const char *const *flags, const char *model) {
    for (; *flags; flags++) {
        if (cli_given(call, *flags)) fprintf(stderr, "--%s has no effect on %s.\n", *flags, model);
    }
}

void cli_warn_of_idle_flags(const cli_call *call, mgpt_network_kind kind) {
    static const char *const for_gpts[] = {"arch", "heads", "blocks", NULL};
    static const char *const for_networks[] = {"context", "embed",      "hidden",    "activation", "dropout", "steps",
                                               "batch",   "accumulate", "optimizer", "lr",         "profile", NULL};
    if (kind != MGPT_GPT) warn_of(call, for_gpts, kind == MGPT_MLP ? "an MLP" : "a bigram");
    if (kind == MGPT_BIGRAM) warn_of(call, for_networks, "a bigram");
}
