#include "embeddings.h"

#include "csv_cells.h"
#include "output.h"
#include "plot.h"
#include "projection.h"

#include <csv.h>
#include <string.h>
#include <utf8proc.h>

enum { LABEL_SIZE = 256, PICTURE_HEIGHT = 800 };

typedef struct table {
    mgpt_context *context;
    const mgpt_tokenizer *tokenizer;
    float *values; /* (rows, width) */
    size_t rows, width;
} table;

/* ---- Labels ---- */

/* Spells one character, or one stray byte, so that it can be seen. Returns how many bytes that was. */
static size_t spell(const char *bytes, size_t size, char spelling[8]) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)size, &code);
    if (code == ' ' || code == '\n' || code == '\t') {
        snprintf(spelling, 8, "%s", code == ' ' ? "␣" : code == '\n' ? "\\n" : "\\t");
    } else if (length < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
        snprintf(spelling, 8, "\\x%02X", (unsigned char)bytes[0]);
    } else {
        snprintf(spelling, 8, "%.*s", (int)length, bytes);
        return (size_t)length;
    }
    return 1;
}

static void label_token(const table *self, size_t id, char label[LABEL_SIZE]) {
    const mgpt_token token = mgpt_tokenizer_token(self->tokenizer, (int32_t)id);
    label[0] = '\0';
    for (size_t at = 0, used = 0; at < token.size && used + 8 < LABEL_SIZE;) {
        at += spell(token.bytes + at, token.size - at, label + used);
        used += strlen(label + used);
    }
}

/* ---- CSV ---- */

static void print_rows(FILE *file, const void *user) {
    const table *self = user;
    fputs("id,token", file);
    for (size_t col = 0; col < self->width; col++) fprintf(file, ",e%zu", col);
    for (size_t id = 0; id < self->rows; id++) {
        char cell[1 + LABEL_SIZE] = "'";
        label_token(self, id, cell + 1);
        const char *text = cli_is_formula(cell + 1) ? cell : cell + 1;
        fprintf(file, "\n%zu,", id);
        csv_fwrite(file, text, strlen(text));
        for (size_t col = 0; col < self->width; col++) fprintf(file, ",%.9g", self->values[id * self->width + col]);
    }
    fputc('\n', file);
}

/* ---- SVG ---- */

typedef struct scatter {
    size_t count;
    double x[CLI_MOST_LABELS], y[CLI_MOST_LABELS];
    const char *labels[CLI_MOST_LABELS];
    char texts[CLI_MOST_LABELS][LABEL_SIZE];
    double points[]; /* (count, width) */
} scatter;

/* Of a large BPE vocabulary it takes the first merged tokens, which are the commonest. */
static void choose_tokens(const table *self, scatter *chosen) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(self->tokenizer, &info);
    const bool merged_only = info.kind == MGPT_TOKENIZER_BPE && info.vocabulary > CLI_MOST_LABELS;
    for (size_t id = 0; id < self->rows && chosen->count < CLI_MOST_LABELS; id++) {
        const mgpt_token token = mgpt_tokenizer_token(self->tokenizer, (int32_t)id);
        if (token.type == MGPT_TOKEN_UNUSED) continue;
        if (merged_only && (token.size < 2 || token.type != MGPT_TOKEN_NORMAL)) continue;
        const size_t at = chosen->count++;
        label_token(self, id, chosen->texts[at]);
        chosen->labels[at] = chosen->texts[at];
        double *point = chosen->points + at * self->width;
        for (size_t col = 0; col < self->width; col++) point[col] = self->values[id * self->width + col];
        chosen->x[at] = point[0];
        chosen->y[at] = self->width > 1 ? point[1] : 0;
    }
}

static mgpt_status draw_scatter(const table *self, scatter *chosen, const char *path) {
    char title[96];
    char axes[2][64] = {"e0", "e1"};
    choose_tokens(self, chosen);
    snprintf(title, sizeof title, "Embeddings of %zu of %s tokens, %zu wide", chosen->count,
             cli_grouped(self->rows).text, self->width);
    if (chosen->count == self->rows) snprintf(title, sizeof title, "Embeddings, %zu wide", self->width);
    if (self->width > 2) {
        double shares[2];
        MGPT_TRY(cli_project(self->context, chosen->points, chosen->count, self->width, chosen->x, chosen->y, shares));
        for (int i = 0; i < 2; i++) {
            snprintf(axes[i], sizeof axes[i], "principal component %d (%.0f%% of the variance)", i + 1,
                     100 * shares[i]);
        }
    }
    const cli_curve curve = {
        .mark = CLI_POINTS, .count = chosen->count, .x = chosen->x, .y = chosen->y, .labels = chosen->labels};
    return cli_write_plot(self->context, path,
                          &(cli_panel){title, axes[0], axes[1], &curve, 1, .height = PICTURE_HEIGHT}, 1);
}

static mgpt_status write_picture(const table *self, const char *path) {
    scatter *chosen = mgpt_allocate(self->context, 1, sizeof *chosen + CLI_MOST_LABELS * self->width * sizeof(double));
    const mgpt_status status = chosen ? draw_scatter(self, chosen, path) : MGPT_ERROR_MEMORY;
    mgpt_free(chosen);
    return status;
}

mgpt_status cli_write_embeddings(const mgpt_model *model, const mgpt_tokenizer *tokenizer, const char *path) {
    const bool picture = cli_has_suffix(path, ".svg");
    /* A language model starts by looking its ids up, so the table is its first parameter. */
    const mgpt_parameter first = 1;
    const mgpt_tensor weight = mgpt_model_parameter(model, first).weight;
    table self = {mgpt_model_get_info(model).context, tokenizer, NULL, weight.rows, weight.cols};
    self.values = mgpt_allocate(self.context, self.rows * self.width, sizeof *self.values);
    mgpt_status status = self.values ? mgpt_model_read(model, first, MGPT_F32, self.values) : MGPT_ERROR_MEMORY;
    if (status == MGPT_OK) {
        status = picture ? write_picture(&self, path) : cli_print_to_file(self.context, path, print_rows, &self);
    }
    mgpt_free(self.values);
    return status;
}
