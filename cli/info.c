/* minigpt info */
#include "commands.h"
#include "embeddings.h"
#include "model.h"
#include "output.h"

#include <minigpt/predictor.h>

#include <math.h>

typedef struct info_options {
    const char *embeddings;
    bool tensors, force;
} info_options;

static const cli_flag flags[] = {
    {"embeddings", "FILE", "write the tokens' vectors: a labelled picture to FILE.svg, or the numbers to FILE.csv",
     CLI_FIELD(info_options, embeddings)},
    {"force", NULL, "replace the file of --embeddings if it exists", CLI_FIELD(info_options, force)},
    {"tensors", NULL, "list the parameters, with their shapes and types", CLI_FIELD(info_options, tensors)},
    {0},
};

static void print_tensors(const mgpt_model *network) {
    putchar('\n');
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(network).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(network, i);
        printf("%-40s %7zu x %-6zu %s%s\n", parameter.name, parameter.weight.rows, parameter.weight.cols,
               mgpt_dtype_name(parameter.weight.dtype), parameter.frozen ? ", frozen" : "");
    }
}

static json_t *tensors_as_json(const mgpt_model *network) {
    json_t *list = json_array();
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(network).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(network, i);
        json_array_append_new(list, json_pack("{ss s[II] ss}", "name", parameter.name, "shape",
                                              (json_int_t)parameter.weight.rows, (json_int_t)parameter.weight.cols,
                                              "dtype", mgpt_dtype_name(parameter.weight.dtype)));
    }
    return list;
}

/* ---- A language model ---- */

typedef struct facts {
    mgpt_language_model_info model;
    mgpt_model_info network;
    mgpt_tokenizer_info tokenizer;
    size_t bytes; /* Of the weights. */
    bool resumable;
} facts;

static facts gather_facts(const cli_call *call, const mgpt_language_model *model) {
    facts all = {.model = mgpt_language_model_get_info(model)};
    all.network = mgpt_model_get_info(all.model.network);
    mgpt_tokenizer_get_info(all.model.tokenizer, &all.tokenizer);
    for (mgpt_parameter i = 1; i <= all.network.parameter_count; i++) {
        const mgpt_tensor weight = mgpt_model_parameter(all.model.network, i).weight;
        all.bytes += mgpt_dtype_bytes(weight.dtype, weight.rows * weight.cols);
    }
    all.resumable = cli_holds_training_state(call->context, call->operand);
    return all;
}

static void print_facts(const facts *all, const mgpt_language_model *model) {
    printf("model       %s\n", cli_describe_model(model).text);
    printf("parameters  %s, in %s\n", cli_grouped(all->network.weights).text, cli_bytes(all->bytes).text);
    printf("tokenizer   %s, vocabulary %s%s\n", all->tokenizer.name, cli_grouped(all->tokenizer.vocabulary).text,
           all->model.description.lines ? ", one example on each line" : "");
    if (all->tokenizer.chat_template) puts("chat        has a template, for `minigpt chat`");
    if (all->model.steps > 0) {
        printf("weights     of step %s", cli_grouped(all->model.steps).text);
        if (!isnan(all->model.val_loss)) printf(", validation loss %.4f", all->model.val_loss);
        putchar('\n');
    }
    if (all->resumable) puts("checkpoint  holds the state for --resume, which `export --format minigpt` drops");
}

static json_t *sizes_as_json(const mgpt_description *description) {
    const mgpt_gpt_options *gpt = &description->gpt;
    const mgpt_mlp_options *mlp = &description->mlp;
    if (description->kind == MGPT_BIGRAM) return json_object();
    if (description->kind == MGPT_MLP) {
        return json_pack("{sI sI ss}", "embed", (json_int_t)mlp->width, "hidden", (json_int_t)mlp->hidden, "activation",
                         mgpt_activation_names[mlp->activation - MGPT_IDENTITY]);
    }
    return json_pack("{ss sI sI sI sI ss sI}", "arch", mgpt_architecture_names[gpt->architecture - MGPT_MODERN],
                     "embed", (json_int_t)gpt->width, "hidden", (json_int_t)gpt->hidden, "heads",
                     (json_int_t)gpt->heads, "blocks", (json_int_t)gpt->blocks, "activation",
                     mgpt_activation_names[gpt->activation - MGPT_IDENTITY], "lora", (json_int_t)gpt->lora.rank);
}

