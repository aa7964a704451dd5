#include "series/series_file.h"

#include "series/readings.h"

#include <string.h>

mgpt_status mgi_series_put_kind(mgpt_file_writer *writer, const char *kind, const char *note) {
    MGPT_TRY(mgpt_file_put_text(writer, "series.kind", kind));
    return mgpt_file_put_text(writer, "series.note", note);
}

mgpt_status mgi_series_load(const mgpt_file *file, const char *kind, mgpt_model **model, char **note) {
    const mgpt_file_info info = mgpt_file_get_info(file);
    const char *text = "model of another kind";
    if (mgpt_file_has(file, "series.kind")) MGPT_TRY(mgpt_file_get_text(file, "series.kind", &text));
    if (strcmp(text, kind) != 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s holds a %s, not a %s", info.name, text, kind);
    MGPT_TRY(mgpt_file_get_text(file, "series.note", &text));
    *note = mgi_copy_note(info.context, text);
    if (!*note) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgpt_file_load_model(file, model));
    const mgpt_model_info network = mgpt_model_get_info(*model);
    return network.dtype == MGPT_F32 && network.input.symbols == 0 ? MGPT_OK : mgi_series_refuse(file, "model");
}

mgpt_status mgi_series_get_reals(const mgpt_file *file, const char *name, bool may_be_nan, double *values,
                                 size_t count) {
    mgpt_bytes bytes;
    MGPT_TRY(mgpt_file_get_bytes(file, name, &bytes));
    if (bytes.size != count * sizeof *values) return mgi_series_refuse(file, name);
    memcpy(values, bytes.data, bytes.size);
    for (size_t i = 0; i < count; i++) {
        if (isinf(values[i]) || (isnan(values[i]) && !may_be_nan)) return mgi_series_refuse(file, name);
    }
    return MGPT_OK;
}

mgpt_status mgi_series_refuse(const mgpt_file *file, const char *name) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: its %s does not fit the rest", mgpt_file_get_info(file).name,
                     name);
}
