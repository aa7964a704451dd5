/* Teaches a chat model to turn a shop's messages into JSON, and then has it read one. The schema makes every answer
 * valid, and the tuning makes it right.
 *
 *     tune_json MODEL "The kettle of order 512 never came."
 *
 * MODEL is a Hugging Face folder, such as SmolLM2-135M-Instruct, or a minigpt file. The examples are made up here. */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <string.h>

#define SYSTEM "Route the ticket."

enum { EXAMPLES = 120, EXAMPLE_SIZE = 400 };

static const char schema[] = "{\"type\": \"object\", \"required\": [\"team\", \"item\", \"order\"], \"properties\": {"
                             "\"team\": {\"enum\": [\"shipping\", \"billing\", \"repairs\"]},"
                             "\"item\": {\"type\": \"string\", \"maxLength\": 20},"
                             "\"order\": {\"type\": \"integer\", \"minimum\": 100, \"maximum\": 999}}}";

/* Writes the examples as JSON Lines, and gives their size. A real program would name a file instead. */
static size_t make_examples(char *text) {
    static const char *const items[] = {"kettle", "lamp", "drill", "heater", "blender", "fan", "radio", "toaster"};
    static const struct {
        const char *team, *complaint;
    } cases[] = {{"shipping", "never came"},       {"shipping", "went to the wrong door"},
                 {"billing", "was charged twice"}, {"billing", "cost more than it should"},
                 {"repairs", "will not turn on"},  {"repairs", "smells of smoke"}};
    size_t size = 0;
    for (uint64_t i = 0; i < EXAMPLES; i++) {
        const char *item = items[mgpt_random_below(1, i, sizeof items / sizeof *items)];
        const size_t kind = i % (sizeof cases / sizeof *cases);
        const int order = 100 + (int)mgpt_random_below(2, i, 900);
        size += (size_t)snprintf(text + size, EXAMPLE_SIZE,
                                 "{\"messages\": [{\"role\": \"system\", \"content\": \"" SYSTEM "\"}, "
                                 "{\"role\": \"user\", \"content\": \"The %s of order %d %s.\"}, "
                                 "{\"role\": \"assistant\", \"content\": "
                                 "\"{\\\"team\\\": \\\"%s\\\", \\\"item\\\": \\\"%s\\\", \\\"order\\\": %d}\"}]}\n",
                                 item, order, cases[kind].complaint, cases[kind].team, item, order);
    }
    return size;
}

static mgpt_status tune(mgpt_context *context, mgpt_language_model *model) {
    static char text[EXAMPLES * EXAMPLE_SIZE];
    const mgpt_source source = {.text = text, .size = make_examples(text)};
    const mgpt_training_options options = {.sources = &source, .from = model, .settings.model.gpt.lora.rank = 8};
    mgpt_training_report report;
    fprintf(stderr, "tuning on %d examples\n", EXAMPLES);
    MGPT_TRY(mgpt_train(context, &options, NULL, &report));
    fprintf(stderr, "validation loss %.4f, from %.4f\n", report.val_loss, report.start_val_loss);
    return MGPT_OK;
}

static mgpt_status route(const mgpt_language_model *model, const mgpt_constraint *constraint, const char *ticket) {
    const mgpt_generate_options options = {
        .prompt = ticket, .sampling.temperature = MGPT_ZERO, .constraint = constraint};
    mgpt_conversation *conversation = NULL;
    mgpt_generation reply;
    MGPT_TRY(mgpt_conversation_create(model, &(mgpt_conversation_options){.system = SYSTEM}, &conversation));
    mgpt_status status = mgpt_conversation_reply(conversation, &options, &reply);
    if (status == MGPT_OK && reply.ending != MGPT_ENDED_BY_MODEL) {
        status = MGPT_FAIL(MGPT_ERROR_FORMAT, "the answer was cut short, so it is not whole JSON");
    }
    if (status == MGPT_OK) puts(reply.text);
    mgpt_conversation_destroy(conversation);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: tune_json MODEL TICKET\n", stderr);
        return 2;
    }
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_constraint *constraint = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_constraint_from_schema(context, schema, strlen(schema), &constraint);
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) status = tune(context, model);
    if (status == MGPT_OK) status = route(model, constraint, argv[2]);
    if (status != MGPT_OK) fprintf(stderr, "tune_json: %s\n", mgpt_last_error());
    mgpt_constraint_destroy(constraint);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
