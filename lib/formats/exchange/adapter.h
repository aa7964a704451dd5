/* LoRA adapters as peft stores them. Its lora_A is our lora_down, and its lora_B our lora_up. It has one adapter for
 * each of its layers, so where we fuse q, k and v, or the gate and the value, one of ours stands for several of its. */
#ifndef MINIGPT_FORMATS_EXCHANGE_ADAPTER_H
#define MINIGPT_FORMATS_EXCHANGE_ADAPTER_H

#include "formats/exchange/mapping.h"

#include <stdio.h>
#include <string.h>

#define MGI_ADAPTER_CONFIG "adapter_config.json"
#define MGI_ADAPTER_WEIGHTS "adapter_model.safetensors"

typedef struct mgi_adapter_name {
    char text[2 * MGPT_NAME_SIZE];
} mgi_adapter_name;

/* peft's name for matrix 'A' or 'B' of the adapter beside a projection. */
static inline mgi_adapter_name mgi_peft_name(const mgi_mapped_tensor *projection, char matrix) {
    mgi_adapter_name name;
    const int layer_length = (int)(strrchr(projection->hugging_face, '.') - projection->hugging_face);
    snprintf(name.text, sizeof name.text, "base_model.model.%.*s.lora_%c.weight", layer_length,
             projection->hugging_face, matrix);
    return name;
}

#endif
