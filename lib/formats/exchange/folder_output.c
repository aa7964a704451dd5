#include "formats/exchange/folder_output.h"

#include "core/file_output.h"
#include "formats/exchange/folder.h"

#include <string.h>

mgpt_status mgi_write_safetensors_header(mgpt_context *context, json_t *metadata, const mgi_stored_tensor *tensors,
                                         size_t count, mgpt_output *output) {
    char *header = NULL;
    size_t size = 0;
    mgpt_status status = mgi_safetensors_header(context, metadata, tensors, count, &header, &size);
    if (status == MGPT_OK) status = mgpt_output_write(output, header, size);
    json_decref(metadata);
    mgpt_free(header);
    return status;
}

static mgpt_status write_json(const mgi_exporter *exporter, const mgi_folder_file *file, mgpt_output *output) {
    json_t *object = json_object();
    char *text = NULL;
    mgpt_status status = file->describe(exporter, object);
    if (status == MGPT_OK)
        status = mgi_json_print(exporter->context, object, JSON_INDENT(2) | JSON_REAL_PRECISION(15), &text);
    if (status == MGPT_OK) status = mgpt_output_write(output, text, strlen(text));
    mgpt_free(text);
    json_decref(object);
    return status == MGPT_OK ? mgpt_output_write(output, "\n", 1) : status;
}

static mgpt_status write_files(const mgi_exporter *exporter, const char *folder, const mgi_folder_file *files,
                               mgpt_output **outputs) {
    for (size_t i = 0; files[i].name; i++) {
        const mgi_path path = mgi_join_path(folder, files[i].name);
        MGPT_TRY(mgpt_output_create(exporter->context, path.text, &outputs[i]));
        MGPT_TRY(files[i].write ? files[i].write(exporter, outputs[i]) : write_json(exporter, &files[i], outputs[i]));
        MGPT_TRY(mgi_output_sync(outputs[i]));
    }
    for (size_t i = 0; files[i].name; i++) MGPT_TRY(mgpt_output_commit(outputs[i]));
    return MGPT_OK;
}

static bool matches(const char *pattern, const char *name) {
    while (*pattern && (*pattern == '#' ? *name >= '0' && *name <= '9' : *pattern == *name)) pattern++, name++;
    return !*pattern && !*name;
}

static bool is_stale(const mgi_folder_layout *layout, const char *path) {
    for (const char *const *pattern = layout->stale; *pattern; pattern++)
        if (matches(*pattern, strrchr(path, '/') + 1)) return true;
    return false;
}

/* `present` lists the paths in the folder. `claims` gets one for each file of the layout. */
static mgpt_status claim_files(mgpt_context *context, const char *folder, const mgi_folder_layout *layout,
                               const mgpt_output_rules *rules, char *const *present, mgpt_claim **claims) {
    const mgpt_output_rules usual = {.overwrite = mgi_folder_has(folder, layout->files[0].name),
                                     .remedy = "export to another folder, or give rules that allow overwriting"};
    if (!rules) rules = &usual;
    for (const mgi_folder_file *file = layout->files; file->name; file++) {
        const mgi_path path = mgi_join_path(folder, file->name);
        MGPT_TRY(mgpt_claim_create(context, path.text, rules, claims++));
    }
    for (; *present; present++)
        if (is_stale(layout, *present)) MGPT_TRY(mgpt_check_output(context, *present, rules));
    return MGPT_OK;
}

mgpt_status mgi_folder_write(const mgi_exporter *exporter, const char *folder, const mgi_folder_layout *layout) {
    const bool is_new = mgpt_path_get_kind(folder) != MGPT_PATH_FOLDER;
    if (is_new) MGPT_TRY(mgi_os_make_folder(folder));
    char **present = NULL;
    size_t count = 0;
    mgpt_output *outputs[MGI_MAX_FOLDER_FILES] = {0};
    mgpt_claim *claims[MGI_MAX_FOLDER_FILES] = {0};
    mgpt_status status = mgpt_folder_list(exporter->context, folder, &present, &count);
    if (status == MGPT_OK) status = claim_files(exporter->context, folder, layout, exporter->rules, present, claims);
    if (status == MGPT_OK) status = write_files(exporter, folder, layout->files, outputs);
    for (size_t i = 0; status == MGPT_OK && i < count; i++)
        if (is_stale(layout, present[i])) status = mgi_os_remove_file(present[i]);
    for (size_t i = 0; i < MGI_MAX_FOLDER_FILES; i++) {
        mgpt_output_destroy(outputs[i]);
        mgpt_claim_destroy(claims[i]);
    }
    mgpt_free(present);
    if (status != MGPT_OK && is_new) mgi_os_remove_folder(folder);
    return status;
}
