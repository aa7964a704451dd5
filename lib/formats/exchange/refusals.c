#include "formats/exchange/refusals.h"

#include <stdio.h>
#include <string.h>

static void add(mgi_refusals *refusals, const char *key, const json_t *value, const char *verdict, const char *detail) {
    char shown[80] = "absent";
    const size_t size = json_dumpb(value, shown, sizeof shown - 1, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    const bool is_cut = size >= sizeof shown;
    if (size > 0 && !is_cut) shown[size] = '\0';

    const size_t used = strlen(refusals->text), room = sizeof refusals->text - used;
    const int length = snprintf(refusals->text + used, room, "%s\"%.60s\" is %s%s, %s%s", used ? "; " : "", key, shown,
                                is_cut ? "..." : "", verdict, detail);
    if ((size_t)length < room) return;
    refusals->text[used] = '\0';
    refusals->unlisted++;
}

void mgi_refuse_unsupported(mgi_refusals *refusals, const char *key, const json_t *value) {
    add(refusals, key, value, "which is not implemented", "");
}

void mgi_refuse_malformed(mgi_refusals *refusals, const char *key, const json_t *value, const char *expected) {
    add(refusals, key, value, "and should be ", expected);
    refusals->has_malformed = true;
}

mgpt_status mgi_refusals_status(const mgi_refusals *refusals) {
    if (!refusals->text[0]) return MGPT_OK;
    const mgpt_status status = refusals->has_malformed ? MGPT_ERROR_FORMAT : MGPT_ERROR_UNSUPPORTED;
    if (!refusals->unlisted) return MGPT_FAIL(status, "%s", refusals->text);
    return MGPT_FAIL(status, "%s; and %zu more", refusals->text, refusals->unlisted);
}
