/* The side files of a Hugging Face folder, and a peft adapter. The input's first byte picks the file that the rest
 * replaces, and the others stay valid. */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mgpt_context *context;
static mgpt_language_model *base;

static void must(mgpt_status status) {
    if (status != MGPT_OK) abort();
}

static void write_text(const char *path, const char *text) { must(mgpt_write_file(context, path, text, strlen(text))); }

static void set_up(void) {
    static char scratch[] = "/tmp/minigpt-fuzz-XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch) != 0) abort();
    const mgpt_description description = {
        .gpt = {.architecture = MGPT_LLAMA, .vocabulary = 257, .width = 2, .blocks = 1, .hidden = 2, .lora.rank = 1}};
    mgpt_model *network = NULL;
    mgpt_tokenizer *tokenizer = NULL;
    must(mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context));
    must(mgpt_gpt_create(context, &description.gpt, NULL, &network));
    must(mgpt_tokenizer_create(context, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE}, "a", 1, &tokenizer));
    must(mgpt_language_model_create(&description, network, tokenizer, &base));
    must(mgpt_export_hugging_face(base, "model", NULL));
    must(mgpt_export_adapter(base, "adapter", NULL));
    if (mkdir("model/pool", 0700) != 0) abort();
    write_text("model/modules.json", "[{\"type\": \"m.Pooling\", \"path\": \"pool\"}]");
    write_text("model/pool/config.json", "{\"pooling_mode\": \"mean\"}");
    write_text("model/sentence_bert_config.json", "{}");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const paths[] = {"adapter/adapter_config.json",
                                        "adapter/adapter_model.safetensors",
                                        "model/generation_config.json",
                                        "model/tokenizer_config.json",
                                        "model/modules.json",
                                        "model/pool/config.json",
                                        "model/sentence_bert_config.json"};
    if (!context) set_up();
    if (size == 0) return 0;
    const char *path = paths[data[0] % (sizeof paths / sizeof *paths)];
    FILE *file = rename(path, "valid") == 0 ? fopen(path, "wb") : NULL;
    if (!file || fwrite(data + 1, 1, size - 1, file) != size - 1 || fclose(file) != 0) abort();

    mgpt_language_model *model = NULL;
    if (path[0] == 'a') {
        mgpt_language_model_open_adapter(base, "adapter", &model);
    } else {
        mgpt_import_hugging_face(context, "model", &model);
    }
    mgpt_language_model_destroy(model);
    if (rename("valid", path) != 0) abort();
    return 0;
}
