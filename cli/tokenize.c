/* minigpt tokenize */
#include "commands.h"
#include "input.h"
#include "model.h"
#include "output.h"
#include "sources.h"

#include <inttypes.h>

typedef struct tokenize_options {
    bool bare, literal;
} tokenize_options;

static const cli_flag flags[] = {
    {"bare", NULL, "leave out what the model puts around a text: its start token, or [CLS] and [SEP]",
     CLI_FIELD(tokenize_options, bare)},
    {"literal", NULL, "keep the spelling of a marker, such as <|im_end|>, as text",
     CLI_FIELD(tokenize_options, literal)},
    {0},
};

static mgpt_status tokenize(const cli_call *call, const void *options, mgpt_language_model *model) {
    const tokenize_options *chosen = options;
    const mgpt_encode_options encoding = {.literal = chosen->literal, .wrap = !chosen->bare};
    char *text = NULL;
    size_t size = 0;
    MGPT_TRY(cli_read_all(call->context, "-", call->encoding, &text, &size));
    int32_t *ids = NULL;
    size_t count = 0;
    const mgpt_status status =
        mgpt_tokenizer_encode_with(mgpt_language_model_get_info(model).tokenizer, text, size, &encoding, &ids, &count);
    mgpt_free(text);
    MGPT_TRY(cli_explain_text(status));
    const char *separator = call->json ? ", " : " ";
    if (call->json) printf("{\"tokens\": %zu, \"ids\": [", count);
    for (size_t i = 0; i < count; i++) printf("%s%" PRId32, i ? separator : "", ids[i]);
    puts(call->json ? "]}" : "");
    mgpt_free(ids);
    return MGPT_OK;
}

static mgpt_status run(const cli_call *call, const void *options) { return cli_with_model(call, options, tokenize); }

const cli_command cli_tokenize = {
    .name = "tokenize",
    .summary = "Print the token ids of standard input",
    .usage = "MODEL [FLAGS] < TEXT",
    .details = "It takes the input byte for byte: a byte-order mark, a CR and the last newline all count.\n",
    .operand = "MODEL",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(tokenize_options),
    .run = run,
};
