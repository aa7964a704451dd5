/* A model's LoRA adapters to a folder that peft loads. The layers of a fused adapter each get a copy of its lora_down,
 * and their own rows of its lora_up. */
#include "core/array.h"
#include "formats/exchange/adapter.h"
#include "formats/exchange/folder.h"
#include "formats/exchange/folder_output.h"
#include "formats/weights.h"
#include "models/families/family.h"
#include "models/network.h"

/* peft knows a layer by the last part of its name, such as q_proj. Every block has those of the first. */
static mgpt_status list_targets(const mgi_mapping *mapping, json_t *targets) {
    for (const mgi_mapped_tensor *tensor = mapping->tensors; tensor < mapping->tensors + mapping->count; tensor++) {
        if (!tensor->is_projection || !strstr(tensor->parameter, "block0.")) continue;
        const char *end = strrchr(tensor->hugging_face, '.'), *start = end;
        while (start[-1] != '.') start--;
        MGPT_TRY(mgi_json_append(targets, json_stringn(start, (size_t)(end - start))));
    }
    return MGPT_OK;
}

/* peft scales an adapter by lora_alpha / r. */
static mgpt_status describe_adapter(const mgi_exporter *exporter, json_t *config) {
    const mgpt_lora_options lora = exporter->info.description.gpt.lora;
    MGPT_TRY(mgi_json_set_text(config, "peft_type", "LORA"));
    MGPT_TRY(mgi_json_set_text(config, "task_type", "CAUSAL_LM"));
    MGPT_TRY(mgi_json_set(config, "r", json_integer((json_int_t)lora.rank)));
    MGPT_TRY(mgi_json_set(config, "lora_alpha", json_real(lora.scale * (double)lora.rank)));
    MGPT_TRY(mgi_json_set(config, "fan_in_fan_out", json_boolean(mgi_family_of(&exporter->gpt)->transposed)));
    json_t *targets = json_array();
    MGPT_TRY(mgi_json_set(config, "target_modules", targets));
    return list_targets(&exporter->mapping, targets);
}

/* What the weights' file will hold. Each name goes with the stored tensor of the same index. */
typedef struct contents {
    mgi_adapter_name *names;
    mgi_stored_tensor *tensors;
    size_t count;
    mgi_array values; /* Of float: the tensors, one after another. */
} contents;

/* Appends `rows` rows of one of our adapter's matrices, from row `first`. */
static mgpt_status collect(const mgi_exporter *exporter, const mgi_mapped_tensor *projection, char matrix, size_t first,
                           size_t rows, contents *file) {
    const mgpt_model *network = exporter->info.network;
    const mgpt_parameter parameter =
        mgi_adapter_of(network, projection->parameter, matrix == 'A' ? "lora_down" : "lora_up");
    const mgpt_parameter_info found = mgpt_model_parameter(network, parameter);
    const size_t cols = found.weight.cols, start = file->values.count;
    MGPT_REQUIRE(found.weight.rows >= first + rows, "the network does not match its description at %s",
                 projection->parameter);
    MGPT_TRY(mgi_array_reserve(exporter->context, &file->values, start + found.weight.rows * cols, sizeof(float)));
    float *values = (float *)file->values.items + start;
    MGPT_TRY(mgpt_model_read(network, parameter, MGPT_F32, values));
    memmove(values, values + first * cols, rows * cols * sizeof *values);
    file->values.count += rows * cols;
    file->names[file->count] = mgi_peft_name(projection, matrix);
    file->tensors[file->count] =
        mgi_stored_from_matrix(file->names[file->count].text, (mgi_matrix){MGPT_F32, rows, cols, NULL});
    file->count++;
    return mgi_check_weights_finite(found.name, MGPT_F32, values, rows * cols);
}

static mgpt_status collect_and_write(const mgi_exporter *exporter, contents *file, mgpt_output *output) {
    const mgpt_description *description = &exporter->info.description;
    for (size_t i = 0; i < exporter->mapping.count; i++) {
        const mgi_mapped_tensor *tensor = &exporter->mapping.tensors[i];
        if (!tensor->is_projection) continue;
        MGPT_TRY(collect(exporter, tensor, 'A', 0, description->gpt.lora.rank, file));
        MGPT_TRY(collect(exporter, tensor, 'B', tensor->first / tensor->cols, tensor->rows, file));
    }
    json_t *metadata = mgi_shard_metadata(description);
    MGPT_TRY(mgi_write_safetensors_header(exporter->context, metadata, file->tensors, file->count, output));
    return mgpt_output_write(output, file->values.items, file->values.count * sizeof(float));
}

static mgpt_status write_weights(const mgi_exporter *exporter, mgpt_output *output) {
    contents file = {.names = mgpt_allocate(exporter->context, 2 * exporter->mapping.count, sizeof *file.names),
                     .tensors = mgpt_allocate(exporter->context, 2 * exporter->mapping.count, sizeof *file.tensors)};
    const mgpt_status status =
        file.names && file.tensors ? collect_and_write(exporter, &file, output) : MGPT_ERROR_MEMORY;
    mgpt_free(file.names);
    mgpt_free(file.tensors);
    mgpt_free(file.values.items);
    return status;
}

static const char *const stale[] = {"adapter_model.bin", "chat_template.jinja", "special_tokens_map.json", NULL};

/* The tokenizer's settings go along, since tuning may have given the model its chat template. */
static const mgi_folder_layout layout = {{{MGI_ADAPTER_CONFIG, .describe = describe_adapter},
                                          {"tokenizer_config.json", .describe = mgi_describe_tokenizer},
                                          {MGI_ADAPTER_WEIGHTS, .write = write_weights}},
                                         stale};

static mgpt_status check_only_adapters_learned(const mgi_exporter *exporter) {
    const mgpt_model *network = exporter->info.network;
    MGPT_TRY(mgi_check_predicts_tokens(&exporter->info.description));
    MGPT_REQUIRE(exporter->quantization == MGPT_F32, "an adapter is small, and is not quantized");
    if (exporter->info.description.gpt.lora.rank == 0)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the model has no adapter; `train --lora RANK` makes one");
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(network).parameter_count; p++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(network, p);
        if (!parameter.frozen && !mgi_is_adapter(parameter.name))
            return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                             "%s was trained too, and an adapter would lose that; export the whole model",
                             parameter.name);
    }
    return MGPT_OK;
}

mgpt_status mgpt_export_adapter(const mgpt_language_model *model, const char *folder,
                                const mgpt_export_options *options) {
    MGPT_REQUIRE(model && folder, "exporting needs a model and a folder");
    mgi_exporter exporter = {0};
    mgpt_status status = mgi_exporter_start(&exporter, model, "peft", options);
    if (status == MGPT_OK) status = check_only_adapters_learned(&exporter);
    if (status == MGPT_OK) status = mgi_folder_write(&exporter, folder, &layout);
    mgi_exporter_clear(&exporter);
    return status;
}
