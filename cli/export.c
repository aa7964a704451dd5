/* minigpt export */
#include "commands.h"
#include "model.h"
#include "output.h"

#include <minigpt/exchange.h>

#include <ctype.h>
#include <string.h>

enum { FORMAT_MINIGPT, FORMAT_HF, FORMAT_GGUF, FORMAT_C };

static const char *const format_names[] = {"minigpt", "hf", "gguf", "c", NULL};
static const char *const quantization_names[] = {"q8", NULL};

typedef struct export_options {
    int format, quantize;
    const char *out, *name;
    bool force;
} export_options;

#define FIELD(member) CLI_FIELD(export_options, member)

static const cli_flag flags[] = {
    {"format", "NAME",
     "a model file without its training state, a Hugging Face folder, a file for llama.cpp, or C source", FIELD(format),
     .choices = format_names, .required = true},
    {"out", "PATH", "the file or folder to write", FIELD(out), .required = true},
    {"force", NULL, "replace a model that is already at --out", FIELD(force)},
    {"quantize", "TYPE", "store matrices in 8 bits, in about a quarter of the space; not for hf", FIELD(quantize),
     .choices = quantization_names},
    {"name", "NAME", "of the C array (default: that of --out, without its ending)", FIELD(name)},
    {0},
};

/* "src/2nd-try.c" gives "model_2nd_try". */
static void name_array(const char *path, char name[MGPT_NAME_SIZE]) {
    const char *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    snprintf(name, MGPT_NAME_SIZE, "%s%.*s", isalpha((unsigned char)base[0]) ? "" : "model_", (int)strcspn(base, "."),
             base);
    for (; *name; name++) {
        if (!isalnum((unsigned char)*name)) *name = '_';
    }
}

static mgpt_status check_output(const cli_call *call, const export_options *options) {
    if (options->format != FORMAT_HF) {
        return cli_check_output(call->context, options->out, options->force, "--force replaces it");
    }
    char config[FILENAME_MAX];
    snprintf(config, sizeof config, "%s/config.json", options->out);
    if (options->force || mgpt_path_get_kind(config) == MGPT_PATH_MISSING) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_IO, "%s already holds a model; --force replaces it", options->out);
}

static void warn_of_odd_rows(const mgpt_language_model *model) {
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    const mgpt_model_info info = mgpt_model_get_info(network);
    size_t odd = 0;
    for (mgpt_parameter p = 1; p <= info.parameter_count; p++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, p).weight;
        if (weight.cols % MGPT_Q8_BLOCK != 0) odd += weight.rows * weight.cols;
    }
    if (odd <= info.weights / 10) return;
    fprintf(stderr,
            "q8 takes only rows of a multiple of %d numbers, so %.0f%% of this model's weights stay as they are.\n",
            MGPT_Q8_BLOCK, 100 * (double)odd / (double)info.weights);
}

static mgpt_status write_model(const cli_call *call, const void *given, mgpt_language_model *model) {
    const export_options *options = given;
    const bool quantize = cli_given(call, "quantize");
    if (quantize) warn_of_odd_rows(model);
    if (options->format == FORMAT_HF) return mgpt_export_hugging_face(model, options->out, NULL);
    if (options->format == FORMAT_GGUF) {
        return mgpt_export_gguf(model, options->out, &(mgpt_export_options){.quantize = quantize});
    }
    char name[MGPT_NAME_SIZE];
    name_array(options->out, name);
    mgpt_save_options saving = {.quantize = quantize};
    if (options->format == FORMAT_C) saving.c_array = options->name ? options->name : name;
    MGPT_TRY(mgpt_language_model_merge_lora(model));
    MGPT_TRY(mgpt_language_model_save(model, options->out, &saving));
    if (saving.c_array) {
        fprintf(stderr, "Declare it with:\n  extern const unsigned char %s[];\n  extern const size_t %s_size;\n",
                saving.c_array, saving.c_array);
    }
    return MGPT_OK;
}

static mgpt_status run(const cli_call *call, const void *given) {
    const export_options *options = given;
    MGPT_REQUIRE(options->format != FORMAT_HF || !cli_given(call, "quantize"),
                 "a Hugging Face folder cannot hold q8; leave out --quantize, or use --format gguf or minigpt");
    MGPT_REQUIRE(options->format == FORMAT_C || !options->name, "--name is only for --format c");
    MGPT_TRY(check_output(call, options));
    MGPT_TRY(cli_with_model(call, options, write_model));
    if (!call->json) return MGPT_OK;
    return cli_print_json(
        json_pack("{ss sb}", "format", format_names[options->format], "quantized", cli_given(call, "quantize")));
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Write a model for shipping, or for transformers or llama.cpp",
    .usage = "MODEL --format minigpt|hf|gguf|c --out PATH [FLAGS]",
    .details = "LoRA adapters are merged into the weights. hf and gguf take a GPT of the gpt2 or llama\n"
               "architecture with a bpe tokenizer.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_JSON,
    .options_size = sizeof(export_options),
    .run = run,
};
