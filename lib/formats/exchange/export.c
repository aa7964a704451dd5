#include "formats/exchange/export.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "formats/exchange/config.h"
#include "formats/weights.h"
#include "models/description.h"
#include "models/families/family.h"
#include "models/language_model.h"
#include "tokenizer/exchange.h"

#include <string.h>

static mgpt_status refuse(const char *format, const char *name, const char *what) {
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                     "%s has no form for the %s %s; a GPT exports if it is trained with --arch llama --tokenizer bpe",
                     format, name, what);
}

/* Other programs have the model if its config.json reads back as the same options. */
static mgpt_status check_round_trip(const mgi_exporter *exporter, const char *format) {
    const mgpt_description ours = {.gpt = exporter->gpt, .sentence = exporter->info.description.sentence};
    mgpt_description theirs = {0};
    json_t *config = json_object();
    mgpt_status status = mgi_config_write(&ours.gpt, config);
    if (status == MGPT_OK) status = mgi_config_read(config, &theirs.gpt);
    json_decref(config);
    if (status == MGPT_ERROR_MEMORY) return status;
    if (status != MGPT_OK)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s's %s cannot be this model: %s", format, mgi_family_name(&ours.gpt),
                         mgpt_last_error());
    const mgpt_setting *lost = mgi_schema_difference(mgi_description_schema, &ours, &theirs);
    if (!lost) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s's %s has no %s %s", format, mgi_family_name(&ours.gpt),
                     strchr(lost->name, '.') + 1, mgi_member_show(lost, &ours).text);
}

static mgpt_status describe_export(mgi_exporter *exporter, const char *format) {
    const mgpt_description *description = &exporter->info.description;
    if (description->kind != MGPT_GPT)
        return refuse(format, mgpt_network_kind_names[description->kind - MGPT_GPT], "model");
    mgpt_gpt_options *gpt = &exporter->gpt;
    *gpt = description->gpt;
    const mgi_family *family = mgi_family_of(gpt);
    if (!family->model_type) return refuse(format, mgi_family_name(gpt), "architecture");
    if (exporter->tokenizer.kind == MGPT_TOKENIZER_CHAR || exporter->tokenizer.kind == MGPT_TOKENIZER_BYTE)
        return refuse(format, exporter->tokenizer.name, "tokenizer");
    gpt->dropout = 0;
    gpt->lora = (mgpt_lora_options){0};
    /* A bias that the family has and this model lacks is written as zeros. */
    gpt->no_bias = false;
    if (gpt->biases < family->defaults.biases) gpt->biases = family->defaults.biases;
    return check_round_trip(exporter, format);
}

/* The description and the network come from different parts of a file, so they may disagree. */
static mgpt_status check_network(const mgi_exporter *exporter) {
    const mgpt_model *network = exporter->info.network;
    const bool adds_biases = exporter->gpt.biases != exporter->info.description.gpt.biases;
    for (size_t i = 0; i < exporter->mapping.count; i++) {
        const mgi_mapped_tensor *tensor = &exporter->mapping.tensors[i];
        const mgpt_parameter_info found = mgpt_model_parameter(network, mgpt_model_find(network, tensor->parameter));
        const bool fits = found.name ? found.weight.rows * found.weight.cols == tensor->total &&
                                           (tensor->is_vector || found.weight.cols == tensor->cols)
                                     : adds_biases && tensor->is_vector && !tensor->is_gain;
        MGPT_REQUIRE(fits, "the network does not match its description at %s", tensor->parameter);
    }
    return MGPT_OK;
}

mgpt_status mgi_exporter_start(mgi_exporter *exporter, const mgpt_language_model *model, const char *format,
                               const mgpt_export_options *options) {
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    const mgpt_export_options chosen = options ? *options : (mgpt_export_options){0};
    MGPT_TRY(mgi_quantization_of(chosen.quantize, chosen.bits, &exporter->quantization));
    exporter->rules = chosen.rules;
    exporter->model = model;
    exporter->info = mgpt_language_model_get_info(model);
    exporter->context = mgpt_model_get_info(exporter->info.network).context;
    mgpt_tokenizer_get_info(exporter->info.tokenizer, &exporter->tokenizer);
    MGPT_TRY(describe_export(exporter, format));
    MGPT_TRY(mgi_map_tensors(exporter->context, &exporter->gpt, &exporter->mapping));
    return check_network(exporter);
}

mgpt_status mgi_exporter_prepare_weights(mgi_exporter *exporter) {
    size_t largest = 0;
    for (size_t i = 0; i < exporter->mapping.count; i++)
        largest = size_max(largest, exporter->mapping.tensors[i].total);
    exporter->values = mgpt_allocate(exporter->context, largest, sizeof(float));
    exporter->scratch = mgpt_allocate(exporter->context, largest, sizeof(float));
    return exporter->values && exporter->scratch ? MGPT_OK : MGPT_ERROR_MEMORY;
}

void mgi_exporter_clear(mgi_exporter *exporter) {
    mgpt_free(exporter->mapping.tensors);
    mgpt_free(exporter->values);
    mgpt_free(exporter->scratch);
}

mgpt_status mgi_exporter_read(const mgi_exporter *exporter, const mgi_mapped_tensor *tensor, float **values) {
    *values = exporter->values + tensor->first;
    if (tensor->first > 0) return MGPT_OK;
    const mgpt_parameter parameter = mgpt_model_find(exporter->info.network, tensor->parameter);
    if (!parameter) {
        memset(exporter->values, 0, tensor->total * sizeof(float));
        return MGPT_OK;
    }
    mgpt_tensor merged;
    mgpt_status status = mgi_merged_weight(exporter->model, tensor->parameter, &merged);
    if (status == MGPT_OK)
        status = mgpt_present(merged) ? mgpt_tensor_read(merged, exporter->values)
                                      : mgpt_model_read(exporter->info.network, parameter, MGPT_F32, exporter->values);
    mgpt_buffer_destroy(merged.buffer);
    MGPT_TRY(status);
    return mgi_check_weights_finite(tensor->parameter, MGPT_F32, exporter->values, tensor->total);
}

int32_t mgi_exported_start_token(const mgi_exporter *exporter) {
    const mgpt_tokenizer_info *tokenizer = &exporter->tokenizer;
    return tokenizer->start_token == MGPT_NO_TOKEN ? tokenizer->end_of_text : tokenizer->start_token;
}

mgpt_status mgi_describe_tokenizer(const mgi_exporter *exporter, json_t *config) {
    /* This class takes tokenizer.json as it is, whatever the model's type. */
    MGPT_TRY(mgi_json_set_text(config, "tokenizer_class", "PreTrainedTokenizerFast"));
    MGPT_TRY(mgi_json_set(config, "model_max_length", json_integer((json_int_t)exporter->info.context)));
    MGPT_TRY(mgi_json_set(config, "model_input_names", json_pack("[ss]", "input_ids", "attention_mask")));
    MGPT_TRY(mgi_json_set(config, "clean_up_tokenization_spaces", json_false()));
    return mgi_tokenizer_write_config(exporter->info.tokenizer, config);
}
