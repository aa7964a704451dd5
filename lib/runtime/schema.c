#include "runtime/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The name of a choice that is zero. Saving leaves it out, but older checkpoints spell it. */
static const char UNSET[] = "none";

static mgpt_status name_choice(const mgpt_setting *member, int choice, const char **name) {
    if (choice == 0) return MGPT_OK;
    for (int i = 0; member->choices[i]; i++) {
        *name = member->choices[i];
        if (choice == i + 1) return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the setting %s is %d, which is none of its choices", member->name, choice);
}

static mgpt_status find_choice(const mgpt_setting *member, const char *name, int *choice) {
    *choice = 0;
    for (int i = 0; name && member->choices[i]; i++)
        if (strcmp(member->choices[i], name) == 0) *choice = i + 1;
    if (*choice || !name || strcmp(name, UNSET) == 0) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                     "the choice \"%.100s\" of %s is unknown here; the file may come from a newer version", name,
                     member->name);
}

static mgpt_status unknown_kind(const mgpt_setting *member) {
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the setting %s is of no known kind", member->name);
}

mgpt_status mgi_member_get(const mgpt_setting *member, const void *record, mgi_value *value) {
    const void *at = (const char *)record + member->offset;
    *value = (mgi_value){0};
    switch (member->kind) {
    case MGPT_SETTING_SIZE: value->whole = *(const size_t *)at; return MGPT_OK;
    case MGPT_SETTING_COUNT: value->whole = *(const uint64_t *)at; return MGPT_OK;
    case MGPT_SETTING_FLAG: value->whole = *(const bool *)at; return MGPT_OK;
    case MGPT_SETTING_REAL: value->real = *(const double *)at; return MGPT_OK;
    case MGPT_SETTING_NAME: value->text = *(const char *)at ? at : NULL; return MGPT_OK;
    case MGPT_SETTING_CHOICE: return name_choice(member, *(const int *)at, &value->text);
    }
    return unknown_kind(member);
}

static mgpt_status too_large(const mgpt_setting *member) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "the setting %s is malformed: its value is too large", member->name);
}

mgpt_status mgi_member_set(const mgpt_setting *member, void *record, mgi_value value) {
    void *at = (char *)record + member->offset;
    switch (member->kind) {
    case MGPT_SETTING_SIZE:
        *(size_t *)at = (size_t)value.whole;
        return *(size_t *)at == value.whole ? MGPT_OK : too_large(member);
    case MGPT_SETTING_COUNT: *(uint64_t *)at = value.whole; return MGPT_OK;
    case MGPT_SETTING_FLAG: *(bool *)at = value.whole != 0; return MGPT_OK;
    case MGPT_SETTING_REAL: *(double *)at = value.real; return MGPT_OK;
    case MGPT_SETTING_NAME:
        return snprintf(at, MGPT_NAME_SIZE, "%s", value.text ? value.text : "") < MGPT_NAME_SIZE ? MGPT_OK
                                                                                                 : too_large(member);
    case MGPT_SETTING_CHOICE: return find_choice(member, value.text, at);
    }
    return unknown_kind(member);
}

static bool is_zero(mgi_value value) { return value.whole == 0 && value.real == 0 && !value.text; }

const mgpt_setting *mgi_schema_find(const mgpt_setting *schema, const char *name) {
    for (const mgpt_setting *member = schema; member && member->name; member++)
        if (strcmp(member->name, name) == 0) return member;
    return NULL;
}

mgpt_status mgi_schema_save(const mgpt_setting *schema, const void *record, mgi_value_putter put, void *store) {
    for (const mgpt_setting *member = schema; member && member->name; member++) {
        mgi_value value;
        MGPT_TRY(mgi_member_get(member, record, &value));
        if (!is_zero(value)) MGPT_TRY(put(store, member, value));
    }
    return MGPT_OK;
}

mgpt_status mgi_schema_load(const mgpt_setting *schema, void *record, mgi_value_getter get, const void *store) {
    for (const mgpt_setting *member = schema; member && member->name; member++) {
        mgi_value value = {0};
        MGPT_TRY(get(store, member, &value));
        MGPT_TRY(mgi_member_set(member, record, value));
    }
    return MGPT_OK;
}

/* MGPT_ZERO asks for zero, so it equals zero. */
static bool are_equal(mgi_value a, mgi_value b) {
    const bool same_text = a.text && b.text ? strcmp(a.text, b.text) == 0 : a.text == b.text;
    return same_text && a.whole == b.whole && fabs(a.real - b.real) <= MGPT_ZERO;
}

mgi_shown_value mgi_member_show(const mgpt_setting *member, const void *record) {
    mgi_shown_value shown = {"invalid"};
    mgi_value value;
    if (mgi_member_get(member, record, &value) != MGPT_OK) return shown;
    const size_t size = sizeof shown.text;
    switch (member->kind) {
    case MGPT_SETTING_CHOICE:
    case MGPT_SETTING_NAME: snprintf(shown.text, size, "%s", value.text ? value.text : UNSET); break;
    case MGPT_SETTING_FLAG: snprintf(shown.text, size, "%s", value.whole ? "on" : "off"); break;
    case MGPT_SETTING_REAL: snprintf(shown.text, size, "%g", value.real == MGPT_ZERO ? 0 : value.real); break;
    default: snprintf(shown.text, size, "%" PRIu64, value.whole);
    }
    return shown;
}

static bool member_is_equal(const mgpt_setting *member, const void *first, const void *second) {
    mgi_value a, b;
    return mgi_member_get(member, first, &a) == MGPT_OK && mgi_member_get(member, second, &b) == MGPT_OK &&
           are_equal(a, b);
}

const mgpt_setting *mgi_schema_difference(const mgpt_setting *schema, const void *first, const void *second) {
    for (const mgpt_setting *member = schema; member->name; member++)
        if (!member_is_equal(member, first, second)) return member;
    return NULL;
}

mgpt_status mgi_schema_match(const mgpt_setting *schema, const void *given, const void *fixed, const char *owner) {
    for (const mgpt_setting *member = schema; member->name; member++) {
        mgi_value wanted;
        MGPT_TRY(mgi_member_get(member, given, &wanted));
        MGPT_REQUIRE(is_zero(wanted) || member_is_equal(member, given, fixed),
                     "%s is %s, but %s has %s; leave it unset", member->name, mgi_member_show(member, given).text,
                     owner, mgi_member_show(member, fixed).text);
    }
    return MGPT_OK;
}

mgpt_status mgi_schema_fill(const mgpt_setting *schema, void *record, const void *defaults) {
    for (const mgpt_setting *member = schema; member->name; member++) {
        mgi_value value;
        MGPT_TRY(mgi_member_get(member, record, &value));
        if (!is_zero(value)) continue;
        MGPT_TRY(mgi_member_get(member, defaults, &value));
        MGPT_TRY(mgi_member_set(member, record, value));
    }
    return MGPT_OK;
}
