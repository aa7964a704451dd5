/* Operators, subscripts and slices, by Python's rules. */
#include "tokenizer/jinja/tree.h"

static bool is_number(mgi_value value) { return value.kind == MGI_VALUE_INTEGER || value.kind == MGI_VALUE_BOOLEAN; }

static bool is_sign(mgi_value sign, const char *text) { return mgi_same_text(sign, mgi_text_value(text)); }

static mgpt_status refuse_undefined(const mgi_render *render, mgi_value value) {
    if (value.kind != MGI_VALUE_UNDEFINED) return MGPT_OK;
    return MGI_JINJA_FAULT(render->line, "uses the undefined value \"%.*s\"", MGI_SHOW(value));
}

/* ---- Comparing ---- */

static mgpt_status compare(mgi_render *render, mgi_value a, mgi_value b, bool *equal) {
    if (is_number(a) && is_number(b)) {
        *equal = a.number == b.number;
        return MGPT_OK;
    }
    *equal = a.kind == b.kind && (a.kind == MGI_VALUE_UNDEFINED || a.count == b.count);
    if (!*equal || a.kind == MGI_VALUE_UNDEFINED || a.kind == MGI_VALUE_NONE) return MGPT_OK;
    if (a.kind != MGI_VALUE_LIST && a.kind != MGI_VALUE_MAP) {
        *equal = a.kind == MGI_VALUE_NAMESPACE ? a.items == b.items : mgi_same_text(a, b);
        return mgi_render_spend(render, a.count);
    }
    /* The only maps are messages and loops, and each has its keys in one order. */
    for (size_t i = 0; *equal && i < (a.kind == MGI_VALUE_MAP ? 2 : 1) * a.count; i++) {
        MGPT_TRY(mgi_render_descend(render));
        MGPT_TRY(compare(render, a.items[i], b.items[i], equal));
        render->depth--;
    }
    return MGPT_OK;
}

static mgpt_status contains(mgi_render *render, mgi_value whole, mgi_value part, bool *found) {
    if (whole.kind == MGI_VALUE_TEXT) {
        size_t offset;
        if (part.kind != MGI_VALUE_TEXT)
            return MGI_JINJA_FAULT(render->line, "looks for %s in a string", mgi_value_kind_name(part));
        MGPT_TRY(mgi_text_find(render, whole, part, 0, &offset));
        *found = offset != SIZE_MAX;
        return MGPT_OK;
    }
    mgi_value list;
    MGPT_TRY(mgi_value_to_list(render, whole, &list));
    MGPT_TRY(mgi_render_spend(render, list.count));
    *found = false;
    for (size_t i = 0; !*found && i < list.count; i++) MGPT_TRY(compare(render, list.items[i], part, found));
    return MGPT_OK;
}

/* ---- Arithmetic and joining ---- */

static mgpt_status calculate(const mgi_render *render, mgi_value sign, int64_t a, int64_t b, mgi_value *result) {
    const char first = sign.bytes[0];
    if (first == '<' || first == '>') {
        *result = mgi_boolean_value(a == b ? sign.count == 2 : (a < b) == (first == '<'));
        return MGPT_OK;
    }
    int64_t number = 0;
    bool overflows;
    if (first == '/' || first == '%') {
        if (b == 0) return MGI_JINJA_FAULT(render->line, "divides by zero");
        overflows = a == INT64_MIN && b == -1;
        /* Python rounds a quotient down, where C rounds it towards zero. */
        const bool rounded_up = !overflows && a % b != 0 && (a < 0) != (b < 0);
        if (!overflows) number = first == '/' ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
    } else {
        overflows = first == '+'   ? __builtin_add_overflow(a, b, &number)
                    : first == '-' ? __builtin_sub_overflow(a, b, &number)
                                   : __builtin_mul_overflow(a, b, &number);
    }
    if (overflows) return MGI_JINJA_UNSUPPORTED(render->line, "makes an integer of over 64 bits");
    *result = mgi_integer_value(number);
    return MGPT_OK;
}

static mgpt_status join_texts(mgi_render *render, mgi_value a, mgi_value b, mgi_value *result) {
    const size_t start = render->output.count;
    MGPT_TRY(mgi_render_print(render, a));
    MGPT_TRY(mgi_render_print(render, b));
    return mgi_render_capture(render, start, result);
}

static mgpt_status join_lists(mgi_render *render, mgi_value a, mgi_value b, mgi_value *result) {
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, a.count + b.count, result));
    memcpy(result->items, a.items, a.count * sizeof a);
    memcpy(result->items + a.count, b.items, b.count * sizeof b);
    return MGPT_OK;
}

