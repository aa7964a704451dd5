/* Jansson, with this library's statuses. */
#ifndef MINIGPT_CORE_JSON_H
#define MINIGPT_CORE_JSON_H

#include <jansson.h>
#include <minigpt/io.h>

enum { MGI_MAX_JSON = 64 << 20 };

/* Parses an object, in which no key may be repeated. It may follow a byte-order mark. `what` starts the messages. */
mgpt_status mgi_json_parse(const mgpt_context *context, mgpt_bytes text, const char *what, json_t **object);

/* The same for a `type` of JSON_OBJECT or JSON_ARRAY, with more of Jansson's flags for decoding. */
mgpt_status mgi_json_parse_as(const mgpt_context *context, mgpt_bytes text, const char *what, json_type type,
                              size_t flags, json_t **parsed);

/* Writes `value` as a string, to free with mgpt_free. */
mgpt_status mgi_json_print(mgpt_context *context, const json_t *value, size_t flags, char **text);

/* These take over `value`, which is NULL if making it ran out of memory. */
mgpt_status mgi_json_set(json_t *object, const char *key, json_t *value);
mgpt_status mgi_json_append(json_t *array, json_t *value);

/* Fails unless the key and the text are UTF-8. */
mgpt_status mgi_json_set_text(json_t *object, const char *key, const char *text);

/* Whether `value` is a whole number from 0 to `limit`. If so, it is stored. */
bool mgi_json_get_size(const json_t *value, size_t limit, size_t *size);

bool mgi_json_is_text(const json_t *value, const char *text);

/* Whether a setting is switched on: not absent, null, false, zero or empty. */
bool mgi_json_is_set(const json_t *value);

#endif
