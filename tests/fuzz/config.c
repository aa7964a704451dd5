/* Hugging Face's config.json. What is accepted must be written back as the same model. */
#include "formats/exchange/config.h"
#include "formats/exchange/mapping.h"
#include "models/description.h"

#include <stdlib.h>

static void check_mapping(mgpt_context *context, const mgpt_gpt_options *gpt, const mgpt_model *model) {
    mgi_mapping mapping = {0};
    const mgpt_status status = mgi_map_tensors(context, gpt, &mapping);
    size_t weights = 0;
    for (size_t i = 0; i < mapping.count; i++) weights += mapping.tensors[i].rows * mapping.tensors[i].cols;
    if (status != MGPT_ERROR_MEMORY && weights != mgpt_model_get_info(model).weights) abort();
    mgpt_free(mapping.tensors);
}

static void check_round_trip(const mgpt_gpt_options *gpt) {
    json_t *config = json_object();
    mgpt_description again = {0};
    if (mgi_config_write(gpt, config) == MGPT_OK &&
        (mgi_config_read(config, &again.gpt) != MGPT_OK ||
         mgi_schema_difference(mgi_description_schema, &(mgpt_description){.gpt = *gpt}, &again)))
        abort();
    json_decref(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context)) abort();
    json_t *settings = NULL;
    mgpt_gpt_options gpt;
    mgpt_model *model = NULL;
    if (mgi_json_parse(context, (mgpt_bytes){data, size}, "config.json", &settings) == MGPT_OK &&
        mgi_config_read(settings, &gpt) == MGPT_OK &&
        mgpt_gpt_create(context, &gpt, &(mgpt_model_options){.no_weights = true}, &model) == MGPT_OK) {
        check_mapping(context, &gpt, model);
        check_round_trip(&gpt);
    }
    mgpt_model_destroy(model);
    json_decref(settings);
    mgpt_context_destroy(context);
    return 0;
}
