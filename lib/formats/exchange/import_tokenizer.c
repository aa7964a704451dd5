/* A folder's tokenizer, with its special tokens and its chat template. */
#include "formats/exchange/folder.h"
#include "formats/exchange/refusals.h"
#include "formats/exchange/side_files.h"
#include "tokenizer/exchange.h"

#include <string.h>

/* Adds the ids in a config's "eos_token_id", which is one id or a list. */
static mgpt_status add_end_tokens(mgpt_tokenizer *tokenizer, const json_t *config) {
    const json_t *value = json_object_get(config, "eos_token_id");
    const size_t count = json_is_array(value) ? json_array_size(value) : value && !json_is_null(value);
    for (size_t i = 0; i < count; i++) {
        size_t id = 0;
        if (!mgi_json_get_size(json_is_array(value) ? json_array_get(value, i) : value, INT32_MAX, &id)) {
            mgi_refusals refusals = {0};
            mgi_refuse_malformed(&refusals, "eos_token_id", value, "a token's id, or a list of them");
            return mgi_refusals_status(&refusals);
        }
        /* transformers writes GPT-2's id into any gpt2 config that was made without one. No such token can occur. */
        if (mgpt_tokenizer_token(tokenizer, (int32_t)id).type == MGPT_TOKEN_UNUSED) continue;
        MGPT_TRY(mgpt_tokenizer_add_end_token(tokenizer, (int32_t)id));
    }
    return MGPT_OK;
}

/* The token that ends a text unless the tokenizer's settings name another. */
static int32_t first_end_token(const json_t *config, size_t rows) {
    const json_t *value = json_object_get(config, "eos_token_id");
    size_t id = 0;
    const bool valid = mgi_json_get_size(json_is_array(value) ? json_array_get(value, 0) : value, rows - 1, &id);
    return valid ? (int32_t)id : MGPT_NO_TOKEN;
}

/* A tokenizer may have markers for which the model has no row, as Gemma 3's text models have none for
 * <image_soft_token>. Without them, such a spelling is ordinary text. */
static void drop_markers_past(json_t *tree, size_t rows) {
    json_t *markers = json_object_get(tree, "added_tokens");
    for (size_t i = json_array_size(markers); i-- > 0;) {
        const json_int_t id = json_integer_value(json_object_get(json_array_get(markers, i), "id"));
        if (id >= (json_int_t)rows) json_array_remove(markers, i);
    }
}

/* Applies `read` to one of the folder's JSON files, if it is there. */
static mgpt_status read_optional(mgpt_context *context, const char *folder, const char *name,
                                 mgpt_status (*read)(mgpt_tokenizer *, const json_t *), mgpt_tokenizer *tokenizer) {
    json_t *object = NULL;
    MGPT_TRY(mgi_folder_parse_optional(context, folder, name, &object));
    const mgpt_status status = object ? read(tokenizer, object) : MGPT_OK;
    json_decref(object);
    return mgi_folder_blame(folder, name, status);
}

static mgpt_status read_template(mgpt_context *context, const char *folder, mgpt_tokenizer *tokenizer) {
    static const char NAME[] = "chat_template.jinja";
    if (!mgi_folder_has(folder, NAME)) return MGPT_OK;
    mgpt_input *input = NULL;
    mgpt_bytes text;
    MGPT_TRY(mgi_folder_read(context, folder, NAME, &input, &text));
    char *source = mgpt_allocate(context, text.size + 1, 1);
    /* Python reads this file in text mode, which turns CRLF into LF. */
    const char *bytes = text.data;
    for (size_t at = 0, size = 0; source && at < text.size; at++)
        if (bytes[at] != '\r' || at + 1 == text.size || bytes[at + 1] != '\n') source[size++] = bytes[at];
    const mgpt_status status = source ? mgpt_tokenizer_set_chat_template(tokenizer, source) : MGPT_ERROR_MEMORY;
    mgpt_free(source);
    mgpt_input_destroy(input);
    return mgi_folder_blame(folder, NAME, status);
}

/* A later file overrides an earlier one. */
mgpt_status mgi_import_tokenizer_settings(mgpt_context *context, const char *folder, mgpt_tokenizer *tokenizer) {
    MGPT_TRY(read_optional(context, folder, "special_tokens_map.json", mgi_tokenizer_read_config, tokenizer));
    MGPT_TRY(read_optional(context, folder, "tokenizer_config.json", mgi_tokenizer_read_config, tokenizer));
    return read_template(context, folder, tokenizer);
}

mgpt_status mgi_import_tokenizer(mgpt_context *context, const char *folder, const json_t *config, size_t rows,
                                 mgpt_tokenizer **tokenizer) {
    json_t *tree = NULL;
    MGPT_TRY(mgi_folder_parse(context, folder, "tokenizer.json", JSON_OBJECT, &tree));
    drop_markers_past(tree, rows);
    const mgpt_status status = mgi_tokenizer_from_tree(context, tree, first_end_token(config, rows), tokenizer);
    json_decref(tree);
    MGPT_TRY(mgi_folder_blame(folder, "tokenizer.json", status));
    MGPT_TRY(mgi_folder_blame(folder, "config.json", add_end_tokens(*tokenizer, config)));
    MGPT_TRY(read_optional(context, folder, "generation_config.json", add_end_tokens, *tokenizer));
    return mgi_import_tokenizer_settings(context, folder, *tokenizer);
}
