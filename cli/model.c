#include "model.h"

#include <minigpt/exchange.h>
#include <minigpt/predictor.h>

#include <stdio.h>

/* Mapped and unchecked, a file of any size opens at once. A pipe could not be read a second time, so it gives NULL. */
static mgpt_file *glance_at(mgpt_context *context, const char *path) {
    const mgpt_load_options glance = {.skip_checksum = true, .map = true};
    mgpt_file *file = NULL;
    const bool opened =
        mgpt_path_get_kind(path) == MGPT_PATH_FILE && mgpt_file_open(context, path, &glance, &file) == MGPT_OK;
    return opened ? file : NULL;
}

bool cli_holds_predictor(mgpt_context *context, const char *path) {
    mgpt_file *file = glance_at(context, path);
    const bool holds = file && mgpt_file_has_predictor(file);
    mgpt_file_destroy(file);
    return holds;
}

bool cli_holds_training_state(mgpt_context *context, const char *path) {
    mgpt_file *file = glance_at(context, path);
    const bool holds = file && mgpt_file_get_info(file).has_training;
    mgpt_file_destroy(file);
    return holds;
}

void cli_warn_of_odd_rows(const mgpt_language_model *model) {
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    const mgpt_model_info info = mgpt_model_get_info(network);
    size_t odd = 0;
    for (mgpt_parameter p = 1; p <= info.parameter_count; p++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, p).weight;
        if (weight.cols % MGPT_Q8_BLOCK != 0) odd += weight.rows * weight.cols;
    }
    if (odd <= info.weights / 10) return;
    fprintf(
        stderr,
        "--quantize takes only rows of a multiple of %d numbers, so %.0f%% of this model's weights stay as they are.\n",
        MGPT_Q8_BLOCK, 100 * (double)odd / (double)info.weights);
}

mgpt_status cli_open_model(const cli_call *call, mgpt_language_model **model) {
    const unsigned bits = call->quantize < 0 ? 0 : cli_quantization_bits(call, call->quantize);
    const mgpt_load_options loading = {.quantize = bits != 0, .bits = bits};
    MGPT_TRY(mgpt_language_model_open(call->context, call->operand, &loading, model));
    if (loading.quantize) cli_warn_of_odd_rows(*model);
    return MGPT_OK;
}

mgpt_status cli_with_model(const cli_call *call, const void *options,
                           mgpt_status (*work)(const cli_call *call, const void *options, mgpt_language_model *model)) {
    mgpt_language_model *model = NULL;
    MGPT_TRY(cli_open_model(call, &model));
    const mgpt_status status = work(call, options, model);
    mgpt_language_model_destroy(model);
    return status;
}

const char *const cli_quantization_names[] = {"q8", "q4", NULL};

unsigned cli_quantization_bits(const cli_call *call, int choice) {
    static const unsigned bits[] = {8, 4};
    return cli_given(call, "quantize") ? bits[choice] : 0;
}

cli_description cli_describe_model(const mgpt_language_model *model) {
    const mgpt_description description = mgpt_language_model_get_info(model).description;
    const mgpt_gpt_options *gpt = &description.gpt;
    const mgpt_mlp_options *mlp = &description.mlp;
    cli_description result = {"bigram"};
    if (description.kind == MGPT_MLP) {
        snprintf(result.text, sizeof result.text, "mlp: context %zu, embed %zu, hidden %zu, %s", mlp->context,
                 mlp->width, mlp->hidden, mgpt_activation_names[mlp->activation - MGPT_IDENTITY]);
    } else if (description.kind == MGPT_GPT) {
        char lora[32] = "";
        if (gpt->lora.rank) snprintf(lora, sizeof lora, ", lora %zu", gpt->lora.rank);
        snprintf(result.text, sizeof result.text, "gpt, %s: context %zu, embed %zu, heads %zu, blocks %zu%s",
                 mgpt_architecture_names[gpt->architecture - MGPT_MODERN], gpt->context, gpt->width, gpt->heads,
                 gpt->blocks, lora);
    }
    return result;
}
