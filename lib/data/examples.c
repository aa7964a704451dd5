/* Examples as text, for a program that wants to answer them itself. */
#include "data/records.h"

#include <string.h>

/* ---- Pairs that already hold a template's markers ---- */

enum { SHORTEST_MARKER = 6, LONGEST_MARKER = 40 };

/* A marker is a word in brackets that the template spells, such as <|im_start|>, <start_of_turn> or [INST]. It is
 * looked for as text, since some models have no token for it. */
static bool holds_marker(const char *text, const char *template) {
    for (const char *start = strpbrk(text, "<["); start; start = strpbrk(start + 1, "<[")) {
        const size_t size = strcspn(start + 1, "<>[] \n'\"") + 2;
        if (size < SHORTEST_MARKER || size > LONGEST_MARKER || start[size - 1] != (*start == '<' ? '>' : ']')) continue;
        char marker[LONGEST_MARKER + 1] = {0};
        memcpy(marker, start, size);
        if (strstr(template, marker)) return true;
    }
    return false;
}

bool mgpt_example_is_chat(const mgpt_example *example, const mgpt_tokenizer *tokenizer) {
    if (example->kind != MGPT_EXAMPLE_PAIR) return example->kind == MGPT_EXAMPLE_CONVERSATION;
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    return info.chat_template && (example->literal || !holds_marker(example->messages[0].content, info.chat_template));
}

/* ---- Reading them all ---- */

/* The arrays move as they grow, so the pointers between them are set at the end. */
typedef struct collection {
    mgpt_context *context;
    mgi_array examples;
    size_t message_count;
    mgi_array texts; /* For each example: its source's name, then each message's role and content, each with a NUL. */
} collection;

static mgpt_status add_text(collection *self, const char *text) {
    return mgi_array_append(self->context, &self->texts, text, strlen(text) + 1, 1);
}

static mgpt_status collect(void *user, const mgpt_example *example) {
    collection *self = user;
    MGPT_TRY(add_text(self, example->source));
    for (size_t index = 0; index < example->count; index++) {
        MGPT_TRY(add_text(self, example->messages[index].role));
        MGPT_TRY(add_text(self, example->messages[index].content));
    }
    self->message_count += example->count;
    return mgi_array_append(self->context, &self->examples, example, 1, sizeof *example);
}

static mgpt_status collect_file(collection *self, const mgpt_source *file) {
    mgi_document document;
    MGPT_TRY(mgi_document_open(self->context, file, &document));
    mgpt_status status = mgi_document_blame(&document, mgi_document_check_encoding(&document));
    if (status == MGPT_OK) status = mgi_visit_examples(self->context, &document, collect, self);
    mgi_document_close(&document);
    return status;
}

static const char *next_text(const char **texts) {
    const char *text = *texts;
    *texts += strlen(text) + 1;
    return text;
}

/* One block holds the examples, then their messages, then the texts. */
static mgpt_status join(const collection *self, mgpt_example **examples) {
    const size_t count = self->examples.count;
    const size_t struct_bytes = count * sizeof(mgpt_example) + self->message_count * sizeof(mgpt_message);
    mgpt_example *joined = mgpt_allocate(self->context, struct_bytes + self->texts.count, 1);
    if (!joined) return MGPT_ERROR_MEMORY;
    memcpy(joined, self->examples.items, count * sizeof *joined);
    const char *texts = memcpy((char *)joined + struct_bytes, self->texts.items, self->texts.count);

    mgpt_message *message = (mgpt_message *)(joined + count);
    for (mgpt_example *example = joined; example < joined + count; example++) {
        example->source = next_text(&texts);
        example->messages = message;
        for (size_t index = 0; index < example->count; index++, message++) {
            message->role = next_text(&texts);
            message->content = next_text(&texts);
        }
    }
    *examples = joined;
    return MGPT_OK;
}

mgpt_status mgpt_examples_read(mgpt_context *context, const mgpt_source *sources, size_t source_count,
                               mgpt_example **examples, size_t *count) {
    MGPT_REQUIRE(examples && count, "examples or count is NULL");
    mgpt_source *files = NULL;
    size_t file_count = 0;
    MGPT_TRY(mgpt_sources_expand(context, sources, source_count, &files, &file_count));
    collection self = {.context = context};
    mgpt_status status = MGPT_OK;
    for (size_t index = 0; status == MGPT_OK && index < file_count; index++)
        status = collect_file(&self, &files[index]);
    if (status == MGPT_OK && self.examples.count == 0) {
        status = MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no examples", mgi_source_name(sources));
    }
    if (status == MGPT_OK) status = join(&self, examples);
    if (status == MGPT_OK) *count = self.examples.count;
    mgpt_free(self.texts.items);
    mgpt_free(self.examples.items);
    mgpt_free(files);
    return status;
}
