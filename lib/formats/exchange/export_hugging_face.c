/* A language model to a folder that transformers loads. */
#include "core/file_output.h"
#include "formats/exchange/config.h"
#include "formats/exchange/export.h"
#include "formats/exchange/folder.h"
#include <string.h>

/* Writes `object` if `filled` says that it is complete, and frees it. */
static mgpt_status write_json(const mgi_exporter *exporter, json_t *object, mgpt_status filled, mgpt_output *output) {
    char *text = NULL;
    mgpt_status status = filled;
    if (status == MGPT_OK)
        status = mgi_json_print(exporter->context, object, JSON_INDENT(2) | JSON_REAL_PRECISION(15), &text);
    if (status == MGPT_OK) status = mgpt_output_write(output, text, strlen(text));
    mgpt_free(text);
    json_decref(object);
    return status == MGPT_OK ? mgpt_output_write(output, "\n", 1) : status;
}

static mgpt_status write_config(const mgi_exporter *exporter, mgpt_output *output) {
    const mgi_config config = {exporter->info.description.gpt, exporter->info.end_token};
    json_t *settings = json_object();
    return write_json(exporter, settings, mgi_config_write(&config, settings), output);
}

static mgpt_status describe_tokenizer(const mgpt_language_model_info *info, json_t *settings) {
    /* This class takes tokenizer.json as it is, whatever the model's type. */
    MGPT_TRY(mgi_json_set_text(settings, "tokenizer_class", "PreTrainedTokenizerFast"));
    MGPT_TRY(mgi_json_set(settings, "model_max_length", json_integer((json_int_t)info->context)));
    MGPT_TRY(mgi_json_set(settings, "model_input_names", json_pack("[ss]", "input_ids", "attention_mask")));
    MGPT_TRY(mgi_json_set(settings, "clean_up_tokenization_spaces", json_false()));
    if (info->end_token == MGPT_NO_TOKEN) return MGPT_OK;
    const char *end = mgpt_tokenizer_token(info->tokenizer, info->end_token).name;
    MGPT_TRY(mgi_json_set_text(settings, "bos_token", end));
    return mgi_json_set_text(settings, "eos_token", end);
}

static mgpt_status write_tokenizer_config(const mgi_exporter *exporter, mgpt_output *output) {
    json_t *settings = json_object();
    return write_json(exporter, settings, describe_tokenizer(&exporter->info, settings), output);
}

static mgpt_status write_tokenizer(const mgi_exporter *exporter, mgpt_output *output) {
    char *text = NULL;
    MGPT_TRY(mgpt_tokenizer_to_json(exporter->info.tokenizer, &text));
    const mgpt_status status = mgpt_output_write(output, text, strlen(text));
    mgpt_free(text);
    return status;
}

static mgpt_status write_weights_header(const mgi_exporter *exporter, mgpt_output *output) {
    mgi_stored_tensor *tensors = mgpt_allocate(exporter->context, exporter->count, sizeof *tensors);
    if (!tensors) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < exporter->count; i++) {
        const mgi_piece *piece = &exporter->pieces[i];
        const bool cols_first = piece->transposed || piece->is_vector;
        const mgi_matrix matrix = {MGPT_F32, cols_first ? piece->cols : piece->rows,
                                   cols_first ? piece->rows : piece->cols, NULL};
        tensors[i] = mgi_stored_from_matrix(piece->hugging_face, matrix);
        if (piece->is_vector) tensors[i].rank = 1;
    }
    json_t *metadata = json_pack("{ss}", "format", "pt");
    char *header = NULL;
    size_t size = 0;
    mgpt_status status = mgi_safetensors_header(exporter->context, metadata, tensors, exporter->count, &header, &size);
    if (status == MGPT_OK) status = mgpt_output_write(output, header, size);
    json_decref(metadata);
    mgpt_free(header);
    mgpt_free(tensors);
    return status;
}

static mgpt_status write_weights(const mgi_exporter *exporter, mgpt_output *output) {
    MGPT_TRY(write_weights_header(exporter, output));
    for (const mgi_piece *piece = exporter->pieces; piece < exporter->pieces + exporter->count; piece++) {
        const float *values = NULL;
        MGPT_TRY(mgi_exporter_read(exporter, piece, &values));
        if (piece->transposed) {
            MGPT_TRY(
                mgi_transpose(exporter->context, values, piece->rows, piece->cols, sizeof *values, exporter->scratch));
            values = exporter->scratch;
        }
        MGPT_TRY(mgpt_output_write(output, values, piece->rows * piece->cols * sizeof *values));
    }
    return MGPT_OK;
}

static const struct {
    const char *name;
    mgpt_status (*write)(const mgi_exporter *exporter, mgpt_output *output);
} FILES[] = {{"config.json", write_config},
             {"tokenizer_config.json", write_tokenizer_config},
             {"tokenizer.json", write_tokenizer},
             {"model.safetensors", write_weights}};

enum { FILE_COUNT = sizeof FILES / sizeof *FILES };

static mgpt_status write_files(const mgi_exporter *exporter, const char *folder, mgpt_output **outputs) {
    for (size_t i = 0; i < FILE_COUNT; i++) {
        const mgi_path path = mgi_join_path(folder, FILES[i].name);
        MGPT_TRY(mgpt_output_create(exporter->context, path.text, &outputs[i]));
        MGPT_TRY(FILES[i].write(exporter, outputs[i]));
        MGPT_TRY(mgi_output_sync(outputs[i]));
    }
    for (size_t i = 0; i < FILE_COUNT; i++) MGPT_TRY(mgpt_output_commit(outputs[i]));
    return MGPT_OK;
}

static mgpt_status write_folder(const mgi_exporter *exporter, const char *folder) {
    const bool is_new = mgpt_path_get_kind(folder) != MGPT_PATH_FOLDER;
    if (is_new) MGPT_TRY(mgi_os_make_folder(folder));
    mgpt_output *outputs[FILE_COUNT] = {0};
    const mgpt_status status = write_files(exporter, folder, outputs);
    for (size_t i = 0; i < FILE_COUNT; i++) mgpt_output_destroy(outputs[i]);
    if (status != MGPT_OK && is_new) mgi_os_remove_folder(folder);
    return status;
}

mgpt_status mgpt_export_hugging_face(const mgpt_language_model *model, const char *folder,
                                     const mgpt_export_options *options) {
    MGPT_REQUIRE(model && folder, "exporting needs a model and a folder");
    MGPT_REQUIRE(!options || !options->quantize,
                 "a Hugging Face folder cannot hold Q8_0 weights; GGUF and minigpt's own file can");
    mgi_exporter exporter = {0};
    mgpt_status status = mgi_exporter_start(&exporter, model, "Hugging Face");
    if (status == MGPT_OK) status = write_folder(&exporter, folder);
    mgi_exporter_clear(&exporter);
    return status;
}
