#include "formats/architecture.h"

#include "core/json.h"
#include "layers/built_in.h"
#include "runtime/model.h"
#include "runtime/schema.h"

#include <inttypes.h>
#include <math.h>
#include <minigpt/layers.h>
#include <string.h>

/* ---- Printing ---- */

static uint64_t limit_of(const mgpt_setting *setting) {
    return setting->kind == MGPT_SETTING_SIZE ? MGPT_MAX_SIZE : INT64_MAX;
}

static mgpt_status print_setting(void *settings, const mgpt_setting *setting, mgi_value value) {
    const char *name = setting->name;
    MGPT_REQUIRE(isfinite(value.real), "the setting %s is not finite", name);
    MGPT_REQUIRE(value.whole <= limit_of(setting), "the setting %s is %" PRIu64 "; the limit is %" PRIu64, name,
                 value.whole, limit_of(setting));
    if (value.text) return mgi_json_set_text(settings, name, value.text);
    if (setting->kind == MGPT_SETTING_REAL) return mgi_json_set(settings, name, json_real(value.real));
    if (setting->kind == MGPT_SETTING_FLAG) return mgi_json_set(settings, name, json_true());
    return mgi_json_set(settings, name, json_integer((json_int_t)value.whole));
}

mgpt_status mgi_print_settings(const mgpt_setting *schema, const void *record, json_t *object) {
    return mgi_schema_save(schema, record, print_setting, object);
}

/* In a program's own layer, what looks like padding may be a member that its table omits, so it is kept. */
static mgpt_status print_padding(const mgpt_layer_type *type, const char *settings, json_t *entry) {
    for (const mgpt_setting *member = type->settings; member && member->name; member++) {
        const mgi_padding padding = mgi_padding_after(type->settings, type->settings_size, member);
        json_int_t bytes = 0;
        memcpy(&bytes, settings + padding.offset, padding.size);
        if (bytes == 0) continue;
        if (!json_object_get(entry, "padding")) MGPT_TRY(mgi_json_set(entry, "padding", json_object()));
        MGPT_TRY(mgi_json_set(json_object_get(entry, "padding"), member->name, json_integer(bytes)));
    }
    return MGPT_OK;
}

/* Only the parts that were added from outside: `declare` makes the others again. */
static mgpt_status print_parts(const mgpt_layer *layer, json_t *parts) {
    for (size_t i = 0; i < mgpt_layer_get_info(layer).given_parts; i++) {
        const mgpt_layer *part = mgpt_part(layer, i);
        const mgpt_layer_info info = mgpt_layer_get_info(part);
        MGPT_REQUIRE(info.type->settings || info.type->settings_size == 0,
                     "the layer type %s has settings but no table of them, so a file could not rebuild it",
                     info.type->name);
        json_t *entry = json_pack("{ss ss s{} s[]}", "type", info.type->name, "name", info.name, "settings", "parts");
        MGPT_TRY(mgi_json_append(parts, entry));
        MGPT_TRY(mgi_print_settings(info.type->settings, mgpt_layer_data(part), json_object_get(entry, "settings")));
        if (!mgi_is_built_in(info.type)) MGPT_TRY(print_padding(info.type, mgpt_layer_data(part), entry));
        MGPT_TRY(print_parts(part, json_object_get(entry, "parts")));
    }
    return MGPT_OK;
}

static mgpt_status describe(const mgpt_model *model, json_t *root) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    MGPT_TRY(mgi_json_set(
        root, "input",
        json_pack("{sI sI}", "width", (json_int_t)info.input.width, "symbols", (json_int_t)info.input.symbols)));
    MGPT_TRY(mgi_json_set_text(root, "dtype", info.dtype == MGPT_F64 ? "F64" : "F32"));
    MGPT_TRY(mgi_json_set(root, "layers", json_array()));
    MGPT_TRY(print_parts(info.layers, json_object_get(root, "layers")));
    MGPT_TRY(mgi_json_set(root, "frozen", json_array()));
    for (mgpt_parameter i = 1; i <= info.parameter_count; i++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model, i);
        if (parameter.frozen) MGPT_TRY(mgi_json_append(json_object_get(root, "frozen"), json_string(parameter.name)));
    }
    return MGPT_OK;
}

mgpt_status mgi_architecture_print(const mgpt_model *model, char **text) {
    json_t *root = json_object();
    mgpt_status status = describe(model, root);
    if (status == MGPT_OK) status = mgi_json_print(mgpt_model_get_info(model).context, root, JSON_COMPACT, text);
    json_decref(root);
    return status;
}

/* ---- Parsing ---- */

static mgpt_status malformed(const char *what) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "its architecture has a missing or malformed %s", what);
}

