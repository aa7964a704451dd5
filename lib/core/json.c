#include "core/json.h"
#include "core/utf8.h"

#include <errno.h>
#include <string.h>

/* Jansson allocates for itself: about this many bytes for each one of a text full of small values. */
enum { PARSED_GROWTH = 12 };

static mgpt_status out_of_memory(void) { return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON"); }

mgpt_status mgi_json_parse(const mgpt_context *context, mgpt_bytes text, const char *what, json_t **object) {
    return mgi_json_parse_as(context, text, what, JSON_OBJECT, 0, object);
}

mgpt_status mgi_json_parse_as(const mgpt_context *context, mgpt_bytes text, const char *what, json_type type,
                              size_t flags, json_t **parsed) {
    text = mgi_without_bom(text);
    if (text.size > MGI_MAX_JSON)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %zu bytes; the limit is %d", what, text.size, MGI_MAX_JSON);
    MGPT_TRY(mgpt_check_memory(context, PARSED_GROWTH * text.size, what));
    json_error_t error = {0};
    errno = 0;
    json_t *value = json_loadb(text.data, text.size, flags | JSON_REJECT_DUPLICATES, &error);
    /* Jansson reports most failed allocations as errors of syntax. */
    if (!value && errno == ENOMEM) return out_of_memory();
    if (!value)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is not valid JSON at line %d, column %d: %s", what, error.line,
                         error.column, error.text);
    if (json_typeof(value) != type) {
        json_decref(value);
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is not a JSON %s", what, type == JSON_ARRAY ? "array" : "object");
    }
    *parsed = value;
    return MGPT_OK;
}

mgpt_status mgi_json_print(mgpt_context *context, const json_t *value, size_t flags, char **text) {
    const size_t size = json_dumpb(value, NULL, 0, flags | JSON_ENCODE_ANY);
    if (size == 0) return out_of_memory();
    char *printed = mgpt_allocate(context, size + 1, 1);
    if (!printed) return MGPT_ERROR_MEMORY;
    if (json_dumpb(value, printed, size, flags | JSON_ENCODE_ANY) != size) {
        mgpt_free(printed);
        return out_of_memory();
    }
    *text = printed;
    return MGPT_OK;
}

mgpt_status mgi_json_set(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 ? MGPT_OK : out_of_memory();
}

mgpt_status mgi_json_append(json_t *array, json_t *value) {
    return json_array_append_new(array, value) == 0 ? MGPT_OK : out_of_memory();
}

mgpt_status mgi_json_set_text(json_t *object, const char *key, const char *text) {
    json_error_t error = {0};
    json_t *pair = json_pack_ex(&error, 0, "{ss}", key, text);
    MGPT_REQUIRE(pair || json_error_code(&error) != json_error_invalid_utf8, "a name or a text is not UTF-8");
    return json_object_update_new(object, pair) == 0 ? MGPT_OK : out_of_memory();
}

bool mgi_json_get_size(const json_t *value, size_t limit, size_t *size) {
    const json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < 0 || (uint64_t)number > limit) return false;
    *size = (size_t)number;
    return true;
}

bool mgi_json_is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

bool mgi_json_is_set(const json_t *value) {
    return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0 ||
           json_array_size(value) > 0 || json_object_size(value) > 0;
}
