/* The GPT for series: a Linear layer in, streaming blocks, and a head that starts at zero. */
#ifndef MINIGPT_SERIES_NETWORK_H
#define MINIGPT_SERIES_NETWORK_H

#include <minigpt/file.h>

typedef struct mgi_series_shape {
    size_t inputs, outputs, width, hidden, heads, blocks, window;
} mgi_series_shape;

mgpt_status mgi_series_network(mgpt_context *context, mgi_series_shape shape, uint64_t seed, mgpt_model **model);

/* Marks a file as holding a `kind`, "learner" or "forecaster", with its note. */
mgpt_status mgi_series_put_kind(mgpt_file_writer *writer, const char *kind, const char *note);

/* Loads the model and a copy of the note, unless the file holds something else. */
mgpt_status mgi_series_load(const mgpt_file *file, const char *kind, mgpt_model **model, char **note);

/* Copies an attachment of exactly `count` doubles. None may be infinite, nor NaN unless `may_be_nan`. */
mgpt_status mgi_series_get_reals(const mgpt_file *file, const char *name, bool may_be_nan, double *values,
                                 size_t count);

/* The failure for a file whose parts do not fit each other. */
mgpt_status mgi_series_refuse(const mgpt_file *file, const char *name);

#endif