static mgpt_status parse_setting(const void *settings, const mgpt_setting *setting, mgi_value *value) {
    const json_t *stored = json_object_get(settings, setting->name);
    if (!stored) return MGPT_OK;
    bool valid = false;
    switch (setting->kind) {
    case MGPT_SETTING_SIZE:
    case MGPT_SETTING_COUNT:
        value->whole = (uint64_t)json_integer_value(stored);
        valid = json_is_integer(stored) && value->whole <= limit_of(setting);
        break;
    case MGPT_SETTING_REAL:
        value->real = json_number_value(stored);
        valid = json_is_number(stored);
        break;
    case MGPT_SETTING_FLAG:
        value->whole = json_is_true(stored);
        valid = json_is_boolean(stored);
        break;
    case MGPT_SETTING_CHOICE:
    case MGPT_SETTING_NAME:
        value->text = json_string_value(stored);
        valid = value->text && strlen(value->text) < MGPT_NAME_SIZE;
        break;
    }
    return valid ? MGPT_OK : malformed(setting->name);
}

static mgpt_status parse_settings(const mgpt_layer_type *type, json_t *values, void *settings) {
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value) {
        if (mgi_schema_find(type->settings, name)) continue;
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "the setting \"%.100s\" of %s is unknown here; the file may come from a newer version", name,
                         type->name);
    }
    return mgi_schema_load(type->settings, settings, parse_setting, values);
}

static void parse_padding(const mgpt_layer_type *type, const json_t *values, char *settings) {
    for (const mgpt_setting *member = type->settings; member && member->name; member++) {
        const json_int_t bytes = json_integer_value(json_object_get(values, member->name));
        if (bytes == 0) continue;
        const mgi_padding padding = mgi_padding_after(type->settings, type->settings_size, member);
        memcpy(settings + padding.offset, &bytes, padding.size);
    }
}

static mgpt_status add_layer(mgpt_layer *parent, const char *type_name, const char *name, json_t *values,
                             const json_t *padding) {
    mgpt_context *context = mgpt_layer_context(parent);
    const mgpt_layer_type *type = mgpt_find_layer_type(context, type_name);
    if (!type)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "the layer type \"%.100s\" is unknown here; add it to the context's layer_types", type_name);
    char *settings = mgpt_allocate(context, type->settings_size + 1, 1);
    if (!settings) return MGPT_ERROR_MEMORY;
    mgpt_status status = parse_settings(type, values, settings);
    if (status == MGPT_OK) parse_padding(type, padding, settings);
    if (status == MGPT_OK) status = mgpt_add_layer(parent, name, type, settings);
    mgpt_free(settings);
    return status;
}

/* mgpt_add_layer limits the depth, and so this recursion. */
static mgpt_status parse_parts(mgpt_layer *parent, const json_t *parts) {
    if (!json_is_array(parts)) return malformed("list of layers");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const char *type = NULL, *name = NULL;
        json_t *entry = json_array_get(parts, i), *settings = NULL, *inner = NULL;
        if (json_unpack(entry, "{ss ss so so}", "type", &type, "name", &name, "settings", &settings, "parts", &inner) !=
                0 ||
            !json_is_object(settings))
            return malformed("layer");
        MGPT_TRY(add_layer(parent, type, name, settings, json_object_get(entry, "padding")));
        MGPT_TRY(parse_parts(mgpt_last_part(parent), inner));
    }
    return MGPT_OK;
}

static mgpt_status build(const json_t *root, mgpt_layer *layers, mgpt_model **model) {
    mgpt_model_options options = {.no_weights = true};
    const json_t *input = json_object_get(root, "input"), *dtype = json_object_get(root, "dtype");
    if (!mgi_json_get_size(json_object_get(input, "width"), MGPT_MAX_SIZE, &options.input.width) ||
        !mgi_json_get_size(json_object_get(input, "symbols"), MGPT_MAX_SIZE, &options.input.symbols))
        return malformed("input");
    if (mgi_json_is_text(dtype, "F64")) {
        options.dtype = MGPT_F64;
    } else if (!mgi_json_is_text(dtype, "F32")) {
        return malformed("dtype");
    }
    MGPT_TRY(parse_parts(layers, json_object_get(root, "layers")));
    MGPT_TRY(mgpt_model_create(layers, &options, model));

    const json_t *frozen = json_object_get(root, "frozen");
    if (!json_is_array(frozen) || json_array_size(frozen) > mgpt_model_get_info(*model).parameter_count)
        return malformed("list of frozen parameters");
    for (size_t i = 0; i < json_array_size(frozen); i++) {
        const char *name = json_string_value(json_array_get(frozen, i));
        MGPT_TRY(name ? mgpt_model_freeze(*model, name, true) : malformed("frozen parameter"));
    }
    return MGPT_OK;
}

mgpt_status mgi_architecture_parse(mgpt_context *context, const char *text, mgpt_model **model) {
    json_t *root = NULL;
    mgpt_layer *layers = NULL;
    mgpt_model *built = NULL;
    MGPT_TRY(mgi_json_parse(context, (mgpt_bytes){text, strlen(text)}, "its architecture", &root));
    mgpt_status status = mgpt_sequence_create(context, &layers);
    if (status == MGPT_OK) status = build(root, layers, &built);
    mgpt_sequence_destroy(layers);
    json_decref(root);
    if (status != MGPT_OK) {
        mgpt_model_destroy(built);
        /* The arguments that the layers refused came from the file. */
        return status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status;
    }
    *model = built;
    return MGPT_OK;
}
