/* Checks a layer's settings against its table of them, from which a model file would rebuild the layer. */
#include "runtime/model.h"

#include <math.h>
#include <string.h>

static const size_t kind_sizes[] = {[MGPT_SETTING_SIZE] = sizeof(size_t), [MGPT_SETTING_REAL] = sizeof(double),
                                    [MGPT_SETTING_FLAG] = sizeof(bool),   [MGPT_SETTING_CHOICE] = sizeof(int),
                                    [MGPT_SETTING_NAME] = MGPT_NAME_SIZE, [MGPT_SETTING_COUNT] = sizeof(uint64_t)};

static mgpt_status check_value(const mgpt_setting *setting, const void *value) {
    if (setting->kind == MGPT_SETTING_SIZE) {
        const size_t size = *(const size_t *)value;
        MGPT_REQUIRE(size <= MGPT_MAX_SIZE, "%s is %zu, but the most is %d", setting->name, size, MGPT_MAX_SIZE);
    } else if (setting->kind == MGPT_SETTING_COUNT) {
        MGPT_REQUIRE(*(const uint64_t *)value <= INT64_MAX, "%s is above 2^63 - 1", setting->name);
    } else if (setting->kind == MGPT_SETTING_REAL) {
        MGPT_REQUIRE(isfinite(*(const double *)value), "%s is not a finite number", setting->name);
    } else if (setting->kind == MGPT_SETTING_CHOICE) {
        int count = 0, choice;
        while (setting->choices[count]) count++;
        memcpy(&choice, value, sizeof choice);
        MGPT_REQUIRE(choice >= 0 && choice <= count, "%s is %d, but the choices run from 1 to %d", setting->name,
                     choice, count);
    } else if (setting->kind == MGPT_SETTING_NAME) {
        MGPT_REQUIRE(memchr(value, 0, MGPT_NAME_SIZE), "%s has no terminator", setting->name);
    }
    return MGPT_OK;
}

mgi_padding mgi_padding_after(const mgpt_setting *table, size_t settings_size, const mgpt_setting *member) {
    const size_t start = member->offset + kind_sizes[member->kind];
    size_t end = settings_size;
    for (const mgpt_setting *other = table; other->name; other++) {
        if (other->offset + kind_sizes[other->kind] > start) end = size_min(end, size_max(other->offset, start));
    }
    /* What follows the settings in the layer's data may need more alignment than any of them. */
    return (mgi_padding){start, size_min(end, size_round_up(start, _Alignof(uint64_t))) - start};
}

/* Whether a model file keeps a byte: it belongs to a listed member, or may be the padding that follows one. */
static bool is_saved(const mgpt_setting *table, size_t settings_size, size_t byte) {
    for (const mgpt_setting *member = table; member->name; member++) {
        const mgi_padding padding = mgi_padding_after(table, settings_size, member);
        if (byte >= member->offset && byte < padding.offset + padding.size) return true;
    }
    return false;
}

mgpt_status mgi_check_settings(const mgpt_layer *layer) {
    const mgpt_setting *table = layer->vtable.settings;
    if (!table) return MGPT_OK; /* Such a layer works, but cannot be saved if it has settings. */
    const unsigned char *settings = layer->data;
    const size_t size = layer->vtable.settings_size;
    for (const mgpt_setting *setting = table; setting->name; setting++) {
        MGPT_REQUIRE((size_t)setting->kind < sizeof kind_sizes / sizeof *kind_sizes &&
                         size_add(setting->offset, kind_sizes[setting->kind]) <= size &&
                         (setting->kind != MGPT_SETTING_CHOICE || setting->choices),
                     "the setting %s needs a known kind, a place within settings_size, and any choices", setting->name);
        MGPT_TRY(check_value(setting, settings + setting->offset));
    }
    /* A file would lose any other byte that is set. This also refuses a MGPT_RESERVED member that is not zero. */
    for (size_t byte = 0; byte < size; byte++) {
        MGPT_REQUIRE(is_saved(table, size, byte) || settings[byte] == 0,
                     "byte %zu of its settings is set, but its table of settings has no member there, so a saved model "
                     "would lose it; list every member, and leave `reserved` zero",
                     byte);
    }
    return MGPT_OK;
}
