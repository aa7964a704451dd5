/* How a sentence-transformers folder makes one vector of a text. modules.json lists the steps: the network, a pooling
 * whose settings are in a subfolder, and perhaps a normalization. */
#include "formats/exchange/folder.h"
#include "formats/exchange/refusals.h"
#include "formats/exchange/side_files.h"

#include <string.h>

static const char MODULES[] = "modules.json", LIMITS[] = "sentence_bert_config.json";

/* Each mode has a flag of its own, or in newer folders is the value of "pooling_mode". */
static mgpt_status choose_pooling(json_t *config, mgpt_pooling *pooling) {
    static const struct {
        const char *flag, *name;
        mgpt_pooling pooling;
    } modes[] = {{"pooling_mode_mean_tokens", "mean", MGPT_POOL_MEAN},
                 {"pooling_mode_cls_token", "cls", MGPT_POOL_FIRST},
                 {"pooling_mode_lasttoken", "lasttoken", MGPT_POOL_LAST}};
    mgi_refusals refusals = {0};
    const char *key;
    json_t *value;
    json_object_foreach(config, key, value) {
        if (!strstr(key, "pooling_mode") || !mgi_json_is_set(value)) continue;
        const mgpt_pooling earlier = *pooling;
        for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
            if (strcmp(key, modes[i].flag) == 0 || mgi_json_is_text(value, modes[i].name)) *pooling = modes[i].pooling;
        /* Two modes would put their vectors side by side. */
        if (earlier || !*pooling) mgi_refuse_unsupported(&refusals, key, value);
    }
    MGPT_TRY(mgi_refusals_status(&refusals));
    MGPT_REQUIRE(*pooling, "no pooling mode is switched on");
    return MGPT_OK;
}

static mgpt_status read_pooling(mgpt_context *context, const char *folder, const char *subfolder,
                                mgpt_pooling *pooling) {
    const mgi_path name = mgi_join_path(subfolder, "config.json");
    json_t *config = NULL;
    MGPT_TRY(mgi_folder_parse_optional(context, folder, name.text, &config));
    if (!config) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no %s, which its %s names", folder, name.text, MODULES);
    const mgpt_status status = choose_pooling(config, pooling);
    json_decref(config);
    return mgi_folder_blame(folder, name.text, status);
}

static mgpt_status read_module(mgpt_context *context, const char *folder, const json_t *module,
                               mgpt_sentence_options *sentence) {
    const char *type = json_string_value(json_object_get(module, "type"));
    const char *path = json_string_value(json_object_get(module, "path"));
    const char *kind = type ? strrchr(type, '.') : NULL;
    if (kind && strcmp(kind, ".Transformer") == 0) return MGPT_OK;
    if (kind && strcmp(kind, ".Pooling") == 0 && mgi_is_plain_name(path))
        return read_pooling(context, folder, path, &sentence->pooling);
    if (kind && strcmp(kind, ".Normalize") == 0) {
        sentence->normalize = true;
        return MGPT_OK;
    }
    mgi_refusals refusals = {0};
    mgi_refuse_unsupported(&refusals, "type", json_object_get(module, "type"));
    return mgi_folder_blame(folder, MODULES, mgi_refusals_status(&refusals));
}

static mgpt_status read_limits(mgpt_context *context, const char *folder, mgpt_sentence_options *sentence) {
    json_t *config = NULL;
    MGPT_TRY(mgi_folder_parse_optional(context, folder, LIMITS, &config));
    const json_t *length = json_object_get(config, "max_seq_length"), *lower = json_object_get(config, "do_lower_case");
    mgi_refusals refusals = {0};
    if (mgi_json_is_set(length) && !mgi_json_get_size(length, MGPT_MAX_SIZE, &sentence->max_tokens))
        mgi_refuse_malformed(&refusals, "max_seq_length", length, "a count of tokens");
    if (mgi_json_is_set(lower)) mgi_refuse_unsupported(&refusals, "do_lower_case", lower);
    json_decref(config);
    return mgi_folder_blame(folder, LIMITS, mgi_refusals_status(&refusals));
}

mgpt_status mgi_import_sentence_options(mgpt_context *context, const char *folder, mgpt_sentence_options *sentence) {
    if (!mgi_folder_has(folder, MODULES)) return MGPT_OK;
    json_t *modules = NULL;
    mgpt_status status = mgi_folder_parse(context, folder, MODULES, JSON_ARRAY, &modules);
    for (size_t i = 0; status == MGPT_OK && i < json_array_size(modules); i++)
        status = read_module(context, folder, json_array_get(modules, i), sentence);
    json_decref(modules);
    return status == MGPT_OK ? read_limits(context, folder, sentence) : status;
}
