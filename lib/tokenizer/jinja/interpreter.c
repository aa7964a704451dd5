/* Walking the tree of a template. */
#include "tokenizer/jinja/tree.h"

enum { MOST_ATTRIBUTES = 64 }; /* It bounds the search in a namespace, which is charged as one step. */

/* ---- Variables ---- */

/* The value of the latest variable with this name from `first` on, or NULL. */
static mgpt_status find_variable(mgi_render *render, size_t first, mgi_value name, mgi_value **value) {
    mgi_value *variables = render->variables.items;
    size_t at = render->variables.count;
    while (at > first && !mgi_same_text(variables[at - 2], name)) at -= 2;
    *value = at > first ? &variables[at - 1] : NULL;
    return mgi_render_spend(render, render->variables.count - at);
}

mgpt_status mgi_jinja_set(mgi_render *render, mgi_value name, mgi_value value) {
    mgi_value *existing;
    MGPT_TRY(find_variable(render, render->scope, name, &existing));
    if (!existing)
        return mgi_array_append(render->context, &render->variables, (mgi_value[]){name, value}, 2, sizeof value);
    *existing = value;
    return MGPT_OK;
}

static mgpt_status get_variable(mgi_render *render, mgi_value name, mgi_value *result) {
    mgi_value *value;
    MGPT_TRY(find_variable(render, 0, name, &value));
    *result = value ? *value : name;
    if (!value) result->kind = mgi_jinja_has_function(name) ? MGI_VALUE_FUNCTION : MGI_VALUE_UNDEFINED;
    return MGPT_OK;
}

/* What is set inside a loop is lost after each pass, so a namespace is how a template carries a value out. */
static mgpt_status set_attribute(mgi_render *render, mgi_value space, mgi_value name, mgi_value value) {
    if (space.kind != MGI_VALUE_NAMESPACE)
        return MGI_JINJA_FAULT(render->line, "sets an attribute of %s", mgi_value_kind_name(space));
    const mgi_value map = space.items[0];
    if (!mgi_map_find(map, name)) {
        if (map.count == MOST_ATTRIBUTES)
            return MGI_JINJA_UNSUPPORTED(render->line, "uses a namespace of over %d attributes", MOST_ATTRIBUTES);
        MGPT_TRY(mgi_make_container(render, MGI_VALUE_MAP, map.count + 1, space.items));
        memcpy(space.items->items, map.items, 2 * map.count * sizeof map);
        space.items->items[2 * map.count] = name;
    }
    *mgi_map_find(space.items[0], name) = value;
    return MGPT_OK;
}

/* ---- Expressions ---- */

static mgpt_status evaluate(mgi_render *render, const mgi_node *node, mgi_value *result);

/* Gives the nodes of a sequence that have keywords as a map, or else the others as a list. */
static mgpt_status evaluate_sequence(mgi_render *render, const mgi_node *first, bool keywords, mgi_value *result) {
    size_t count = 0;
    for (const mgi_node *node = first; node; node = node->next) count += (node->kind == MGI_NODE_KEYWORD) == keywords;
    MGPT_TRY(mgi_make_container(render, keywords ? MGI_VALUE_MAP : MGI_VALUE_LIST, count, result));
    mgi_value *item = result->items;
    for (const mgi_node *node = first; node; node = node->next) {
        if ((node->kind == MGI_NODE_KEYWORD) != keywords) continue;
        if (keywords) *item++ = node->value;
        MGPT_TRY(evaluate(render, keywords ? node->a : node, item++));
    }
    return MGPT_OK;
}

static mgpt_status evaluate_call(mgi_render *render, const mgi_node *node, mgi_value subject, mgi_value *result) {
    mgi_call call = {.kind = node->kind, .name = node->value, .subject = subject};
    MGPT_TRY(evaluate_sequence(render, node->b, false, &call.arguments));
    MGPT_TRY(evaluate_sequence(render, node->b, true, &call.keywords));
    return mgi_jinja_call(render, &call, result);
}

static mgpt_status evaluate_slice(mgi_render *render, const mgi_node *node, mgi_value from, mgi_value *result) {
    const mgi_node *parts[] = {node->b, node->c, node->d};
    mgi_value bounds[3];
    for (size_t i = 0; i < 3; i++) {
        bounds[i] = (mgi_value){.kind = MGI_VALUE_NONE};
        if (parts[i]) MGPT_TRY(evaluate(render, parts[i], &bounds[i]));
    }
    return mgi_jinja_slice(render, from, bounds, result);
}

static mgpt_status evaluate_kind(mgi_render *render, const mgi_node *node, mgi_value *result) {
    if (node->kind == MGI_NODE_LIST) return evaluate_sequence(render, node->a, false, result);
    mgi_value a, b;
    MGPT_TRY(evaluate(render, node->a, &a));
    switch (node->kind) {
    case MGI_NODE_CONSTANT: *result = node->value; return MGPT_OK;
    case MGI_NODE_VARIABLE: return get_variable(render, node->value, result);
    case MGI_NODE_NOT: *result = mgi_boolean_value(!mgi_value_is_true(a)); return MGPT_OK;
    case MGI_NODE_AND:
    case MGI_NODE_OR:
        *result = a;
        return mgi_value_is_true(a) == (node->kind == MGI_NODE_OR) ? MGPT_OK : evaluate(render, node->b, result);
    case MGI_NODE_CHOICE: return evaluate(render, mgi_value_is_true(a) ? node->b : node->c, result);
    case MGI_NODE_SLICE: return evaluate_slice(render, node, a, result);
    case MGI_NODE_ITEM: MGPT_TRY(evaluate(render, node->b, &b)); return mgi_jinja_get_item(render, a, b, result);
    case MGI_NODE_OPERATOR:
        MGPT_TRY(evaluate(render, node->b, &b));
        return mgi_jinja_operate(render, node->value, a, b, result);
    default: return evaluate_call(render, node, a, result);
    }
}

