/* The key-value pairs from which llama.cpp learns a model's sizes and its tokenizer. */
#ifndef MINIGPT_FORMATS_EXCHANGE_GGUF_METADATA_H
#define MINIGPT_FORMATS_EXCHANGE_GGUF_METADATA_H

#include "formats/exchange/export.h"
#include "formats/gguf.h"

/* Fails if GGUF has no key for a feature of the model or of its tokenizer. */
mgpt_status mgi_gguf_put_metadata(mgi_gguf *file, const mgi_exporter *exporter);

/* The context that the file states, which for learned positions may be more than the model's. */
size_t mgi_gguf_context(const mgpt_gpt_options *gpt);

#endif
