/* Tokenizers to and from JSON text. Each model reads and writes its own tree. What tokenizer.json has no place for is
 * kept in members of our own, inside its "model", where `tokenizers` skips them. */
#include "tokenizer/exchange.h"
#include "tokenizer/vocabulary.h"

#include <string.h>

static json_t *home_of_own_members(json_t *root) {
    json_t *model = json_object_get(root, "model");
    return model ? model : root;
}

/* ---- Reading ---- */

static mgpt_status find_type(const json_t *root, const mgi_tokenizer_type **type) {
    const json_t *model = json_object_get(root, "model");
    if (model) {
        /* Older files do not name their model's type. */
        const bool is_wordpiece = json_object_get(model, "max_input_chars_per_word") ||
                                  mgi_json_is_text(json_object_get(model, "type"), "WordPiece");
        return mgi_find_tokenizer_type(is_wordpiece ? MGPT_TOKENIZER_WORDPIECE : MGPT_TOKENIZER_BPE, type);
    }
    const char *name = json_string_value(json_object_get(root, "type"));
    if (!name) return MGPT_FAIL(MGPT_ERROR_FORMAT, "this JSON is not a tokenizer: it has no \"model\" and no \"type\"");
    *type = strcmp(name, mgi_char_tokenizer.name) == 0 ? &mgi_char_tokenizer : &mgi_byte_tokenizer;
    if (strcmp(name, (*type)->name) == 0) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "a tokenizer of type \"%s\" is not implemented", name);
}

/* Leaves `*id` alone if there is no value. */
static mgpt_status read_role(const mgpt_tokenizer *tokenizer, const json_t *value, const char *role, int32_t *id) {
    size_t number;
    if (!value) return MGPT_OK;
    if (!mgi_json_get_size(value, INT32_MAX, &number)) return MGI_DAMAGED_TOKENIZER("%s is not an id", role);
    if (mgpt_tokenizer_token(tokenizer, (int32_t)number).type == MGPT_TOKEN_UNUSED)
        return MGI_DAMAGED_TOKENIZER("%s is %zu, an unused id", role, number);
    *id = (int32_t)number;
    return MGPT_OK;
}

static mgpt_status replace_end_tokens(mgpt_tokenizer *tokenizer, int32_t id) {
    tokenizer->info.end_token_count = 0;
    return mgpt_tokenizer_add_end_token(tokenizer, id) == MGPT_OK ? MGPT_OK : MGPT_ERROR_FORMAT;
}

static mgpt_status read_own_members(mgpt_tokenizer *tokenizer, const json_t *own) {
    const json_t *ends = json_object_get(own, "end_tokens"), *end_of_text = json_object_get(own, "end_of_text");
    int32_t id = MGPT_NO_TOKEN;
    MGPT_TRY(read_role(tokenizer, end_of_text, "end_of_text", &id));
    if (end_of_text) MGPT_TRY(replace_end_tokens(tokenizer, id));
    if (json_array_size(ends) > MGPT_MAX_END_TOKENS)
        return MGI_DAMAGED_TOKENIZER("it has more than %d end tokens", MGPT_MAX_END_TOKENS);
    for (size_t i = 0; i < json_array_size(ends); i++) {
        MGPT_TRY(read_role(tokenizer, json_array_get(ends, i), "an end token", &id));
        MGPT_TRY(i == 0 ? replace_end_tokens(tokenizer, id) : mgpt_tokenizer_add_end_token(tokenizer, id));
    }
    if (!tokenizer->info.adds_start_token)
        MGPT_TRY(
            read_role(tokenizer, json_object_get(own, "start_token"), "start_token", &tokenizer->info.start_token));
    MGPT_TRY(read_role(tokenizer, json_object_get(own, "padding_token"), "padding_token", &tokenizer->padding_token));
    return mgpt_tokenizer_set_chat_template(tokenizer, json_string_value(json_object_get(own, "chat_template")));
}

/* Moves our own members out of the tree, so that the model can refuse whatever it does not know. */
static mgpt_status take_own_members(json_t *root, json_t *own) {
    static const char *const names[] = {"end_of_text", "end_tokens", "start_token", "padding_token", "chat_template"};
    json_t *home = home_of_own_members(root);
    /* At the root, "end_of_text" is a flag of the character and byte tokenizers. */
    for (size_t i = home == root; i < sizeof names / sizeof *names; i++) {
        json_t *value = json_object_get(home, names[i]);
        if (!value) continue;
        MGPT_TRY(mgi_json_set(own, names[i], json_incref(value)));
        json_object_del(home, names[i]);
    }
    return MGPT_OK;
}

