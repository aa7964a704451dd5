/* The functions, methods, filters and tests that a template may call. Each is a row of the table at the end. */
#include "core/os.h"
#include "core/sizes.h"
#include "tokenizer/jinja/tree.h"

#include <stdio.h>

static bool is_named(const mgi_call *call, const char *name) { return mgi_same_text(call->name, mgi_text_value(name)); }

static mgpt_status print(mgi_render *render, const char *text) {
    return mgi_render_print(render, mgi_text_value(text));
}

/* ---- Functions ---- */

static mgpt_status make_namespace(mgi_render *render, const mgi_call *call, mgi_value *result) {
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_NAMESPACE, 1, result));
    result->items[0] = call->keywords;
    return MGPT_OK;
}

static mgpt_status raise_exception(mgi_render *render, const mgi_call *call, mgi_value *result) {
    (void)render, (void)result;
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the chat template rejects this conversation: %.*s",
                     MGI_SHOW(call->arguments.items[0]));
}

/* C's strftime is not used, since the host's locale would change its words. */
static mgpt_status print_date_field(mgi_render *render, const mgi_date *date, char field) {
    static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                         "July",    "August",   "September", "October", "November", "December"};
    static const char numeric[] = "YmdHMS";
    const int numbers[] = {date->year, date->month, date->day, date->hour, date->minute, date->second};
    const mgi_value month = mgi_text_value(months[date->month - 1]);
    if (field == 'b' || field == 'B')
        return mgi_render_print(render, field == 'b' ? mgi_text_part(month, 0, 3) : month);
    const char *found = strchr(numeric, field);
    if (!found) return MGI_JINJA_UNSUPPORTED(render->line, "uses %%%c in strftime_now", field);
    char digits[16];
    snprintf(digits, sizeof digits, "%02d", numbers[found - numeric]);
    return print(render, digits);
}

static mgpt_status strftime_now(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const mgi_value format = call->arguments.items[0];
    const size_t start = render->output.count;
    mgi_date date;
    MGPT_TRY(mgi_os_local_date(render->now, &date));
    for (size_t at = 0; at < format.count; at++) {
        const bool is_field = format.bytes[at] == '%' && at + 1 < format.count;
        at += is_field;
        MGPT_TRY(is_field ? print_date_field(render, &date, format.bytes[at])
                          : mgi_render_print(render, mgi_text_part(format, at, at + 1)));
    }
    return mgi_render_capture(render, start, result);
}

/* ---- Strings ---- */

static mgpt_status strip(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const mgi_value set = call->arguments.count ? call->arguments.items[0] : (mgi_value){.kind = MGI_VALUE_NONE};
    mgi_value text = call->subject;
    if (text.kind != MGI_VALUE_TEXT) {
        const size_t start = render->output.count;
        MGPT_TRY(mgi_render_print(render, text));
        MGPT_TRY(mgi_render_capture(render, start, &text));
    }
    MGPT_TRY(mgi_render_spend(render, size_multiply(text.count, set.count + 1)));
    *result = mgi_text_strip(text, set, !is_named(call, "rstrip"), !is_named(call, "lstrip"));
    return MGPT_OK;
}

static mgpt_status starts_or_ends_with(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const mgi_value text = call->subject, part = call->arguments.items[0];
    const size_t start = is_named(call, "endswith") ? text.count - part.count : 0;
    MGPT_TRY(mgi_render_spend(render, part.count));
    *result = mgi_boolean_value(part.count <= text.count &&
                                mgi_same_text(mgi_text_part(text, start, start + part.count), part));
    return MGPT_OK;
}

/* Counts the parts between separators, and stores them unless `parts` is NULL. */
static mgpt_status find_parts(mgi_render *render, mgi_value text, mgi_value separator, mgi_value *parts,
                              size_t *count) {
    *count = 0;
    for (size_t start = 0, end = 0; end != SIZE_MAX; start = end + separator.count, ++*count) {
        MGPT_TRY(mgi_text_find(render, text, separator, start, &end));
        if (parts) parts[*count] = mgi_text_part(text, start, size_min(end, text.count));
    }
    return MGPT_OK;
}

