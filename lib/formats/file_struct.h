/* A struct in a model file: each member of its schema is an attachment, named by a prefix and the member's name. */
#ifndef MINIGPT_FORMATS_FILE_STRUCT_H
#define MINIGPT_FORMATS_FILE_STRUCT_H

#include "runtime/schema.h"

#include <minigpt/file.h>

/* A member that is zero is left out of the file, and one that the file lacks is zero. */
mgpt_status mgi_file_put_struct(mgpt_file_writer *writer, const char *prefix, const mgpt_setting *schema,
                                const void *record);
mgpt_status mgi_file_get_struct(const mgpt_file *file, const char *prefix, const mgpt_setting *schema, void *record);

/* The schema of mgpt_optimizer_options, without its type. */
extern const mgpt_setting mgi_optimizer_schema[];

#endif
