/* Times generation, or saving and loading, and prints one line of JSON. generate_peer.py runs it beside llama.cpp.
 *
 *     generate text MODEL PROMPT LENGTH THREADS SECONDS    LENGTH greedy tokens after a prompt of PROMPT tokens
 *     generate files MODEL FOLDER                          writes the model there in every form, and loads it
 *
 * MODEL is a file, a Hugging Face folder, or "gpt-tiny" for random weights. 0 threads means all the cores. */
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TRIALS = 4096, FILE_TRIALS = 3, LONGEST_PROMPT = 4096 };

/* With biases and a BPE tokenizer, here of single bytes, because GGUF has no gpt2 without them. */
static mgpt_language_model *open_model(mgpt_context *context, const char *name) {
    mgpt_language_model *model = NULL;
    if (strcmp(name, "gpt-tiny") != 0) {
        exit_on_failure(mgpt_language_model_open(context, name, NULL, &model));
        return model;
    }
    const mgpt_tokenizer_options bytes = {.kind = MGPT_TOKENIZER_BPE, .vocabulary = 258};
    const mgpt_description tiny = {
        .gpt = {.architecture = MGPT_GPT2, .vocabulary = 258, .context = 64, .width = 128, .blocks = 4, .heads = 4}};
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_model *network = NULL;
    exit_on_failure(mgpt_tokenizer_create(context, &bytes, " a a a", 6, &tokenizer));
    exit_on_failure(mgpt_gpt_create(context, &tiny.gpt, NULL, &network));
    exit_on_failure(mgpt_language_model_create(&tiny, network, tokenizer, &model));
    return model;
}

/* The weights that every token reads whole: all but the tables that only give it a row. */
static size_t bytes_per_token(const mgpt_language_model_info *model) {
    size_t bytes = 0;
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(model->network).parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model->network, i);
        const bool is_head =
            model->description.gpt.head == MGPT_HEAD_TIED && !strcmp(parameter.name, "embedding.table");
        if (parameter.role != MGPT_ROLE_EMBEDDING || is_head)
            bytes += mgpt_dtype_bytes(parameter.weight.dtype, parameter.weight.rows * parameter.weight.cols);
    }
    return bytes;
}

static mgpt_status time_text(const mgpt_language_model *model, size_t prompt_tokens, size_t length, double budget) {
    static char prompt[2 * LONGEST_PROMPT + 1];
    static double seconds[MOST_TRIALS];
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    MGPT_REQUIRE(prompt_tokens <= LONGEST_PROMPT && length > 0, "the prompt is too long, or the length is 0");
    for (size_t i = 0; i < 2 * prompt_tokens; i++) prompt[i] = " a"[i % 2];
    int32_t *ids = NULL;
    size_t count = 0, trials = 0;
    MGPT_TRY(mgpt_tokenizer_encode(info.tokenizer, prompt, strlen(prompt), &ids, &count));
    mgpt_free(ids);
    MGPT_REQUIRE(count == prompt_tokens, "\" a\" is not one token of this model");

    const mgpt_generate_options options = {
        .prompt = prompt, .length = length, .sampling.temperature = MGPT_ZERO, .ignore_end = true};
    MGPT_TRY(mgpt_generate(model, &(mgpt_generate_options){.length = 2, .ignore_end = true}, NULL));
    const double end = mgpt_seconds() + budget;
    while (trials == 0 || (trials < MOST_TRIALS && mgpt_seconds() < end)) {
        const double start = mgpt_seconds();
        MGPT_TRY(mgpt_generate(model, &options, NULL));
        seconds[trials++] = mgpt_seconds() - start;
    }
    const double typical = median(seconds, trials);
    printf("{\"tokens_per_second\": %.1f, \"bytes_per_token\": %zu}\n", (double)(prompt_tokens + length - 1) / typical,
           bytes_per_token(&info));
    return MGPT_OK;
}

typedef enum job { SAVE, SAVE_Q8, EXPORT_FOLDER, EXPORT_GGUF, EXPORT_Q8, LOAD, LOAD_UNCHECKED, IMPORT, COPY } job;

static const char *const JOB_NAMES[] = {
    "save", "save in 8 bits",        "export a folder", "export GGUF",        "export GGUF in 8 bits",
    "load", "load with no checksum", "import a folder", "copy the saved file"};

static mgpt_status copy_file(mgpt_context *context, const char *from, const char *to) {
    mgpt_input *input = NULL;
    MGPT_TRY(mgpt_input_open(context, from, &input));
    const mgpt_status status = mgpt_write_file(context, to, mgpt_input_bytes(input).data, mgpt_input_bytes(input).size);
    mgpt_input_destroy(input);
    return status;
}

static mgpt_status do_job(mgpt_context *context, const mgpt_language_model *model, job which,
                          mgpt_language_model **loaded) {
    const mgpt_load_options load = {.skip_checksum = which == LOAD_UNCHECKED};
    switch (which) {
    case SAVE: return mgpt_language_model_save(model, "f32.safetensors", NULL);
    case SAVE_Q8: return mgpt_language_model_save(model, "q8.safetensors", &(mgpt_save_options){.quantize = true});
    case EXPORT_FOLDER: return mgpt_export_hugging_face(model, "folder", NULL);
    case EXPORT_GGUF: return mgpt_export_gguf(model, "f32.gguf", NULL);
    case EXPORT_Q8: return mgpt_export_gguf(model, "q8.gguf", &(mgpt_export_options){.quantize = true});
    case COPY: return copy_file(context, "f32.safetensors", "copy");
    default: return mgpt_language_model_open(context, which == IMPORT ? "folder" : "f32.safetensors", &load, loaded);
    }
}

static mgpt_status time_files(mgpt_context *context, const mgpt_language_model *model, const char *folder) {
    MGPT_REQUIRE(chdir(folder) == 0, "%s is not a folder", folder);
    for (job which = SAVE; which <= COPY; which++) {
        double seconds[FILE_TRIALS];
        for (size_t trial = 0; trial < FILE_TRIALS; trial++) {
            mgpt_language_model *loaded = NULL;
            const double start = mgpt_seconds();
            MGPT_TRY(do_job(context, model, which, &loaded));
            seconds[trial] = mgpt_seconds() - start;
            mgpt_language_model_destroy(loaded);
        }
        printf("%s\"%s\": %.3f", which == SAVE ? "{" : ", ", JOB_NAMES[which], 1e3 * median(seconds, FILE_TRIALS));
    }
    puts("}");
    return MGPT_OK;
}

int main(int argc, char **argv) {
    const bool text = argc == 7 && strcmp(argv[1], "text") == 0;
    if (!text && (argc != 4 || strcmp(argv[1], "files") != 0)) {
        fputs("usage: generate text MODEL PROMPT LENGTH THREADS SECONDS\n       generate files MODEL FOLDER\n", stderr);
        return 2;
    }
    mgpt_context *context = NULL;
    exit_on_failure(
        mgpt_context_create(&(mgpt_context_options){.threads = text ? strtoul(argv[5], NULL, 10) : 0}, &context));
    mgpt_language_model *model = open_model(context, argv[2]);
    exit_on_failure(
        text ? time_text(model, strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10), strtod(argv[6], NULL))
             : time_files(context, model, argv[3]));
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