static mgpt_status split(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const mgi_value separator = call->arguments.items[0];
    size_t count;
    if (separator.count == 0)
        return MGI_JINJA_UNSUPPORTED(render->line, "gives %.*s an empty string", MGI_SHOW(call->name));
    MGPT_TRY(find_parts(render, call->subject, separator, NULL, &count));
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, count, result));
    return find_parts(render, call->subject, separator, result->items, &count);
}

static mgpt_status replace(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const size_t start = render->output.count;
    mgi_value parts;
    MGPT_TRY(split(render, call, &parts));
    for (size_t i = 0; i < parts.count; i++) {
        if (i > 0) MGPT_TRY(mgi_render_print(render, call->arguments.items[1]));
        MGPT_TRY(mgi_render_print(render, parts.items[i]));
    }
    return mgi_render_capture(render, start, result);
}

/* ---- Filters ---- */

static mgpt_status length(mgi_render *render, const mgi_call *call, mgi_value *result) {
    mgi_value list;
    MGPT_TRY(mgi_value_to_list(render, call->subject, &list));
    *result = mgi_integer_value((int64_t)list.count);
    return MGPT_OK;
}

/* Jansson cannot do this, because each byte must keep its owner. */
static mgpt_status print_json_string(mgi_render *render, mgi_value text) {
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    MGPT_TRY(print(render, "\""));
    for (size_t at = 0; at < text.count; at++) {
        const char byte = text.bytes[at], *simple = strchr(escaped, byte);
        char spelled[8] = {byte};
        if ((unsigned char)byte < ' ') snprintf(spelled, sizeof spelled, "\\u%04x", (unsigned)byte);
        if (simple) snprintf(spelled, sizeof spelled, "\\%c", letters[simple - escaped]);
        uint16_t owners[sizeof spelled];
        for (size_t i = 0; i < sizeof spelled; i++) owners[i] = text.owners ? text.owners[at] : 0;
        mgi_value part = mgi_text_value(spelled);
        part.owners = owners;
        MGPT_TRY(mgi_render_print(render, part));
    }
    return print(render, "\"");
}

static mgpt_status print_json(mgi_render *render, mgi_value value) {
    const bool is_map = value.kind == MGI_VALUE_MAP;
    if (value.kind == MGI_VALUE_NONE) return print(render, "null");
    if (value.kind == MGI_VALUE_BOOLEAN) return print(render, value.number ? "true" : "false");
    if (value.kind == MGI_VALUE_INTEGER) return mgi_render_print(render, value);
    if (value.kind == MGI_VALUE_TEXT) return print_json_string(render, value);
    if (value.kind != MGI_VALUE_LIST && !is_map)
        return MGI_JINJA_FAULT(render->line, "gives tojson %s", mgi_value_kind_name(value));
    MGPT_TRY(mgi_render_descend(render));
    MGPT_TRY(print(render, is_map ? "{" : "["));
    for (size_t i = 0; i < (is_map ? 2 : 1) * value.count; i++) {
        if (i > 0) MGPT_TRY(print(render, is_map && i % 2 ? ": " : ", "));
        MGPT_TRY(print_json(render, value.items[i]));
    }
    render->depth--;
    return print(render, is_map ? "}" : "]");
}

static mgpt_status tojson(mgi_render *render, const mgi_call *call, mgi_value *result) {
    const size_t start = render->output.count;
    MGPT_TRY(print_json(render, call->subject));
    return mgi_render_capture(render, start, result);
}

/* ---- The table ---- */

#define KIND(name) (1U << MGI_VALUE_##name)

typedef struct builtin {
    mgi_node_kind kind;
    const char *name;
    mgpt_status (*run)(mgi_render *render, const mgi_call *call, mgi_value *result);
    size_t fewest, most; /* How many arguments it takes. All are strings. */
    unsigned kinds;      /* The kinds of value that pass a test. */
} builtin;