static json_t *facts_as_json(const facts *all, bool with_tensors) {
    const mgpt_description *description = &all->model.description;
    json_t *object =
        json_pack("{ss sI sI ss sI sb sI so sb sI}", "model", mgpt_network_kind_names[description->kind - MGPT_GPT],
                  "parameters", (json_int_t)all->network.weights, "bytes", (json_int_t)all->bytes, "tokenizer",
                  all->tokenizer.name, "vocab", (json_int_t)all->tokenizer.vocabulary, "lines", description->lines,
                  "step", (json_int_t)all->model.steps, "val_loss", cli_json_real(all->model.val_loss), "resumable",
                  all->resumable, "context", (json_int_t)all->model.context);
    json_object_set_new(object, "chat_template", json_boolean(all->tokenizer.chat_template));
    json_object_update_new(object, sizes_as_json(description));
    if (with_tensors) json_object_set_new(object, "tensors", tensors_as_json(all->model.network));
    return object;
}

static mgpt_status info(const cli_call *call, const void *given, mgpt_language_model *model) {
    const info_options *options = given;
    const facts all = gather_facts(call, model);
    if (options->embeddings)
        MGPT_TRY(cli_write_embeddings(all.model.network, all.model.tokenizer, options->embeddings));
    if (call->json) return cli_print_json(facts_as_json(&all, options->tensors));
    print_facts(&all, model);
    if (options->tensors) print_tensors(all.model.network);
    return MGPT_OK;
}

/* ---- A predictor ---- */

static json_t *names_as_json(mgpt_names names) {
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++) json_array_append_new(list, json_string(names.items[i]));
    return list;
}

static void print_names(const char *heading, mgpt_names names) {
    for (size_t i = 0; i < names.count; i++) printf("%-12s%s\n", i ? "" : heading, names.items[i]);
}

static mgpt_status print_predictor(const cli_call *call, mgpt_predictor_info self, bool with_tensors) {
    const char *task = mgpt_target_kind_names[self.task - MGPT_TARGET_CLASSES];
    const size_t parameters = mgpt_model_get_info(self.network).weights;
    if (call->json) {
        return cli_print_json(json_pack("{ss ss sI so so so*}", "target", self.target, "task", task, "parameters",
                                        (json_int_t)parameters, "columns", names_as_json(self.columns), "classes",
                                        names_as_json(self.classes), "tensors",
                                        with_tensors ? tensors_as_json(self.network) : NULL));
    }
    printf("target      %s (%s)\nparameters  %s\n", self.target, task, cli_grouped(parameters).text);
    print_names("columns", self.columns);
    print_names("classes", self.classes);
    if (with_tensors) print_tensors(self.network);
    return MGPT_OK;
}

static mgpt_status describe_predictor(const cli_call *call, const info_options *options) {
    MGPT_REQUIRE(!options->embeddings, "--embeddings is for a language model, and this one was trained with --target");
    mgpt_predictor *predictor = NULL;
    MGPT_TRY(mgpt_predictor_load(call->context, call->operand, NULL, &predictor));
    const mgpt_status status = print_predictor(call, mgpt_predictor_get_info(predictor), options->tensors);
    mgpt_predictor_destroy(predictor);
    return status;
}

/* ---- The command ---- */

static mgpt_status claim_embeddings(const cli_call *call, const char *path) {
    if (cli_has_suffix(path, ".svg")) return cli_claim_picture(call, path);
    MGPT_REQUIRE(cli_has_suffix(path, ".csv"), "--embeddings takes a name that ends in .svg or .csv, not '%s'", path);
    return cli_claim_output(call, path, NULL);
}

static mgpt_status run(const cli_call *call, const void *given) {
    const info_options *options = given;
    if (cli_holds_predictor(call->context, call->operand)) return describe_predictor(call, options);
    if (options->embeddings) MGPT_TRY(claim_embeddings(call, options->embeddings));
    return cli_with_model(call, options, info);
}

const cli_command cli_info = {
    .name = "info",
    .summary = "Describe a model, and draw its embeddings",
    .usage = "MODEL [FLAGS]",
    .details = "The picture of a table more than 2 wide shows its first two principal components, for up to 300\n"
               "tokens.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_JSON,
    .options_size = sizeof(info_options),
    .run = run,
};
