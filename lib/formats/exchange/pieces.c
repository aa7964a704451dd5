#include "formats/exchange/pieces.h"

#include "core/sizes.h"

#include <stdio.h>
#include <string.h>

typedef enum extent { ONE, VOCABULARY, CONTEXT, WIDTH, HIDDEN, QUERIES, KEYS, QKV } extent;

/* A layer's weight or gain, under its three names. */
typedef struct rule {
    const char *layer, *member, *hugging_face, *gguf;
    extent rows, cols;
    bool rotary;
} rule;

typedef struct scheme {
    const char *body, *blocks; /* What Hugging Face's names start with. */
    rule before[3], block[10], after[2];
} scheme;

static const scheme GPT2 = {
    "transformer.",
    "transformer.h.",
    {{"embedding", "table", "wte", "token_embd", VOCABULARY, WIDTH, false},
     {"positions", "table", "wpe", "position_embd", CONTEXT, WIDTH, false}},
    {{"attention_norm", "gain", "ln_1", "attn_norm", ONE, WIDTH, false},
     {"attention.qkv", "weight", "attn.c_attn", "attn_qkv", QKV, WIDTH, false},
     {"attention.output", "weight", "attn.c_proj", "attn_output", WIDTH, QUERIES, false},
     {"feed_forward_norm", "gain", "ln_2", "ffn_norm", ONE, WIDTH, false},
     {"feed_forward.up", "weight", "mlp.c_fc", "ffn_up", HIDDEN, WIDTH, false},
     {"feed_forward.down", "weight", "mlp.c_proj", "ffn_down", WIDTH, HIDDEN, false}},
    {{"norm", "gain", "ln_f", "output_norm", ONE, WIDTH, false}},
};

static const scheme LLAMA = {
    "model.",
    "model.layers.",
    {{"embedding", "table", "embed_tokens", "token_embd", VOCABULARY, WIDTH, false}},
    {{"attention_norm", "gain", "input_layernorm", "attn_norm", ONE, WIDTH, false},
     {"attention.qkv", "weight", "self_attn.q_proj", "attn_q", QUERIES, WIDTH, true},
     {"attention.qkv", "weight", "self_attn.k_proj", "attn_k", KEYS, WIDTH, true},
     {"attention.qkv", "weight", "self_attn.v_proj", "attn_v", KEYS, WIDTH, false},
     {"attention.output", "weight", "self_attn.o_proj", "attn_output", WIDTH, QUERIES, false},
     {"feed_forward_norm", "gain", "post_attention_layernorm", "ffn_norm", ONE, WIDTH, false},
     {"feed_forward.up", "weight", "mlp.gate_proj", "ffn_gate", HIDDEN, WIDTH, false},
     {"feed_forward.up", "weight", "mlp.up_proj", "ffn_up", HIDDEN, WIDTH, false},
     {"feed_forward.down", "weight", "mlp.down_proj", "ffn_down", WIDTH, HIDDEN, false}},
    {{"norm", "gain", "norm", "output_norm", ONE, WIDTH, false}},
};

static const rule HEAD[] = {{"head", "weight", "lm_head", "output", VOCABULARY, WIDTH, false}, {0}};

/* No block has more, and nor has all the rest of a model. */
enum { MOST_IN_A_BLOCK = 12, PREFIX_SIZE = 32 };

typedef struct prefixes {
    char ours[PREFIX_SIZE], hugging_face[PREFIX_SIZE], gguf[PREFIX_SIZE];
} prefixes;

typedef struct list {
    const mgpt_gpt_options *gpt;
    mgi_piece *pieces;
    size_t count;
} list;

static size_t measure(const mgpt_gpt_options *gpt, extent which) {
    const size_t queries = gpt->heads * gpt->head_size, keys = gpt->kv_heads * gpt->head_size;
    const size_t sizes[] = {[ONE] = 1,
                            [VOCABULARY] = gpt->vocabulary,
                            [CONTEXT] = gpt->context,
                            [WIDTH] = gpt->width,
                            [HIDDEN] = gpt->hidden,
                            [QUERIES] = queries,
                            [KEYS] = keys,
                            [QKV] = queries + 2 * keys};
    return sizes[which];
}

