/* Finds the lines of a file that are nearest in meaning to a question.
 *
 *     search MODEL FILE QUESTION
 *
 * MODEL is best an encoder that was trained to embed sentences, such as all-MiniLM-L6-v2. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN = 3 };

typedef struct search {
    mgpt_context *context;
    mgpt_language_model *model;
    mgpt_embedder *embedder;
    char *file;
    const char **texts; /* The question, and then the file's lines. */
    size_t count;
    float *vectors;
} search;

static mgpt_status read_texts(search *self, const char *path, const char *question) {
    mgpt_input *input = NULL;
    MGPT_TRY(mgpt_input_open(self->context, path, &input));
    const mgpt_bytes bytes = mgpt_input_bytes(input);
    self->file = mgpt_allocate(self->context, bytes.size + 1, 1);
    if (self->file) memcpy(self->file, bytes.data, bytes.size);
    mgpt_input_destroy(input);
    /* A line that is not blank takes at least two bytes, with its end. */
    self->texts = mgpt_allocate(self->context, bytes.size / 2 + 2, sizeof *self->texts);
    if (!self->file || !self->texts) return MGPT_ERROR_MEMORY;
    self->texts[self->count++] = question;
    for (char *line = strtok(self->file, "\r\n"); line; line = strtok(NULL, "\r\n")) self->texts[self->count++] = line;
    return MGPT_OK;
}

/* The vectors have a length of 1, so their dot product is their cosine. */
static float cosine(const float *a, const float *b, size_t width) {
    float sum = 0;
    for (size_t i = 0; i < width; i++) sum += a[i] * b[i];
    return sum;
}

static void print_nearest(search *self, size_t width) {
    for (size_t shown = 0; shown < SHOWN && shown + 1 < self->count; shown++) {
        size_t best = 0;
        float highest = -INFINITY;
        for (size_t i = 1; i < self->count; i++) {
            const float score = cosine(self->vectors, self->vectors + i * width, width);
            if (!self->texts[i] || score <= highest) continue;
            best = i;
            highest = score;
        }
        printf("%.3f  %s\n", highest, self->texts[best]);
        self->texts[best] = NULL;
    }
}

static mgpt_status run(search *self, const char *model, const char *path, const char *question) {
    MGPT_TRY(mgpt_context_create(NULL, &self->context));
    MGPT_TRY(mgpt_language_model_open(self->context, model, &(mgpt_load_options){.quantize = true}, &self->model));
    MGPT_TRY(mgpt_embedder_create(self->model, NULL, &self->embedder));
    MGPT_TRY(read_texts(self, path, question));

    const size_t width = mgpt_embedder_get_info(self->embedder).width;
    self->vectors = mgpt_allocate(self->context, self->count, width * sizeof *self->vectors);
    if (!self->vectors) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgpt_embed(self->embedder, self->texts, self->count, self->vectors));
    print_nearest(self, width);
    return MGPT_OK;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: search MODEL FILE QUESTION\n", stderr);
        return 2;
    }
    search self = {0};
    const mgpt_status status = run(&self, argv[1], argv[2], argv[3]);
    if (status != MGPT_OK) fprintf(stderr, "search: %s\n", mgpt_last_error());
    mgpt_free(self.vectors);
    mgpt_free(self.texts);
    mgpt_free(self.file);
    mgpt_embedder_destroy(self.embedder);
    mgpt_language_model_destroy(self.model);
    mgpt_context_destroy(self.context);
    return status != MGPT_OK;
}
