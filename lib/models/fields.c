#include "models/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const head_names[] = {"tied", "own", NULL};
static const char *const format_names[] = {"text", "lines", "pairs", NULL};
static const char *const tokenizer_names[] = {"byte", "bpe", NULL};
static const char *const decay_names[] = {"cosine", "linear", NULL};

const mgi_field mgi_description_fields[] = {
    MGI_FIELD(mgpt_description, kind, CHOICE, mgpt_network_kind_names),
    MGI_FIELD(mgpt_description, lines, FLAG, NULL),
    MGI_FIELD(mgpt_description, gpt.architecture, CHOICE, mgpt_architecture_names),
    MGI_FIELD(mgpt_description, gpt.vocabulary, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.context, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.width, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.blocks, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.heads, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.kv_heads, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.head_size, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.hidden, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.activation, CHOICE, mgpt_activation_names),
    MGI_FIELD(mgpt_description, gpt.head, CHOICE, head_names),
    MGI_FIELD(mgpt_description, gpt.no_bias, FLAG, NULL),
    MGI_FIELD(mgpt_description, gpt.rotary_base, REAL, NULL),
    MGI_FIELD(mgpt_description, gpt.norm_epsilon, REAL, NULL),
    MGI_FIELD(mgpt_description, gpt.dropout, REAL, NULL),
    MGI_FIELD(mgpt_description, gpt.lora.rank, SIZE, NULL),
    MGI_FIELD(mgpt_description, gpt.lora.scale, REAL, NULL),
    MGI_FIELD(mgpt_description, mlp.vocabulary, SIZE, NULL),
    MGI_FIELD(mgpt_description, mlp.context, SIZE, NULL),
    MGI_FIELD(mgpt_description, mlp.width, SIZE, NULL),
    MGI_FIELD(mgpt_description, mlp.hidden, SIZE, NULL),
    MGI_FIELD(mgpt_description, mlp.activation, CHOICE, mgpt_activation_names),
    MGI_FIELD(mgpt_description, mlp.dropout, REAL, NULL),
    {0},
};

const mgi_field mgi_training_fields[] = {
    MGI_FIELD(mgpt_training_settings, preset, CHOICE, mgpt_preset_names),
    MGI_FIELD(mgpt_training_settings, format, CHOICE, format_names),
    MGI_FIELD(mgpt_training_settings, tokenizer.kind, CHOICE, tokenizer_names),
    MGI_FIELD(mgpt_training_settings, tokenizer.vocabulary, SIZE, NULL),
    MGI_FIELD(mgpt_training_settings, tokenizer.end_of_text, FLAG, NULL),
    MGI_FIELD(mgpt_training_settings, validation_share, REAL, NULL),
    MGI_FIELD(mgpt_training_settings, seed, UINT64, NULL),
    MGI_FIELD(mgpt_training_settings, steps, UINT64, NULL),
    MGI_FIELD(mgpt_training_settings, batch, SIZE, NULL),
    MGI_FIELD(mgpt_training_settings, accumulate, SIZE, NULL),
    MGI_FIELD(mgpt_training_settings, eval_every, UINT64, NULL),
    {0},
};

const mgi_field mgi_optimizer_fields[] = {
    MGI_FIELD(mgpt_optimizer_options, learning_rate, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, embedding_rate, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, head_rate, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, vector_rate, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, weight_decay, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, beta1, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, beta2, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, epsilon, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, momentum, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, clip_norm, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, schedule.warmup_steps, UINT64, NULL),
    MGI_FIELD(mgpt_optimizer_options, schedule.steps, UINT64, NULL),
    MGI_FIELD(mgpt_optimizer_options, schedule.decay, CHOICE, decay_names),
    MGI_FIELD(mgpt_optimizer_options, schedule.decay_share, REAL, NULL),
    MGI_FIELD(mgpt_optimizer_options, schedule.final_scale, REAL, NULL),
    {0},
};

/* One of the two is zero. */
typedef struct value {
    uint64_t whole;
    double real;
} value;

static value value_of(const mgi_field *field, const void *values) {
    const void *member = (const char *)values + field->offset;
    switch (field->kind) {
    case MGI_FIELD_SIZE: return (value){.whole = *(const size_t *)member};
    case MGI_FIELD_UINT64: return (value){.whole = *(const uint64_t *)member};
    case MGI_FIELD_REAL: return (value){.real = *(const double *)member};
    case MGI_FIELD_FLAG: return (value){.whole = *(const bool *)member};
    default: return (value){.whole = *(const unsigned *)member};
    }
}