static mgi_piece *append(list *all, const prefixes *start, const rule *entry, const char *ours, const char *theirs) {
    mgi_piece *piece = &all->pieces[all->count++];
    snprintf(piece->parameter, MGI_PIECE_NAME_SIZE, "%s%s.%s", start->ours, entry->layer, ours);
    snprintf(piece->hugging_face, MGI_PIECE_NAME_SIZE, "%s%s.%s", start->hugging_face, entry->hugging_face, theirs);
    snprintf(piece->gguf, MGI_PIECE_NAME_SIZE, "%s%s.%s", start->gguf, entry->gguf, theirs);
    if (all->count > 1 && strcmp(piece[-1].parameter, piece->parameter) == 0)
        piece->first_row = piece[-1].first_row + piece[-1].rows;
    return piece;
}

static void apply(list *all, const prefixes *start, const rule *rules) {
    const bool gpt2 = all->gpt->architecture == MGPT_GPT2, in_block = start->ours[0] != '\0';
    for (const rule *entry = rules; entry->layer; entry++) {
        mgi_piece *weight = append(all, start, entry, entry->member, "weight");
        weight->rows = measure(all->gpt, entry->rows);
        weight->cols = measure(all->gpt, entry->cols);
        weight->is_vector = entry->rows == ONE;
        weight->transposed = gpt2 && in_block && !weight->is_vector; /* Its Conv1D layers are (inputs, outputs). */
        weight->rotary = entry->rotary;
        if (!gpt2 || !(in_block || weight->is_vector)) continue;
        mgi_piece *bias = append(all, start, entry, "bias", "bias");
        bias->rows = 1;
        bias->cols = weight->is_vector ? weight->cols : weight->rows;
        bias->is_vector = true;
    }
}

mgpt_status mgi_list_pieces(mgpt_context *context, const mgpt_gpt_options *gpt, mgi_piece **pieces, size_t *count) {
    list all = {gpt, mgpt_allocate(context, gpt->blocks + 1, MOST_IN_A_BLOCK * sizeof(mgi_piece)), 0};
    if (!all.pieces) return MGPT_ERROR_MEMORY;
    const scheme *names = gpt->architecture == MGPT_GPT2 ? &GPT2 : &LLAMA;
    prefixes none = {0}, body = {0}, block;
    snprintf(body.hugging_face, PREFIX_SIZE, "%s", names->body);
    apply(&all, &body, names->before);
    for (unsigned i = 0; i < gpt->blocks; i++) {
        snprintf(block.ours, PREFIX_SIZE, "block%u.", i);
        snprintf(block.hugging_face, PREFIX_SIZE, "%s%u.", names->blocks, i);
        snprintf(block.gguf, PREFIX_SIZE, "blk.%u.", i);
        apply(&all, &block, names->block);
    }
    apply(&all, &body, names->after);
    if (gpt->head == MGPT_HEAD_OWN) apply(&all, &none, HEAD);
    *pieces = all.pieces;
    *count = all.count;
    return MGPT_OK;
}

/* ---- Transposing, a square at a time, so that each cache line that is read or written is used whole ---- */

enum { SQUARE = 16, BAND = 8 * SQUARE };

typedef struct transposition {
    const char *source;
    char *target;
    size_t rows, cols, element;
} transposition;

static inline void transpose_columns(transposition job, size_t first, size_t end, size_t element) {
    for (size_t top = 0; top < job.rows; top += SQUARE)
        for (size_t col = first; col < end; col++)
            for (size_t row = top; row < size_min(top + SQUARE, job.rows); row++)
                memcpy(job.target + (col * job.rows + row) * element, job.source + (row * job.cols + col) * element,
                       element);
}

/* With a constant size, each copy is one instruction. */
static mgpt_status transpose_band(void *user, size_t band) {
    const transposition *job = user;
    const size_t first = band * BAND, end = size_min(first + BAND, job->cols);
    if (job->element == sizeof(float)) {
        transpose_columns(*job, first, end, sizeof(float));
    } else if (job->element == sizeof(uint16_t)) {
        transpose_columns(*job, first, end, sizeof(uint16_t));
    } else {
        transpose_columns(*job, first, end, sizeof(double));
    }
    return MGPT_OK;
}

mgpt_status mgi_transpose(mgpt_context *context, const void *source, size_t rows, size_t cols, size_t element,
                          void *target) {
    transposition job = {source, target, rows, cols, element};
    return mgpt_parallel(context, (cols + BAND - 1) / BAND, transpose_band, &job);
}
