/* Model files. An input is a header, a NUL, and the start of the data. The fuzzer gives it its length, zeros for the
 * rest of the data, and a true checksum, so that mutations reach what lies behind those checks. */
#include "formats/checksum.h"
#include <minigpt/minigpt.h>

#include <stdlib.h>
#include <string.h>

enum { MOST_DATA = 1 << 20, LENGTH_SIZE = 8 };

/* The largest number that ends an array, which in a sound header is the end of the last tensor. */
static size_t data_size(const char *header) {
    size_t largest = 0;
    for (const char *comma = strchr(header, ','); comma; comma = strchr(comma + 1, ',')) {
        char *end = NULL;
        const size_t number = strtoul(comma + 1, &end, 10);
        if (end[0] == ']' && end[1] == '}' && number > largest && number <= MOST_DATA) largest = number;
    }
    return largest;
}

static mgpt_status produce(const void *user, mgi_sink sink) {
    const mgpt_bytes *file = user;
    return sink.write(sink.user, file->data, file->size);
}

static mgpt_bytes frame(const char *input, size_t size) {
    const uint64_t length = strlen(input);
    const size_t wanted = data_size(input), given = size > length ? size - length - 1 : 0;
    const mgpt_bytes file = {calloc(LENGTH_SIZE + length + wanted, 1), LENGTH_SIZE + length + wanted};
    char *bytes = (char *)file.data;
    if (!bytes) abort();
    memcpy(bytes, &length, LENGTH_SIZE);
    memcpy(bytes + LENGTH_SIZE, input, length); /* NOLINT(bugprone-not-null-terminated-result): a header has none. */
    memcpy(bytes + LENGTH_SIZE + length, input + length + 1, given < wanted ? given : wanted);
    if (mgi_checksum_present(bytes, file.size)) mgi_checksum_stamp(bytes, produce, &file);
    return file;
}

/* Whatever loads must also run, resume and save. */
static void use_model(const mgpt_file *file, mgpt_model *model) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    void *zeros = mgpt_allocate(info.context, 2 * info.input.width, sizeof(double));
    mgpt_run *run = NULL;
    if (zeros && mgpt_run_create(model, &(mgpt_run_options){.length = 2}, &run) == MGPT_OK)
        mgpt_predict(run, &(mgpt_batch){.inputs = zeros, .sequences = 1, .length = 2}, NULL);
    mgpt_run_destroy(run);
    mgpt_free(zeros);

    mgpt_optimizer_options options = {0};
    mgpt_optimizer *optimizer = NULL;
    if (mgpt_file_get_optimizer_options(file, &options) == MGPT_OK &&
        mgpt_optimizer_create(model, &options, &optimizer) == MGPT_OK)
        mgpt_file_restore_training(file, model, optimizer);
    mgpt_optimizer_destroy(optimizer);
    if (mgpt_model_save(model, "/dev/null", NULL) == MGPT_ERROR_ARGUMENT) abort();
}

static void use_file(mgpt_context *context, mgpt_bytes bytes) {
    mgpt_file *file = NULL;
    if (mgpt_file_open_memory(context, bytes.data, bytes.size, NULL, &file) != MGPT_OK) return;
    mgpt_file_export(file, "/dev/null", &(mgpt_save_options){.quantize = true});
    mgpt_model *model = NULL;
    if (mgpt_file_load_model(file, &model) == MGPT_OK) use_model(file, model);
    mgpt_model_destroy(model);
    mgpt_language_model *language = NULL;
    if (mgpt_language_model_load_file(file, &language) == MGPT_OK) {
        mgpt_generate(language, &(mgpt_generate_options){.length = 3}, NULL);
        mgpt_language_model_merge_lora(language);
    }
    mgpt_language_model_destroy(language);
    mgpt_file_destroy(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    char *text = calloc(size + 1, 1);
    if (!text || mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context))
        abort();
    use_file(context, (mgpt_bytes){data, size});
    const mgpt_bytes file = frame(memcpy(text, data, size), size);
    use_file(context, file);
    free((void *)file.data);
    free(text);
    mgpt_context_destroy(context);
    return 0;
}
