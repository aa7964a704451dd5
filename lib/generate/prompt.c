#include "generate/prompt.h"

#include "tokenizer/encode.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static mgpt_status append_id(const mgpt_language_model_info *model, int32_t id, mgi_array *ids) {
    return mgi_array_append(mgpt_model_get_info(model->network).context, ids, &id, 1, sizeof id);
}

/* To a model of lines, each line is a text of its own, which ends with the end token and in which markers are text. */
static mgpt_status append_lines(const mgpt_language_model_info *model, const char *text, size_t size, mgi_array *ids) {
    if (ids->count == 0) MGPT_TRY(append_id(model, model->start_token, ids));
    for (size_t at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        const size_t line = end ? (size_t)(end - text) - at : size - at;
        const bool has_return = end && line > 0 && end[-1] == '\r';
        const int32_t last = ((const int32_t *)ids->items)[ids->count - 1];
        const mgpt_encode_options options = {
            .literal = true, .continues = last != model->start_token && last != model->end_token, .origin = at};
        MGPT_TRY(mgi_tokenizer_append(model->tokenizer, text + at, line - has_return, &options, ids));
        if (end) MGPT_TRY(append_id(model, model->end_token, ids));
        at += line + 1;
    }
    return MGPT_OK;
}

static mgpt_status append_exactly(const mgpt_language_model_info *model, const char *text, size_t size, bool literal,
                                  mgi_array *ids) {
    if (model->description.lines) return append_lines(model, text, size, ids);
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    const bool is_after_start = ids->count == 1 && *(const int32_t *)ids->items == tokenizer.start_token;
    const mgpt_encode_options options = {
        .literal = literal, .wrap = ids->count == 0, .continues = ids->count > 0 && !is_after_start};
    MGPT_TRY(mgi_tokenizer_append(model->tokenizer, text, size, &options, ids));
    return ids->count > 0 ? MGPT_OK : append_id(model, model->start_token, ids);
}

/* An accented letter looks the same as one character (NFC) and as a letter with a combining accent (NFD). A text that
 * the vocabulary cannot spell as it was typed is given the form that it can, and the line ends that training gives. */
mgpt_status mgi_append_text(const mgpt_language_model_info *model, const char *text, size_t size, bool literal,
                            mgi_array *ids) {
    const size_t before = ids->count;
    const mgpt_status typed = append_exactly(model, text, size, literal, ids);
    if (typed != MGPT_ERROR_ARGUMENT) return typed;
    for (int composed = 0; composed < 2; composed++) {
        const utf8proc_option_t options =
            UTF8PROC_STABLE | UTF8PROC_NLF2LF | (composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE);
        utf8proc_uint8_t *form = NULL;
        const utf8proc_ssize_t mapped =
            utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, &form, options);
        ids->count = before;
        const mgpt_status status =
            mapped >= 0 ? append_exactly(model, (const char *)form, (size_t)mapped, literal, ids) : typed;
        free(form);
        if (status != MGPT_ERROR_ARGUMENT) return status;
    }
    return append_exactly(model, text, size, literal, ids); /* For a message about the text as it was typed. */
}

size_t mgi_healed_size(const mgpt_language_model_info *model, const char *prompt) {
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    const size_t size = strlen(prompt);
    /* A model that was tuned on pairs has seen its prompts just as they are, trailing space and all. */
    const bool heals = tokenizer.kind == MGPT_TOKENIZER_BPE && !model->description.pairs;
    return heals && size > 0 && prompt[size - 1] == ' ' ? size - 1 : size;
}

mgpt_status mgi_in_prompt(mgpt_status status) {
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "in the prompt, %s", mgpt_last_error());
}

size_t mgi_common_prefix(const int32_t *a, size_t a_count, const int32_t *b, size_t b_count) {
    size_t same = 0;
    while (same < a_count && same < b_count && a[same] == b[same]) same++;
    return same;
}