/* A part that is left out is undefined. */
static mgpt_status evaluate(mgi_render *render, const mgi_node *node, mgi_value *result) {
    *result = (mgi_value){.kind = MGI_VALUE_UNDEFINED, .bytes = ""};
    if (!node) return MGPT_OK;
    render->line = node->line;
    MGPT_TRY(mgi_render_descend(render));
    MGPT_TRY(evaluate_kind(render, node, result));
    render->depth--;
    return MGPT_OK;
}

/* ---- Statements ---- */

/* `jump` receives a break or a continue that ends the body early, and is NULL until then. */
static mgpt_status run_body(mgi_render *render, const mgi_node *body, const mgi_node **jump);

enum { LOOP_ATTRIBUTES = 11 };

static void describe_pass(mgi_value loop, mgi_value list, size_t index) {
    const int64_t at = (int64_t)index, count = (int64_t)list.count;
    const mgi_value missing = {.kind = MGI_VALUE_UNDEFINED, .bytes = ""};
    const struct {
        const char *name;
        mgi_value value;
    } attributes[LOOP_ATTRIBUTES] = {
        {"index0", mgi_integer_value(at)},
        {"index", mgi_integer_value(at + 1)},
        {"first", mgi_boolean_value(at == 0)},
        {"last", mgi_boolean_value(at == count - 1)},
        {"length", mgi_integer_value(count)},
        {"revindex0", mgi_integer_value(count - at - 1)},
        {"revindex", mgi_integer_value(count - at)},
        {"previtem", at > 0 ? list.items[at - 1] : missing},
        {"nextitem", at + 1 < count ? list.items[at + 1] : missing},
        {"depth0", mgi_integer_value(0)},
        {"depth", mgi_integer_value(1)},
    };
    for (size_t i = 0; i < LOOP_ATTRIBUTES; i++) {
        loop.items[2 * i] = mgi_text_value(attributes[i].name);
        loop.items[2 * i + 1] = attributes[i].value;
    }
}

static mgpt_status run_for(mgi_render *render, const mgi_node *node) {
    mgi_value source, list, loop;
    if (node->a->next) return MGI_JINJA_UNSUPPORTED(node->line, "uses a loop with several variables");
    MGPT_TRY(evaluate(render, node->b, &source));
    MGPT_TRY(mgi_value_to_list(render, source, &list));
    MGPT_TRY(mgi_make_container(render, MGI_VALUE_MAP, LOOP_ATTRIBUTES, &loop));
    const size_t outer_scope = render->scope;
    render->scope = render->variables.count;
    for (size_t i = 0; i < list.count; i++) {
        const mgi_node *jump = NULL;
        describe_pass(loop, list, i);
        MGPT_TRY(mgi_jinja_set(render, mgi_text_value("loop"), loop));
        MGPT_TRY(mgi_jinja_set(render, node->a->value, list.items[i]));
        MGPT_TRY(run_body(render, node->c, &jump));
        render->variables.count = render->scope;
        if (jump && jump->kind == MGI_NODE_BREAK) break;
    }
    render->scope = outer_scope;
    return MGPT_OK;
}

static mgpt_status run_set(mgi_render *render, const mgi_node *node) {
    mgi_value value, space;
    MGPT_TRY(evaluate(render, node->b, &value));
    if (node->a->kind == MGI_NODE_VARIABLE) return mgi_jinja_set(render, node->a->value, value);
    MGPT_TRY(evaluate(render, node->a->a, &space));
    return set_attribute(render, space, node->a->b->value, value);
}

static mgpt_status run_statement(mgi_render *render, const mgi_node *node, const mgi_node **jump) {
    mgi_value value;
    switch (node->kind) {
    case MGI_NODE_PRINT: MGPT_TRY(evaluate(render, node->a, &value)); return mgi_render_print(render, value);
    case MGI_NODE_IF:
        MGPT_TRY(evaluate(render, node->a, &value));
        return run_body(render, mgi_value_is_true(value) ? node->b : node->c, jump);
    case MGI_NODE_FOR: return run_for(render, node);
    case MGI_NODE_SET: return run_set(render, node);
    default: *jump = node; return MGPT_OK;
    }
}

static mgpt_status run_body(mgi_render *render, const mgi_node *body, const mgi_node **jump) {
    MGPT_TRY(mgi_render_descend(render));
    for (const mgi_node *node = body; node && !*jump; node = node->next) MGPT_TRY(run_statement(render, node, jump));
    render->depth--;
    return MGPT_OK;
}

mgpt_status mgi_jinja_render(const mgi_jinja *parsed, mgi_render *render) {
    const mgi_node *jump = NULL;
    /* Printing nothing allocates the output, so that it is never NULL. */
    MGPT_TRY(mgi_render_print(render, mgi_text_value("")));
    return run_body(render, parsed->body, &jump);
}