static mgpt_status read_tree(mgpt_context *context, json_t *root, mgpt_tokenizer **tokenizer) {
    const mgi_tokenizer_type *type;
    mgpt_tokenizer *made;
    MGPT_TRY(find_type(root, &type));
    MGPT_TRY(mgi_tokenizer_create_empty(context, type, &made));
    json_t *own = json_object();
    mgpt_status status = take_own_members(root, own);
    if (status == MGPT_OK) status = type->read(made, root);
    if (status == MGPT_OK) status = read_own_members(made, own);
    json_decref(own);
    return mgi_tokenizer_hand_over(status, made, tokenizer);
}

mgpt_status mgi_tokenizer_from_tree(mgpt_context *context, json_t *root, int32_t end_of_text,
                                    mgpt_tokenizer **tokenizer) {
    mgpt_tokenizer *made = NULL;
    mgpt_status status = read_tree(context, root, &made);
    if (status == MGPT_OK && end_of_text != MGPT_NO_TOKEN) {
        status = mgpt_tokenizer_is_end(made, end_of_text) ? mgi_set_end_of_text(made, end_of_text)
                                                          : replace_end_tokens(made, end_of_text);
    }
    return mgi_tokenizer_hand_over(status, made, tokenizer);
}

mgpt_status mgpt_tokenizer_from_json(mgpt_context *context, const char *json, size_t size, int32_t end_of_text,
                                     mgpt_tokenizer **tokenizer) {
    MGPT_REQUIRE(context && json && tokenizer, "reading a tokenizer needs a context, JSON and a place for the result");
    json_t *root;
    MGPT_TRY(mgi_json_parse(context, (mgpt_bytes){json, size}, "the tokenizer", &root));
    const mgpt_status status = mgi_tokenizer_from_tree(context, root, end_of_text, tokenizer);
    json_decref(root);
    return status;
}

/* ---- Writing ---- */

static int write_role(json_t *home, const char *role, int32_t id) {
    return id == MGPT_NO_TOKEN ? 0 : json_object_set_new(home, role, json_integer(id));
}

static int write_end_tokens(const mgpt_tokenizer_info *info, json_t *home) {
    json_t *ends = json_array();
    int failed = 0;
    for (size_t i = 0; i < info->end_token_count; i++)
        failed |= json_array_append_new(ends, json_integer(info->end_tokens[i]));
    return json_object_set_new(home, "end_tokens", ends) | failed;
}

static mgpt_status write_tree(const mgpt_tokenizer *tokenizer, json_t **tree) {
    const mgpt_tokenizer_info *info = &tokenizer->info;
    json_t *root = tokenizer->type->write(tokenizer), *home = home_of_own_members(root);
    int failed = home != root ? write_role(home, "end_of_text", info->end_of_text) : 0;
    const bool is_implied =
        home != root || strcmp(mgpt_tokenizer_token(tokenizer, info->end_of_text).name, MGI_END_OF_TEXT_NAME) == 0;
    if (info->end_token_count > (is_implied ? 1 : 0)) failed |= write_end_tokens(info, home);
    if (!info->adds_start_token) failed |= write_role(home, "start_token", info->start_token);
    failed |= write_role(home, "padding_token", tokenizer->padding_token);
    if (info->chat_template) failed |= json_object_set_new(home, "chat_template", json_string(info->chat_template));
    *tree = mgi_json_unless_failed(root, failed);
    return *tree ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for the tokenizer's JSON");
}

mgpt_status mgpt_tokenizer_to_json(const mgpt_tokenizer *tokenizer, char **json) {
    MGPT_REQUIRE(tokenizer && json, "writing a tokenizer needs one, and a place for the result");
    json_t *root;
    MGPT_TRY(write_tree(tokenizer, &root));
    const mgpt_status status = mgi_json_print(tokenizer->context, root, JSON_COMPACT, json);
    json_decref(root);
    return status;
}

mgpt_status mgpt_tokenizer_copy(const mgpt_tokenizer *tokenizer, mgpt_tokenizer **copy) {
    MGPT_REQUIRE(tokenizer && copy, "copying a tokenizer needs one, and a place for the result");
    json_t *root;
    MGPT_TRY(write_tree(tokenizer, &root));
    const mgpt_status status = read_tree(tokenizer->context, root, copy);
    json_decref(root);
    return status;
}
