/* A language model to a folder that transformers loads. */
#include "formats/exchange/config.h"
#include "formats/exchange/folder.h"
#include "formats/exchange/folder_output.h"

#include <string.h>

static json_t *token_or_null(int32_t id) { return id == MGPT_NO_TOKEN ? json_null() : json_integer(id); }

/* These keys are all of generation_config.json, and part of config.json. */
static mgpt_status describe_token_ids(const mgi_exporter *exporter, json_t *config) {
    const mgpt_tokenizer_info *tokenizer = &exporter->tokenizer;
    MGPT_TRY(mgi_json_set(config, "bos_token_id", token_or_null(mgi_exported_start_token(exporter))));
    if (tokenizer->end_token_count <= 1)
        return mgi_json_set(config, "eos_token_id", token_or_null(tokenizer->end_of_text));
    json_t *ids = json_array();
    MGPT_TRY(mgi_json_set(config, "eos_token_id", ids));
    for (size_t i = 0; i < tokenizer->end_token_count; i++)
        MGPT_TRY(mgi_json_append(ids, json_integer(tokenizer->end_tokens[i])));
    return MGPT_OK;
}

static mgpt_status describe_model(const mgi_exporter *exporter, json_t *config) {
    MGPT_TRY(mgi_config_write(&exporter->gpt, config));
    return describe_token_ids(exporter, config);
}

static mgpt_status write_tokenizer(const mgi_exporter *exporter, mgpt_output *output) {
    char *text = NULL;
    MGPT_TRY(mgpt_tokenizer_to_json(exporter->info.tokenizer, &text));
    const mgpt_status status = mgpt_output_write(output, text, strlen(text));
    mgpt_free(text);
    return status;
}

static mgpt_status write_weights_header(const mgi_exporter *exporter, mgpt_output *output) {
    const size_t count = exporter->mapping.count;
    mgi_stored_tensor *stored = mgpt_allocate(exporter->context, count, sizeof *stored);
    if (!stored) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const mgi_mapped_tensor *tensor = &exporter->mapping.tensors[i];
        const bool cols_first = tensor->transposed || tensor->is_vector;
        const mgi_matrix matrix = {MGPT_F32, cols_first ? tensor->cols : tensor->rows,
                                   cols_first ? tensor->rows : tensor->cols, NULL};
        stored[i] = mgi_stored_from_matrix(tensor->hugging_face, matrix);
        if (tensor->is_vector) stored[i].rank = 1;
    }
    const mgpt_status status = mgi_write_safetensors_header(
        exporter->context, mgi_shard_metadata(&exporter->info.description), stored, count, output);
    mgpt_free(stored);
    return status;
}

static mgpt_status write_weights(const mgi_exporter *exporter, mgpt_output *output) {
    MGPT_TRY(write_weights_header(exporter, output));
    for (size_t i = 0; i < exporter->mapping.count; i++) {
        const mgi_mapped_tensor *tensor = &exporter->mapping.tensors[i];
        float *values = NULL;
        MGPT_TRY(mgi_exporter_read(exporter, tensor, &values));
        if (tensor->transposed) {
            MGPT_TRY(mgi_transpose(exporter->context, values, tensor->rows, tensor->cols, sizeof *values,
                                   exporter->scratch));
            values = exporter->scratch;
        }
        MGPT_TRY(mgpt_output_write(output, values, tensor->rows * tensor->cols * sizeof *values));
    }
    return MGPT_OK;
}

/* What would be read of an earlier model in the same folder: its weights, tokenizer, adapter and pooling. */
static const char *const stale[] = {"model-#####-of-#####.safetensors",
                                    "model.safetensors.index.json",
                                    "pytorch_model.bin",
                                    "pytorch_model-#####-of-#####.bin",
                                    "pytorch_model.bin.index.json",
                                    "added_tokens.json",
                                    "chat_template.jinja",
                                    "chat_template.json",
                                    "merges.txt",
                                    "special_tokens_map.json",
                                    "tokenizer.model",
                                    "vocab.json",
                                    "adapter_config.json",
                                    "modules.json",
                                    NULL};

static const mgi_folder_layout layout = {{{"config.json", .describe = describe_model},
                                          {"generation_config.json", .describe = describe_token_ids},
                                          {"tokenizer_config.json", .describe = mgi_describe_tokenizer},
                                          {"tokenizer.json", .write = write_tokenizer},
                                          {"model.safetensors", .write = write_weights}},
                                         stale};

static mgpt_status export(mgi_exporter *exporter, const char *folder) {
    const mgpt_gpt_options *gpt = &exporter->gpt;
    MGPT_REQUIRE(exporter->quantization == MGPT_F32,
                 "a Hugging Face folder cannot hold %s weights; GGUF and minigpt's own file can",
                 mgpt_dtype_name(exporter->quantization));
    if (gpt->width % gpt->heads != 0)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "transformers needs heads that divide the width, and %zu do not divide %zu", gpt->heads,
                         gpt->width);
    MGPT_TRY(mgi_exporter_prepare_weights(exporter));
    return mgi_folder_write(exporter, folder, &layout);
}

mgpt_status mgpt_export_hugging_face(const mgpt_language_model *model, const char *folder,
                                     const mgpt_export_options *options) {
    MGPT_REQUIRE(model && folder, "exporting needs a model and a folder");
    mgi_exporter exporter = {0};
    mgpt_status status = mgi_exporter_start(&exporter, model, "Hugging Face", options);
    if (status == MGPT_OK) status = export(&exporter, folder);
    mgi_exporter_clear(&exporter);
    return status;
}