static const builtin builtins[] = {
    {MGI_NODE_FUNCTION, "namespace", .run = make_namespace},
    {MGI_NODE_FUNCTION, "raise_exception", raise_exception, .fewest = 1, .most = 1},
    {MGI_NODE_FUNCTION, "strftime_now", strftime_now, .fewest = 1, .most = 1},
    {MGI_NODE_METHOD, "strip", strip, .most = 1},
    {MGI_NODE_METHOD, "lstrip", strip, .most = 1},
    {MGI_NODE_METHOD, "rstrip", strip, .most = 1},
    {MGI_NODE_METHOD, "startswith", starts_or_ends_with, .fewest = 1, .most = 1},
    {MGI_NODE_METHOD, "endswith", starts_or_ends_with, .fewest = 1, .most = 1},
    {MGI_NODE_METHOD, "split", split, .fewest = 1, .most = 1},
    {MGI_NODE_METHOD, "replace", replace, .fewest = 2, .most = 2},
    {MGI_NODE_FILTER, "trim", strip, .most = 1},
    {MGI_NODE_FILTER, "length", .run = length},
    {MGI_NODE_FILTER, "tojson", .run = tojson},
    {MGI_NODE_TEST, "defined", .kinds = ~KIND(UNDEFINED)},
    {MGI_NODE_TEST, "undefined", .kinds = KIND(UNDEFINED)},
    {MGI_NODE_TEST, "none", .kinds = KIND(NONE)},
    {MGI_NODE_TEST, "true", .kinds = KIND(BOOLEAN)},
    {MGI_NODE_TEST, "false", .kinds = KIND(BOOLEAN)},
    {MGI_NODE_TEST, "string", .kinds = KIND(TEXT)},
    {MGI_NODE_TEST, "mapping", .kinds = KIND(MAP)},
    {MGI_NODE_TEST, "iterable", .kinds = KIND(UNDEFINED) | KIND(TEXT) | KIND(LIST) | KIND(MAP)},
};

static const builtin *find_builtin(mgi_node_kind kind, mgi_value name) {
    for (const builtin *row = builtins; row < builtins + sizeof builtins / sizeof *builtins; row++) {
        if (row->kind == kind && mgi_same_text(name, mgi_text_value(row->name))) return row;
    }
    return NULL;
}

bool mgi_jinja_has_function(mgi_value name) { return find_builtin(MGI_NODE_FUNCTION, name) != NULL; }

static bool takes_arguments(const builtin *row, const mgi_call *call) {
    bool fits = call->arguments.count >= row->fewest && call->arguments.count <= row->most;
    for (size_t i = 0; i < call->arguments.count; i++) fits = fits && call->arguments.items[i].kind == MGI_VALUE_TEXT;
    return fits && (call->keywords.count == 0 || row->run == make_namespace);
}

mgpt_status mgi_jinja_call(mgi_render *render, const mgi_call *call, mgi_value *result) {
    static const char *const nouns[] = {[MGI_NODE_FUNCTION] = "function",
                                        [MGI_NODE_METHOD] = "method",
                                        [MGI_NODE_FILTER] = "filter",
                                        [MGI_NODE_TEST] = "test"};
    const builtin *row = find_builtin(call->kind, call->name);
    const mgi_value subject = call->subject;
    if (!row)
        return MGI_JINJA_UNSUPPORTED(render->line, "uses the %s \"%.*s\"", nouns[call->kind], MGI_SHOW(call->name));
    if (!takes_arguments(row, call))
        return MGI_JINJA_UNSUPPORTED(render->line, "uses \"%s\" with these arguments", row->name);
    if (call->kind == MGI_NODE_METHOD && subject.kind != MGI_VALUE_TEXT)
        return MGI_JINJA_FAULT(render->line, "calls \"%s\" on %s", row->name, mgi_value_kind_name(subject));
    if (row->run) return row->run(render, call, result);
    /* A test asks for a kind of value; "true" and "false" also turn down the other boolean. */
    const bool has_kind = row->kinds >> subject.kind & 1;
    *result = mgi_boolean_value(has_kind && !is_named(call, subject.number ? "false" : "true"));
    return MGPT_OK;
}
