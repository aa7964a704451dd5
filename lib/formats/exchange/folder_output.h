/* Writing a folder of files that belong together. */
#ifndef MINIGPT_FORMATS_EXCHANGE_FOLDER_OUTPUT_H
#define MINIGPT_FORMATS_EXCHANGE_FOLDER_OUTPUT_H

#include "formats/exchange/export.h"
#include "formats/safetensors.h"

/* A file is either a JSON object, whose keys `describe` sets, or whatever `write` appends. */
typedef struct mgi_folder_file {
    const char *name;
    mgpt_status (*describe)(const mgi_exporter *exporter, json_t *object);
    mgpt_status (*write)(const mgi_exporter *exporter, mgpt_output *output);
} mgi_folder_file;

enum { MGI_MAX_FOLDER_FILES = 6 };

typedef struct mgi_folder_layout {
    mgi_folder_file files[MGI_MAX_FOLDER_FILES]; /* A folder that has the first of these is an earlier export. */
    /* The names of other files that a reader would mix with these, ending with NULL. `#` stands for a digit. */
    const char *const *stale;
} mgi_folder_layout;

/* Makes the folder if need be, replaces its files once all have been written, and then removes the stale ones. The
 * exporter's rules must allow each replacement and removal; NULL allows them only in an earlier export. */
mgpt_status mgi_folder_write(const mgi_exporter *exporter, const char *folder, const mgi_folder_layout *layout);

/* Starts a safetensors file, whose tensors' bytes must follow in this order. It frees `metadata`. */
mgpt_status mgi_write_safetensors_header(mgpt_context *context, json_t *metadata, const mgi_stored_tensor *tensors,
                                         size_t count, mgpt_output *output);

#endif
