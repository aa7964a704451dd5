/* Tokenizers to and from JSON text. Each kind reads and writes its own tree. */
#include "tokenizer/vocabulary.h"

#include <string.h>

static mgpt_status find_type(const json_t *root, const mgi_tokenizer_type **type) {
    if (json_object_get(root, "model")) return mgi_find_tokenizer_type(MGPT_TOKENIZER_BPE, type);
    const char *name = json_string_value(json_object_get(root, "type"));
    if (!name) return MGPT_FAIL(MGPT_ERROR_FORMAT, "this JSON is not a tokenizer: it has no \"model\" and no \"type\"");
    *type = strcmp(name, mgi_char_tokenizer.name) == 0 ? &mgi_char_tokenizer : &mgi_byte_tokenizer;
    if (strcmp(name, (*type)->name) == 0) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "a tokenizer of type \"%s\" is not implemented", name);
}

static mgpt_status read_tree(mgpt_context *context, json_t *root, int32_t end_of_text, mgpt_tokenizer **tokenizer) {
    const mgi_tokenizer_type *type;
    MGPT_TRY(find_type(root, &type));
    MGPT_TRY(mgi_tokenizer_create_empty(context, type, tokenizer));
    MGPT_TRY(type->read(*tokenizer, root));
    mgpt_tokenizer_info *info = &(*tokenizer)->info;
    if (end_of_text == MGPT_NO_TOKEN || end_of_text == info->end_of_text) return MGPT_OK;
    if (type->kind != MGPT_TOKENIZER_BPE || mgpt_tokenizer_token(*tokenizer, end_of_text).type == MGPT_TOKEN_UNUSED) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "id %d cannot end a text in this %s tokenizer of %zu tokens",
                         (int)end_of_text, type->name, info->vocabulary);
    }
    info->end_of_text = end_of_text;
    return MGPT_OK;
}

mgpt_status mgpt_tokenizer_from_json(mgpt_context *context, const char *json, size_t size, int32_t end_of_text,
                                     mgpt_tokenizer **tokenizer) {
    MGPT_REQUIRE(context && json && tokenizer, "reading a tokenizer needs a context, JSON and a place for the result");
    json_t *root;
    const size_t mark = mgpt_utf8_bom_size(json, size);
    MGPT_TRY(mgi_json_parse(context, (mgpt_bytes){json + mark, size - mark}, "the tokenizer", &root));
    mgpt_tokenizer *made = NULL;
    const mgpt_status status = read_tree(context, root, end_of_text, &made);
    json_decref(root);
    if (status == MGPT_OK) {
        *tokenizer = made;
    } else {
        mgpt_tokenizer_destroy(made);
    }
    return status;
}

mgpt_status mgpt_tokenizer_to_json(const mgpt_tokenizer *tokenizer, char **json) {
    MGPT_REQUIRE(tokenizer && json, "writing a tokenizer needs one, and a place for the result");
    json_t *root = tokenizer->type->write(tokenizer);
    if (!root) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for the tokenizer's JSON");
    const mgpt_status status = mgi_json_print(tokenizer->context, root, JSON_COMPACT, json);
    json_decref(root);
    return status;
}
