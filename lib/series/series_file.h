/* What the files of the learner and the forecaster share. */
#ifndef MINIGPT_SERIES_FILE_H
#define MINIGPT_SERIES_FILE_H

#include <minigpt/file.h>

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
