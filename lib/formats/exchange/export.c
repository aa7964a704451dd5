#include "formats/exchange/export.h"

#include "models/language_model.h"
#include <string.h>

static mgpt_status refuse(const char *format, const char *name, const char *what) {
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                     "%s has no form for the %s %s; a GPT exports if it is trained with --arch llama --tokenizer bpe "
                     "(or --arch gpt2)",
                     format, name, what);
}

static mgpt_status check_exportable(const mgpt_language_model_info *info, const char *format) {
    const mgpt_gpt_options *gpt = &info->description.gpt;
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(info->tokenizer, &tokenizer);
    if (info->description.kind != MGPT_GPT)
        return refuse(format, mgpt_network_kind_names[info->description.kind - MGPT_GPT], "model");
    if (gpt->architecture != MGPT_GPT2 && gpt->architecture != MGPT_LLAMA)
        return refuse(format, mgpt_architecture_names[gpt->architecture - MGPT_MODERN], "architecture");
    if (tokenizer.kind != MGPT_TOKENIZER_BPE) return refuse(format, tokenizer.name, "tokenizer");
    if (gpt->architecture == MGPT_GPT2 && (gpt->kv_heads != gpt->heads || gpt->heads * gpt->head_size != gpt->width))
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s's gpt2 has no kv_heads or head_size of its own; llama has",
                         format);
    if ((gpt->architecture == MGPT_LLAMA) != (gpt->activation == MGPT_SWIGLU))
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s's %s has no activation %s", format,
                         mgpt_architecture_names[gpt->architecture - MGPT_MODERN],
                         mgpt_activation_names[gpt->activation - MGPT_IDENTITY]);
    return MGPT_OK;
}

/* The description and the network come from different parts of a file, so they may disagree. */
static mgpt_status check_piece(const mgi_exporter *exporter, const mgi_piece *piece) {
    const mgpt_model *network = exporter->info.network;
    const mgpt_parameter_info found = mgpt_model_parameter(network, mgpt_model_find(network, piece->parameter));
    const bool is_last = piece + 1 == exporter->pieces + exporter->count || piece[1].first_row == 0;
    const bool fits = found.name
                          ? found.weight.cols == piece->cols && found.weight.rows == piece->first_row + piece->rows
                          : piece->is_vector && exporter->info.description.gpt.no_bias;
    MGPT_REQUIRE(fits || !is_last, "the network does not match its description at %s", piece->parameter);
    return MGPT_OK;
}

mgpt_status mgi_exporter_start(mgi_exporter *exporter, const mgpt_language_model *model, const char *format) {
    exporter->info = mgpt_language_model_get_info(model);
    mgpt_context *context = exporter->context = mgpt_model_get_info(exporter->info.network).context;
    MGPT_TRY(check_exportable(&exporter->info, format));
    if (exporter->info.description.gpt.lora.rank > 0) {
        exporter->info.description.gpt.lora = (mgpt_lora_options){0};
        MGPT_TRY(mgi_language_model_rebuild(model, &exporter->info.description, 0, &exporter->merged));
        exporter->info.network = exporter->merged;
    }
    MGPT_TRY(mgi_list_pieces(context, &exporter->info.description.gpt, &exporter->pieces, &exporter->count));
    size_t largest = 0;
    for (const mgi_piece *piece = exporter->pieces; piece < exporter->pieces + exporter->count; piece++) {
        MGPT_TRY(check_piece(exporter, piece));
        const size_t size = (piece->first_row + piece->rows) * piece->cols;
        if (size > largest) largest = size;
    }
    exporter->values = mgpt_allocate(context, largest, sizeof(float));
    exporter->scratch = mgpt_allocate(context, largest, sizeof(float));
    return exporter->values && exporter->scratch ? MGPT_OK : MGPT_ERROR_MEMORY;
}

void mgi_exporter_clear(mgi_exporter *exporter) {
    mgpt_model_destroy(exporter->merged);
    mgpt_free(exporter->pieces);
    mgpt_free(exporter->values);
    mgpt_free(exporter->scratch);
}

mgpt_status mgi_exporter_read(const mgi_exporter *exporter, const mgi_piece *piece, const float **values) {
    *values = exporter->values + piece->first_row * piece->cols;
    if (piece->first_row > 0) return MGPT_OK;
    const mgpt_parameter parameter = mgpt_model_find(exporter->info.network, piece->parameter);
    if (parameter) return mgpt_model_read(exporter->info.network, parameter, MGPT_F32, exporter->values);
    /* Their gpt2 always has biases, and ours may have none. */
    memset(exporter->values, 0, piece->cols * sizeof(float));
    return MGPT_OK;
}
