/* The schema of a struct: a table of its members by name, kind and offset, which ends with a row that has no name.
 * It is the same table, of mgpt_setting, that a layer type gives. The loops that save, load and compare any such struct
 * are here; formats/ says how a value is spelled in a file. */
#ifndef MINIGPT_RUNTIME_SCHEMA_H
#define MINIGPT_RUNTIME_SCHEMA_H

#include <minigpt/layer.h>

/* Rows of a schema. `member` may be a path, as in `schedule.steps`, and is also the row's name. */
#define MGI_MEMBER(type, member, kind)                                                                                 \
    { #member, MGPT_SETTING_##kind, offsetof(type, member), NULL }
#define MGI_CHOICE(type, member, names)                                                                                \
    { #member, MGPT_SETTING_CHOICE, offsetof(type, member), names }

/* The value of one member, outside its struct. Its kind decides which part counts, and the others are zero. */
typedef struct mgi_value {
    uint64_t whole;   /* A size, a count or a flag. */
    double real;      /* A real number. */
    const char *text; /* A name, or the name of a choice. NULL stands for an empty name or an unset choice. */
} mgi_value;

/* Where values go to and come from, such as a JSON object or a file's attachments. A getter leaves `*value` zero if the
 * store lacks the member. */
typedef mgpt_status (*mgi_value_putter)(void *store, const mgpt_setting *member, mgi_value value);
typedef mgpt_status (*mgi_value_getter)(const void *store, const mgpt_setting *member, mgi_value *value);

/* Puts each member that is not zero. So a file that does not use a newer member still loads in an older library. */
mgpt_status mgi_schema_save(const mgpt_setting *schema, const void *record, mgi_value_putter put, void *store);

/* Sets every member, to zero if the store lacks it. A choice with an unknown name is MGPT_ERROR_UNSUPPORTED. */
mgpt_status mgi_schema_load(const mgpt_setting *schema, void *record, mgi_value_getter get, const void *store);

/* Fails, naming the member and both values, unless each member of `given` is zero or the same as in `fixed`.
 * `owner` says whose the fixed values are, as in "the run to resume". */
mgpt_status mgi_schema_match(const mgpt_setting *schema, const void *given, const void *fixed, const char *owner);

/* Gives each member of `record` that is zero its value in `defaults`. Fails if a choice is out of its range. */
mgpt_status mgi_schema_fill(const mgpt_setting *schema, void *record, const void *defaults);

/* The first member in which two records differ, or NULL. */
const mgpt_setting *mgi_schema_difference(const mgpt_setting *schema, const void *first, const void *second);

/* A member's value as text, for a message. */
typedef struct mgi_shown_value {
    char text[MGPT_NAME_SIZE];
} mgi_shown_value;

mgi_shown_value mgi_member_show(const mgpt_setting *member, const void *record);

/* The row with this name, or NULL. A NULL schema has no rows. */
const mgpt_setting *mgi_schema_find(const mgpt_setting *schema, const char *name);

/* One member at a time. */
mgpt_status mgi_member_get(const mgpt_setting *member, const void *record, mgi_value *value);
mgpt_status mgi_member_set(const mgpt_setting *member, void *record, mgi_value value);

#endif