static void set_value(const mgi_field *field, void *values, value given) {
    void *member = (char *)values + field->offset;
    switch (field->kind) {
    case MGI_FIELD_SIZE: *(size_t *)member = (size_t)given.whole; break;
    case MGI_FIELD_UINT64: *(uint64_t *)member = given.whole; break;
    case MGI_FIELD_REAL: *(double *)member = given.real; break;
    case MGI_FIELD_FLAG: *(bool *)member = given.whole != 0; break;
    default: *(unsigned *)member = (unsigned)given.whole;
    }
}

static bool is_zero(value given) { return given.whole == 0 && given.real == 0; }

static const char *choice_name(const mgi_field *field, uint64_t choice) {
    for (size_t index = 0; field->choices[index]; index++) {
        if (index + 1 == choice) return field->choices[index];
    }
    return "another";
}

mgpt_status mgi_put_fields(mgpt_file_writer *writer, const char *prefix, const mgi_field *fields, const void *values) {
    for (const mgi_field *field = fields; field->name; field++) {
        const value given = value_of(field, values);
        if (is_zero(given)) continue;
        char name[MGPT_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix, field->name);
        if (field->kind == MGI_FIELD_CHOICE) {
            MGPT_TRY(mgpt_file_put_text(writer, name, choice_name(field, given.whole)));
        } else if (field->kind == MGI_FIELD_REAL) {
            MGPT_TRY(mgpt_file_put_real(writer, name, given.real));
        } else {
            MGPT_TRY(mgpt_file_put_integer(writer, name, given.whole));
        }
    }
    return MGPT_OK;
}

static mgpt_status get_value(const mgpt_file *file, const char *name, const mgi_field *field, value *stored) {
    if (field->kind == MGI_FIELD_REAL) return mgpt_file_get_real(file, name, &stored->real);
    if (field->kind != MGI_FIELD_CHOICE) return mgpt_file_get_integer(file, name, &stored->whole);

    const char *text = NULL;
    MGPT_TRY(mgpt_file_get_text(file, name, &text));
    while (field->choices[stored->whole]) {
        if (strcmp(field->choices[stored->whole++], text) == 0) return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s: %s is \"%s\", which this version does not know",
                     mgpt_file_get_info(file).name, name, text);
}

mgpt_status mgi_get_fields(const mgpt_file *file, const char *prefix, const mgi_field *fields, void *values) {
    for (const mgi_field *field = fields; field->name; field++) {
        char name[MGPT_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix, field->name);
        value stored = {0};
        if (mgpt_file_has(file, name)) MGPT_TRY(get_value(file, name, field, &stored));
        set_value(field, values, stored);
    }
    return MGPT_OK;
}

enum { SHOWN_SIZE = 32 };

static const char *show(const mgi_field *field, value given, char text[SHOWN_SIZE]) {
    if (field->kind == MGI_FIELD_CHOICE) return choice_name(field, given.whole);
    if (field->kind == MGI_FIELD_FLAG) return given.whole ? "on" : "off";
    if (field->kind == MGI_FIELD_REAL) {
        snprintf(text, SHOWN_SIZE, "%g", given.real == MGPT_ZERO ? 0 : given.real);
    } else {
        snprintf(text, SHOWN_SIZE, "%" PRIu64, given.whole);
    }
    return text;
}

mgpt_status mgi_match_fields(const mgi_field *fields, const void *given, const void *fixed, const char *owner) {
    for (const mgi_field *field = fields; field->name; field++) {
        const value wanted = value_of(field, given), kept = value_of(field, fixed);
        char wanted_text[SHOWN_SIZE], kept_text[SHOWN_SIZE];
        MGPT_REQUIRE(is_zero(wanted) || (wanted.whole == kept.whole && fabs(wanted.real - kept.real) <= MGPT_ZERO),
                     "%s is %s, but %s has %s; leave it unset", field->name, show(field, wanted, wanted_text), owner,
                     show(field, kept, kept_text));
    }
    return MGPT_OK;
}

mgpt_status mgi_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner) {
    if (fixed->kind != MGPT_GPT) given.gpt = (mgpt_gpt_options){0};
    if (fixed->kind != MGPT_MLP) given.mlp = (mgpt_mlp_options){0};
    return mgi_match_fields(mgi_description_fields, &given, fixed, owner);
}