mgpt_status mgi_jinja_operate(mgi_render *render, mgi_value sign, mgi_value a, mgi_value b, mgi_value *result) {
    if (is_sign(sign, "==") || is_sign(sign, "!=") || is_sign(sign, "in")) {
        bool holds;
        MGPT_TRY(is_sign(sign, "in") ? contains(render, b, a, &holds) : compare(render, a, b, &holds));
        *result = mgi_boolean_value(holds != is_sign(sign, "!="));
        return MGPT_OK;
    }
    if (is_sign(sign, "~")) return join_texts(render, a, b, result);
    if (is_number(a) && is_number(b)) return calculate(render, sign, a.number, b.number, result);
    if (is_sign(sign, "+") && a.kind == b.kind && a.kind == MGI_VALUE_TEXT) return join_texts(render, a, b, result);
    if (is_sign(sign, "+") && a.kind == b.kind && a.kind == MGI_VALUE_LIST) return join_lists(render, a, b, result);
    MGPT_TRY(refuse_undefined(render, a));
    MGPT_TRY(refuse_undefined(render, b));
    return MGI_JINJA_UNSUPPORTED(render->line, "uses %.*s on %s and %s", MGI_SHOW(sign), mgi_value_kind_name(a),
                                 mgi_value_kind_name(b));
}

/* ---- Subscripts ---- */

mgpt_status mgi_jinja_get_item(mgi_render *render, mgi_value from, mgi_value key, mgi_value *result) {
    MGPT_TRY(refuse_undefined(render, from));
    if (from.kind == MGI_VALUE_NAMESPACE) from = from.items[0];
    const mgi_value *found = from.kind == MGI_VALUE_MAP ? mgi_map_find(from, key) : NULL;
    if (is_number(key) && (from.kind == MGI_VALUE_LIST || from.kind == MGI_VALUE_TEXT)) {
        mgi_value list;
        MGPT_TRY(mgi_value_to_list(render, from, &list));
        const int64_t index = key.number < 0 ? key.number + (int64_t)list.count : key.number;
        if (index >= 0 && index < (int64_t)list.count) found = &list.items[index];
    }
    *result = found ? *found : key.kind == MGI_VALUE_TEXT ? key : mgi_text_value("[index]");
    if (!found) result->kind = MGI_VALUE_UNDEFINED;
    return MGPT_OK;
}

/* A negative bound counts from the end. Going backwards, the bounds run from count − 1 down to −1. */
static int64_t settle_bound(mgi_value bound, int64_t count, bool backwards, bool is_start) {
    const int64_t low = -(int64_t)backwards, high = count - backwards;
    if (bound.kind == MGI_VALUE_NONE) return is_start == backwards ? high : low;
    const int64_t index = bound.number < 0 ? bound.number + count : bound.number;
    return index < low ? low : index > high ? high : index;
}

mgpt_status mgi_jinja_slice(mgi_render *render, mgi_value from, const mgi_value bounds[3], mgi_value *result) {
    MGPT_TRY(refuse_undefined(render, from));
    if (from.kind != MGI_VALUE_LIST && from.kind != MGI_VALUE_TEXT)
        return MGI_JINJA_FAULT(render->line, "slices %s", mgi_value_kind_name(from));
    for (size_t i = 0; i < 3; i++) {
        if (!is_number(bounds[i]) && bounds[i].kind != MGI_VALUE_NONE)
            return MGI_JINJA_FAULT(render->line, "bounds a slice with %s", mgi_value_kind_name(bounds[i]));
    }
    const int64_t step = is_number(bounds[2]) ? bounds[2].number : 1;
    if (step == 0) return MGI_JINJA_FAULT(render->line, "slices with a step of zero");
    mgi_value list;
    MGPT_TRY(mgi_value_to_list(render, from, &list));
    const int64_t start = settle_bound(bounds[0], (int64_t)list.count, step < 0, true),
                  stop = settle_bound(bounds[1], (int64_t)list.count, step < 0, false);
    const int64_t last = step < 0 ? stop + 1 : stop - 1;
    const bool is_empty = step < 0 ? start < last : start > last;
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_LIST, is_empty ? 0 : (size_t)((last - start) / step + 1), result));
    for (size_t i = 0; i < result->count; i++) result->items[i] = list.items[start + (int64_t)i * step];
    if (from.kind == MGI_VALUE_LIST) return MGPT_OK;

    const size_t output_start = render->output.count;
    for (size_t i = 0; i < result->count; i++) MGPT_TRY(mgi_render_print(render, result->items[i]));
    return mgi_render_capture(render, output_start, result);
}
