/* The members of the options structs by name, so that one loop saves them, one loads them and one compares them. */
#ifndef MINIGPT_TEXT_FIELDS_H
#define MINIGPT_TEXT_FIELDS_H

#include <minigpt/training.h>

typedef enum mgpt_field_kind {
    MGPT_FIELD_SIZE,
    MGPT_FIELD_UINT64,
    MGPT_FIELD_REAL,
    MGPT_FIELD_FLAG,
    MGPT_FIELD_CHOICE /* An enum; `choices` names its values from 1. */
} mgpt_field_kind;

/* A table of fields ends with one that has no name. */
typedef struct mgpt_field {
    const char *name;
    mgpt_field_kind kind;
    size_t offset;
    const char *const *choices;
} mgpt_field;

#define MGPT_FIELD(type, member, kind, choices)                                                                        \
    { #member, MGPT_FIELD_##kind, offsetof(type, member), choices }

extern const mgpt_field mgpt_description_fields[];
extern const mgpt_field mgpt_training_fields[];  /* Of mgpt_training_settings, but for its model and its optimizer. */
extern const mgpt_field mgpt_optimizer_fields[]; /* All but the type. */

/* A field that is zero is left out of the file, and one that the file lacks is zero. */
mgpt_status mgpt_put_fields(mgpt_file_writer *writer, const char *prefix, const mgpt_field *fields, const void *values);
mgpt_status mgpt_get_fields(const mgpt_file *file, const char *prefix, const mgpt_field *fields, void *values);

/* Fails, naming the field and both values, unless each field of `given` is zero or the same as in `fixed`.
 * `owner` says whose the fixed values are. */
mgpt_status mgpt_match_fields(const mgpt_field *fields, const void *given, const void *fixed, const char *owner);

/* The same for descriptions, of which only the options of the fixed one's kind count. */
mgpt_status mgpt_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner);

#endif
