/* Hugging Face's config.json. What is accepted must be written back as the same model. */
#include "formats/exchange/config.h"
#include "formats/exchange/pieces.h"

#include <stdlib.h>

static void check_pieces(mgpt_context *context, const mgpt_gpt_options *gpt, const mgpt_model *model) {
    mgi_piece *pieces = NULL;
    size_t count = 0, weights = 0;
    if (mgi_list_pieces(context, gpt, &pieces, &count) != MGPT_OK) return;
    for (size_t i = 0; i < count; i++) weights += pieces[i].rows * pieces[i].cols;
    if (weights != mgpt_model_get_info(model).weights) abort();
    mgpt_free(pieces);
}

static void check_round_trip(const mgi_config *config) {
    json_t *first = json_object(), *second = json_object();
    mgi_config again;
    if (mgi_config_write(config, first) == MGPT_OK &&
        (mgi_config_read(first, &again) != MGPT_OK || mgi_config_write(&again, second) != MGPT_OK ||
         !json_equal(first, second)))
        abort();
    json_decref(first);
    json_decref(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context)) abort();
    json_t *settings = NULL;
    mgi_config config;
    mgpt_model *model = NULL;
    if (mgi_json_parse(context, (mgpt_bytes){data, size}, "config.json", &settings) == MGPT_OK &&
        mgi_config_read(settings, &config) == MGPT_OK &&
        mgpt_gpt_create(context, &config.gpt, &(mgpt_model_options){.no_weights = true}, &model) == MGPT_OK) {
        check_pieces(context, &config.gpt, model);
        check_round_trip(&config);
    }
    mgpt_model_destroy(model);
    json_decref(settings);
    mgpt_context_destroy(context);
    return 0;
}
