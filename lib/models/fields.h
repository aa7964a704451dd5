/* The members of the options structs by name, so that one loop saves them, one loads them and one compares them. */
#ifndef MINIGPT_MODELS_FIELDS_H
#define MINIGPT_MODELS_FIELDS_H

#include <minigpt/training.h>

typedef enum mgi_field_kind {
    MGI_FIELD_SIZE,
    MGI_FIELD_UINT64,
    MGI_FIELD_REAL,
    MGI_FIELD_FLAG,
    MGI_FIELD_CHOICE /* An enum; `choices` names its values from 1. */
} mgi_field_kind;

/* A table of fields ends with one that has no name. */
typedef struct mgi_field {
    const char *name;
    mgi_field_kind kind;
    size_t offset;
    const char *const *choices;
} mgi_field;

#define MGI_FIELD(type, member, kind, choices)                                                                         \
    { #member, MGI_FIELD_##kind, offsetof(type, member), choices }

extern const mgi_field mgi_description_fields[];
extern const mgi_field mgi_training_fields[];  /* Of mgpt_training_settings, but for its model and its optimizer. */
extern const mgi_field mgi_optimizer_fields[]; /* All but the type. */

/* A field that is zero is left out of the file, and one that the file lacks is zero. */
mgpt_status mgi_put_fields(mgpt_file_writer *writer, const char *prefix, const mgi_field *fields, const void *values);
mgpt_status mgi_get_fields(const mgpt_file *file, const char *prefix, const mgi_field *fields, void *values);

/* Fails, naming the field and both values, unless each field of `given` is zero or the same as in `fixed`.
 * `owner` says whose the fixed values are. */
mgpt_status mgi_match_fields(const mgi_field *fields, const void *given, const void *fixed, const char *owner);

/* The same for descriptions, of which only the options of the fixed one's kind count. */
mgpt_status mgi_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner);

#endif
