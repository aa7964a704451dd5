#include "tokenizer/jinja/value.h"
#include "core/sizes.h"
#include "core/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { BLOCK_SIZE = 1 << 13, STEP_COST = 16 };

/* ---- The render ---- */

void mgi_render_free(mgi_render *render) {
    for (size_t i = 0; i < render->blocks.count; i++) mgpt_free(((void **)render->blocks.items)[i]);
    mgpt_free(render->blocks.items);
    mgpt_free(render->output.items);
    mgpt_free(render->owners.items);
    mgpt_free(render->variables.items);
}

void mgi_jinja_set_error(size_t line, const char *ending, const char *format, ...) {
    char what[MGPT_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    mgpt_set_error("at line %zu, the chat template %s%s", line, what, ending);
}

mgpt_status mgi_render_spend(mgi_render *render, size_t cost) {
    if (cost > render->budget)
        return MGI_JINJA_FAULT(render->line, "takes far more time or memory than this conversation can need");
    render->budget -= cost;
    return MGPT_OK;
}

mgpt_status mgi_render_descend(mgi_render *render) {
    if (++render->depth > MGI_JINJA_MAX_DEPTH)
        return MGI_JINJA_FAULT(render->line, "nests more than %d deep", MGI_JINJA_MAX_DEPTH);
    return mgi_render_spend(render, STEP_COST);
}

/* Gives zeroed memory that lives as long as the render. */
static mgpt_status allocate(mgi_render *render, size_t count, size_t size, void **memory) {
    const size_t bytes = size_round_up(size_max(size_multiply(count, size), 1), _Alignof(mgi_value));
    MGPT_TRY(mgi_render_spend(render, bytes));
    if (bytes > render->room_size) {
        MGPT_TRY(mgi_array_reserve(render->context, &render->blocks, render->blocks.count + 1, sizeof(void *)));
        char *block = mgpt_allocate(render->context, size_max(bytes, BLOCK_SIZE), 1);
        if (!block) return MGPT_ERROR_MEMORY;
        ((void **)render->blocks.items)[render->blocks.count++] = render->room = block;
        render->room_size = size_max(bytes, BLOCK_SIZE);
    }
    *memory = render->room;
    render->room += bytes;
    render->room_size -= bytes;
    return MGPT_OK;
}

mgpt_status mgi_make_container(mgi_render *render, mgi_value_kind kind, size_t count, mgi_value *container) {
    void *items;
    MGPT_TRY(allocate(render, count, (kind == MGI_VALUE_MAP ? 2 : 1) * sizeof(mgi_value), &items));
    *container = (mgi_value){.kind = kind, .count = count, .items = items};
    return MGPT_OK;
}

mgpt_status mgi_make_owned_text(mgi_render *render, const char *bytes, uint16_t owner, mgi_value *text) {
    *text = mgi_text_value(bytes);
    void *owners;
    MGPT_TRY(allocate(render, text->count, sizeof owner, &owners));
    for (size_t i = 0; i < text->count; i++) ((uint16_t *)owners)[i] = owner;
    text->owners = owners;
    return MGPT_OK;
}

static mgpt_status print_text(mgi_render *render, mgi_value text) {
    const size_t start = render->output.count, owner_bytes = text.count * sizeof *text.owners;
    MGPT_TRY(mgi_render_spend(render, text.count + owner_bytes));
    MGPT_TRY(mgi_array_reserve(render->context, &render->owners, start + text.count, sizeof *text.owners));
    MGPT_TRY(mgi_array_append(render->context, &render->output, text.bytes, text.count, 1));
    uint16_t *owners = (uint16_t *)render->owners.items + start;
    if (text.owners) {
        memcpy(owners, text.owners, owner_bytes);
    } else {
        memset(owners, 0, owner_bytes);
    }
    render->owners.count = render->output.count;
    return MGPT_OK;
}

mgpt_status mgi_render_print(mgi_render *render, mgi_value value) {
    char digits[24];
    switch (value.kind) {
    case MGI_VALUE_UNDEFINED: return print_text(render, mgi_text_value(""));
    case MGI_VALUE_NONE: return print_text(render, mgi_text_value("None"));
    case MGI_VALUE_BOOLEAN: return print_text(render, mgi_text_value(value.number ? "True" : "False"));
    case MGI_VALUE_INTEGER:
        snprintf(digits, sizeof digits, "%" PRId64, value.number);
        return print_text(render, mgi_text_value(digits));
    case MGI_VALUE_TEXT: return print_text(render, value);
    default: return MGI_JINJA_UNSUPPORTED(render->line, "prints %s", mgi_value_kind_name(value));
    }
}

mgpt_status mgi_render_capture(mgi_render *render, size_t start, mgi_value *text) {
    const size_t count = render->output.count - start;
    void *bytes, *owners;
    MGPT_TRY(allocate(render, count, 1, &bytes));
    MGPT_TRY(allocate(render, count, sizeof(uint16_t), &owners));
    if (count > 0) {
        memcpy(bytes, (const char *)render->output.items + start, count);
        memcpy(owners, (const uint16_t *)render->owners.items + start, count * sizeof(uint16_t));
    }
    render->output.count = render->owners.count = start;
    *text = (mgi_value){.kind = MGI_VALUE_TEXT, .count = count, .bytes = bytes, .owners = owners};
    return MGPT_OK;
}

/* ---- Values ---- */

const char *mgi_value_kind_name(mgi_value value) {
    static const char *const names[] = {"an undefined value", "none",        "a boolean",
                                        "an integer",         "a string",    "a list",
                                        "a mapping",          "a namespace", "a function"};
    return names[value.kind];
}

bool mgi_value_is_true(mgi_value value) {
    return value.kind != MGI_VALUE_UNDEFINED && (value.number != 0 || value.count > 0);
}

mgi_value mgi_text_part(mgi_value text, size_t start, size_t end) {
    text.bytes += start;
    if (text.owners) text.owners += start;
    text.count = end - start;
    return text;
}

mgpt_status mgi_text_find(mgi_render *render, mgi_value text, mgi_value part, size_t from, size_t *offset) {
    for (*offset = from; *offset + part.count <= text.count; ++*offset) {
        size_t same = 0;
        while (same < part.count && text.bytes[*offset + same] == part.bytes[same]) same++;
        MGPT_TRY(mgi_render_spend(render, 1 + same));
        if (same == part.count) return MGPT_OK;
    }
    *offset = SIZE_MAX;
    return MGPT_OK;
}

static bool is_in_set(int32_t character, mgi_value set) {
    /* Python counts ASCII's four separators as white space too. */
    if (set.kind != MGI_VALUE_TEXT) return mgi_is_white_space(character) || (character >= 0x1C && character <= 0x1F);
    for (size_t at = 0; at < set.count;) {
        if (mgi_utf8_next(set.bytes, set.count, &at) == character) return true;
    }
    return false;
}

mgi_value mgi_text_strip(mgi_value text, mgi_value set, bool left, bool right) {
    size_t start = 0, end = text.count;
    for (size_t next = 0; left && start < end && is_in_set(mgi_utf8_next(text.bytes, end, &next), set);) start = next;
    while (right && start < end) {
        const size_t last = mgi_utf8_last(text.bytes, end);
        if (!is_in_set(mgi_utf8_next(text.bytes, end, &(size_t){last}), set)) break;
        end = last;
    }
    return mgi_text_part(text, start, end);
}

static mgpt_status list_characters(mgi_render *render, mgi_value text, mgi_value *list) {
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, text.count, list));
    list->count = 0;
    for (size_t start = 0, end = 0; start < text.count; start = end) {
        mgi_utf8_next(text.bytes, text.count, &end);
        list->items[list->count++] = mgi_text_part(text, start, end);
    }
    return MGPT_OK;
}

mgpt_status mgi_value_to_list(mgi_render *render, mgi_value value, mgi_value *list) {
    switch (value.kind) {
    case MGI_VALUE_UNDEFINED: return mgi_make_container(render, MGI_VALUE_LIST, 0, list);
    case MGI_VALUE_TEXT: return list_characters(render, value, list);
    case MGI_VALUE_LIST: *list = value; return MGPT_OK;
    case MGI_VALUE_MAP:
        MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, value.count, list));
        for (size_t i = 0; i < value.count; i++) list->items[i] = value.items[2 * i];
        return MGPT_OK;
    default: return MGI_JINJA_FAULT(render->line, "asks for the items of %s", mgi_value_kind_name(value));
    }
}

mgi_value *mgi_map_find(mgi_value map, mgi_value key) {
    for (size_t i = 0; key.kind == MGI_VALUE_TEXT && i < map.count; i++) {
        if (mgi_same_text(map.items[2 * i], key)) return &map.items[2 * i + 1];
    }
    return NULL;
}
