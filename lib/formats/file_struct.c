#include "formats/file_struct.h"

#include <stdio.h>
#include <string.h>

typedef struct attachments {
    mgpt_file_writer *writer; /* When saving. */
    const mgpt_file *file;    /* When loading. */
    const char *prefix;
} attachments;

typedef struct attachment_name {
    char text[2 * MGPT_NAME_SIZE];
} attachment_name;

static attachment_name name_of(const attachments *store, const mgpt_setting *member) {
    attachment_name name;
    snprintf(name.text, sizeof name.text, "%s%s", store->prefix, member->name);
    return name;
}

static bool is_text(const mgpt_setting *member) {
    return member->kind == MGPT_SETTING_CHOICE || member->kind == MGPT_SETTING_NAME;
}

static mgpt_status put_attachment(void *store, const mgpt_setting *member, mgi_value value) {
    const attachments *to = store;
    const attachment_name name = name_of(to, member);
    if (is_text(member)) return mgpt_file_put_text(to->writer, name.text, value.text);
    if (member->kind == MGPT_SETTING_REAL) return mgpt_file_put_real(to->writer, name.text, value.real);
    return mgpt_file_put_integer(to->writer, name.text, value.whole);
}

static mgpt_status get_attachment(const void *store, const mgpt_setting *member, mgi_value *value) {
    const attachments *from = store;
    const attachment_name name = name_of(from, member);
    if (!mgpt_file_has(from->file, name.text)) return MGPT_OK;
    if (is_text(member)) return mgpt_file_get_text(from->file, name.text, &value->text);
    if (member->kind == MGPT_SETTING_REAL) return mgpt_file_get_real(from->file, name.text, &value->real);
    return mgpt_file_get_integer(from->file, name.text, &value->whole);
}

mgpt_status mgi_file_put_struct(mgpt_file_writer *writer, const char *prefix, const mgpt_setting *schema,
                                const void *record) {
    return mgi_schema_save(schema, record, put_attachment, &(attachments){.writer = writer, .prefix = prefix});
}

mgpt_status mgi_file_get_struct(const mgpt_file *file, const char *prefix, const mgpt_setting *schema, void *record) {
    const mgpt_status status =
        mgi_schema_load(schema, record, get_attachment, &(attachments){.file = file, .prefix = prefix});
    /* The file's own refusals name it. The schema's, such as a size beyond this machine's size_t, do not. */
    const char *name = mgpt_file_get_info(file).name;
    const bool lacks_name =
        status == MGPT_ERROR_UNSUPPORTED || (status == MGPT_ERROR_FORMAT && !strstr(mgpt_last_error(), name));
    return lacks_name ? MGPT_FAIL(status, "%s: %s", name, mgpt_last_error()) : status;
}
