/* minigpt export */
#include "commands.h"
#include "model.h"
#include "output.h"

#include <minigpt/exchange.h>
#include <minigpt/predictor.h>

#include <ctype.h>
#include <string.h>

enum { FORMAT_MINIGPT, FORMAT_HF, FORMAT_GGUF, FORMAT_C, FORMAT_ADAPTER };

static const char *const format_names[] = {"minigpt", "hf", "gguf", "c", "adapter", NULL};

typedef struct export_options {
    int format, quantize;
    const char *out, *name;
    bool force;
} export_options;

#define FIELD(member) CLI_FIELD(export_options, member)

static const cli_flag flags[] = {
    {"format", "NAME",
     "a model file without its training state, a Hugging Face folder, a file for llama.cpp, C source, "
     "or a folder with only the LoRA adapter",
     FIELD(format), .choices = format_names, .required = true},
    {"out", "PATH", "the file or folder to write", FIELD(out), .required = true},
    {"force", NULL, "replace what is already at --out", FIELD(force)},
    {"quantize", "TYPE", "store matrices in 8 or 4 bits, in a quarter or a sixth of the space; not for hf or adapter",
     FIELD(quantize), .choices = cli_quantization_names},
    {"name", "NAME", "of the C array (default: that of --out, without its ending)", FIELD(name)},
    {0},
};

/* "src/2nd-try.c" gives "model_2nd_try", and so does Windows' "src\2nd-try.c". */
static void name_array(const char *path, char name[MGPT_NAME_SIZE]) {
    const char *base = path;
    for (const char *separator; (separator = strpbrk(base, "/\\"));) base = separator + 1;
    snprintf(name, MGPT_NAME_SIZE, "%s%.*s", isalpha((unsigned char)base[0]) ? "" : "model_", (int)strcspn(base, "."),
             base);
    for (; *name; name++) {
        if (!isalnum((unsigned char)*name)) *name = '_';
    }
}

static void warn_of_short_positions(const mgpt_language_model *model) {
    const mgpt_gpt_options gpt = mgpt_language_model_get_info(model).description.gpt;
    if (gpt.positions != MGPT_POSITIONS_LEARNED || gpt.context % 1024 == 0) return;
    fprintf(stderr, "The model has learned %zu positions. llama.cpp can go past them, but its text then gets worse.\n",
            gpt.context);
}

static void warn_of_widening(const mgpt_language_model *model) {
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(network).parameter_count; p++) {
        if (mgpt_model_parameter(network, p).weight.dtype != MGPT_Q4_0) continue;
        fputs("The model has 4-bit weights. Storing them in 8 bits brings no accuracy back; export the original.\n",
              stderr);
        return;
    }
}

static bool is_folder(int format) { return format == FORMAT_HF || format == FORMAT_ADAPTER; }

/* Writes whichever of the two is given, as a model file or as C source. */
static mgpt_status write_own_format(const cli_call *call, const export_options *options,
                                    const mgpt_language_model *model, const mgpt_predictor *predictor) {
    const unsigned bits = cli_quantization_bits(call, options->quantize);
    char name[MGPT_NAME_SIZE];
    name_array(options->out, name);
    mgpt_save_options saving = {.quantize = bits != 0, .bits = bits};
    if (options->format == FORMAT_C) saving.c_array = options->name ? options->name : name;
    MGPT_TRY(model ? mgpt_language_model_save_merged(model, options->out, &saving)
                   : mgpt_predictor_save(predictor, options->out, &saving));
    if (saving.c_array) {
        fprintf(stderr, "Declare it with:\n  extern const unsigned char %s[];\n  extern const size_t %s_size;\n",
                saving.c_array, saving.c_array);
    }
    return MGPT_OK;
}

static mgpt_status write_model(const cli_call *call, const void *given, mgpt_language_model *model) {
    const export_options *options = given;
    const unsigned bits = cli_quantization_bits(call, options->quantize);
    const bool quantize = bits != 0;
    if (quantize) cli_warn_of_odd_rows(model);
    if (bits == 8) warn_of_widening(model);
    if (is_folder(options->format)) {
        const mgpt_output_rules rules = cli_output_rules(call);
        const mgpt_export_options exporting = {.rules = &rules};
        return (options->format == FORMAT_HF ? mgpt_export_hugging_face : mgpt_export_adapter)(model, options->out,
                                                                                               &exporting);
    }
    if (options->format == FORMAT_GGUF) {
        MGPT_TRY(mgpt_export_gguf(model, options->out, &(mgpt_export_options){.quantize = quantize, .bits = bits}));
        warn_of_short_positions(model);
        return MGPT_OK;
    }
    return write_own_format(call, options, model, NULL);
}

static mgpt_status write_predictor(const cli_call *call, const export_options *options) {
    MGPT_REQUIRE(options->format != FORMAT_GGUF && !is_folder(options->format),
                 "a model that was trained with --target can be exported only with --format minigpt or c");
    mgpt_predictor *predictor = NULL;
    MGPT_TRY(mgpt_predictor_load(call->context, call->operand, NULL, &predictor));
    const mgpt_status status = write_own_format(call, options, NULL, predictor);
    mgpt_predictor_destroy(predictor);
    return status;
}

static mgpt_status run(const cli_call *call, const void *given) {
    const export_options *options = given;
    MGPT_REQUIRE(!is_folder(options->format) || !cli_given(call, "quantize"),
                 "a Hugging Face folder cannot hold %s; leave out --quantize, or use --format gguf or minigpt",
                 cli_quantization_names[options->quantize]);
    MGPT_REQUIRE(options->format == FORMAT_C || !options->name, "--name is only for --format c");
    /* The library applies the rules to a folder, since it knows which files that involves. */
    mgpt_output_rules rules = cli_output_rules(call);
    rules.allow_stream = true;
    if (!is_folder(options->format)) MGPT_TRY(cli_claim_output(call, options->out, &rules));
    MGPT_TRY(cli_holds_predictor(call->context, call->operand) ? write_predictor(call, options)
                                                               : cli_with_model(call, options, write_model));
    if (!call->json) return MGPT_OK;
    return cli_print_json(
        json_pack("{ss sb}", "format", format_names[options->format], "quantized", cli_given(call, "quantize")));
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Write a model for shipping, or for transformers or llama.cpp",
    .usage = "MODEL --format minigpt|hf|gguf|c|adapter --out PATH [FLAGS]",
    .details = "Every format but adapter merges LoRA into the weights. hf, gguf and adapter take a GPT with a bpe\n"
               "tokenizer, of any architecture but modern.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_JSON,
    .options_size = sizeof(export_options),
    .run = run,
};
