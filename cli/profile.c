#include "profile.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const method_names[MGPT_METHOD_COUNT] = {"forward", "calc_hidden_gradient", "calc_delta_weights",
                                                            "update_weights"};

/* "block12.attention" gives "block*.attention". A layer with no name of its own also shows its type. */
static void name_entry(const mgpt_layer *layer, char name[2 * MGPT_NAME_SIZE]) {
    const mgpt_layer_info info = mgpt_layer_get_info(layer);
    const char *rest = info.path;
    const char *block = "";
    if (strncmp(rest, "block", strlen("block")) == 0 && isdigit((unsigned char)rest[strlen("block")])) {
        rest += strcspn(rest, ".");
        block = "block*";
    }
    const bool named = info.name[0] != '\0';
    snprintf(name, 2 * MGPT_NAME_SIZE, "%s%s%s%s%s", block, rest, named ? "" : (info.path[0] ? " (" : "("),
             named ? "" : info.type->name, named ? "" : ")");
}

static double own_seconds(const mgpt_trainer *trainer, const mgpt_layer *layer, mgpt_method method) {
    double seconds = mgpt_trainer_seconds(trainer, layer, method);
    for (size_t i = 0; i < mgpt_part_count(layer); i++) {
        seconds -= mgpt_trainer_seconds(trainer, mgpt_part(layer, i), method);
    }
    return fmax(seconds, 0);
}

static double seconds_of(const json_t *entry, int method) {
    return json_real_value(json_object_get(entry, method_names[method]));
}

static double total_of(const json_t *entry) {
    double total = 0;
    for (int method = 0; method < MGPT_METHOD_COUNT; method++) total += seconds_of(entry, method);
    return total;
}

static bool add_layer(json_t *entries, const mgpt_trainer *trainer, const mgpt_layer *layer) {
    char name[2 * MGPT_NAME_SIZE];
    name_entry(layer, name);
    if (!json_object_get(entries, name)) json_object_set_new(entries, name, json_pack("{ss}", "layer", name));
    json_t *entry = json_object_get(entries, name);
    for (int method = 0; method < MGPT_METHOD_COUNT; method++) {
        const double seconds = seconds_of(entry, method) + own_seconds(trainer, layer, (mgpt_method)method);
        if (json_object_set_new(entry, method_names[method], json_real(seconds)) != 0) return false;
    }
    for (size_t i = 0; i < mgpt_part_count(layer); i++) {
        if (!add_layer(entries, trainer, mgpt_part(layer, i))) return false;
    }
    return true;
}

json_t *cli_gather_profile(const mgpt_model *model, const mgpt_trainer *trainer) {
    json_t *entries = json_object();
    json_t *profile = add_layer(entries, trainer, mgpt_model_get_info(model).layers) ? json_array() : NULL;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        json_t *entry = json_object_iter_value(at);
        if (total_of(entry) > 0) json_array_append(profile, entry);
    }
    json_decref(entries);
    return profile;
}

static void print_row(const char *name, const double seconds[MGPT_METHOD_COUNT], double scale, double total) {
    double sum = 0;
    printf("%-32s", name);
    for (int method = 0; method < MGPT_METHOD_COUNT; method++) {
        printf(" %9.3f", scale * seconds[method]);
        sum += seconds[method];
    }
    printf(" %9.3f %6.1f%%\n", scale * sum, 100 * sum / total);
}

void cli_print_profile(const json_t *profile, uint64_t steps, double total) {
    if (json_array_size(profile) == 0 || steps == 0) return;
    const double least_share = 0.001;
    const double scale = 1000 / (double)steps;
    double sums[MGPT_METHOD_COUNT] = {0};
    double rest = total;
    printf("%-32s %9s %9s %9s %9s %9s %7s\n", "milliseconds a step", "forward", "hidden", "delta", "update", "total",
           "share");
    for (size_t i = 0; i < json_array_size(profile); i++) {
        const json_t *entry = json_array_get(profile, i);
        double seconds[MGPT_METHOD_COUNT];
        for (int method = 0; method < MGPT_METHOD_COUNT; method++) {
            seconds[method] = seconds_of(entry, method);
            sums[method] += seconds[method];
        }
        rest -= total_of(entry);
        if (total_of(entry) < least_share * total) continue;
        print_row(json_string_value(json_object_get(entry, "layer")), seconds, scale, total);
    }
    print_row("all layers", sums, scale, total);
    printf("%-72s %9.3f %6.1f%%\n", "the rest: loss, begin_step (with Muon's products), validation, saving",
           scale * rest, 100 * rest / total);
}
