/* A saved conversation, with bytes changed and its checksum made right again. Whatever loads must be able to go on. */
#include "formats/checksum.h"

#include <minigpt/minigpt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 16 };

static char path[] = "/tmp/minigpt-fuzz-session-XXXXXX", saved[MOST_BYTES], changed[MOST_BYTES];
static size_t saved_size;
static mgpt_context *context;
static mgpt_conversation *conversation;
static const mgpt_generate_options turn = {.prompt = "Hi", .length = 2};

static void must(mgpt_status status) {
    if (status != MGPT_OK) abort();
}

static void remove_file(void) { unlink(path); }

static void set_up(void) {
    static mgpt_language_model *model;
    const mgpt_description description = {.gpt = {.vocabulary = 257, .context = 24, .width = 2, .blocks = 1}};
    mgpt_tokenizer *tokenizer;
    mgpt_model *network;
    mgpt_input *input;
    if (mkstemp(path) < 0 || atexit(remove_file) != 0) abort();
    must(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    must(mgpt_tokenizer_create(context, &(mgpt_tokenizer_options){MGPT_TOKENIZER_BYTE, .end_of_text = true}, NULL, 0,
                               &tokenizer));
    must(mgpt_tokenizer_set_chat_template(tokenizer, "{% for m in messages %}{{ m.content }};{% endfor %}"));
    must(mgpt_gpt_create(context, &description.gpt, NULL, &network));
    must(mgpt_language_model_create(&description, network, tokenizer, &model));
    must(mgpt_conversation_create(model, &(mgpt_conversation_options){.system = "S"}, &conversation));
    for (int i = 0; i < 5; i++) must(mgpt_conversation_reply(conversation, &turn, NULL));
    must(mgpt_conversation_save(conversation, path));
    must(mgpt_input_open(context, path, &input));
    saved_size = mgpt_input_bytes(input).size;
    if (saved_size > MOST_BYTES) abort();
    memcpy(saved, mgpt_input_bytes(input).data, saved_size);
    mgpt_input_destroy(input);
}

static mgpt_status produce(const void *file, mgi_sink sink) { return sink.write(sink.user, file, saved_size); }

/* Each three bytes of the input are an offset and the byte to put there. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!context) set_up();
    memcpy(changed, saved, saved_size);
    for (size_t i = 0; i + 3 <= size; i += 3)
        changed[(size_t)(data[i] << 8 | data[i + 1]) % saved_size] = (char)data[i + 2];
    must(mgi_checksum_stamp(changed, produce, changed));
    must(mgpt_write_file(context, path, changed, saved_size));
    if (mgpt_conversation_load(conversation, path) == MGPT_OK) mgpt_conversation_reply(conversation, &turn, NULL);
    return 0;
}
