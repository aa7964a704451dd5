/* A BPE tokenizer's tokens and merges. */
#include "tokenizer/bpe.h"
#include "core/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* In a byte-level name, a byte that is visible in Latin-1 stands for itself, and the other 68 are U+0100 onwards. */
static int32_t character_of_byte(unsigned char byte) {
    if (byte <= 0x20) return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0) return 0x121 + (byte - 0x7F);
    return byte == 0xAD ? 0x143 : byte;
}

/* Gives −1 for a character that stands for no byte. */
static int byte_of_character(int32_t character) {
    if (character > 0x143) return -1;
    if (character == 0x143) return 0xAD;
    if (character >= 0x121) return 0x7F + (character - 0x121);
    if (character >= 0x100) return character - 0x100;
    return character_of_byte((unsigned char)character) == character ? character : -1;
}

mgpt_status mgi_bpe_init(mgpt_tokenizer *tokenizer, const mgi_split_rule *rule) {
    mgi_bpe *bpe = tokenizer->data = mgpt_allocate(tokenizer->context, 1, sizeof *bpe);
    if (!bpe) return MGPT_ERROR_MEMORY;
    for (size_t byte = 0; byte < 256; byte++) bpe->byte_ids[byte] = MGPT_NO_TOKEN;
    tokenizer->info.pre_tokenizer = rule->gguf_name;
    return mgi_splitter_init(tokenizer->context, rule, &bpe->splitter);
}

static void bpe_free_data(void *data) {
    mgi_bpe *bpe = data;
    mgi_splitter_free(&bpe->splitter);
    mgpt_free(bpe->merges.slots);
    mgpt_free(bpe->lookup.slots);
    mgpt_free(bpe);
}

static mgpt_status set_token(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size, const char *name) {
    return mgi_tokenizer_set_token(tokenizer, id, (mgpt_token){MGPT_TOKEN_NORMAL, bytes, size, name});
}

mgpt_status mgi_bpe_set_bytes(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size) {
    utf8proc_uint8_t name[MGPT_MAX_TOKEN_NAME + 1];
    size_t at = 0;
    for (size_t i = 0; i < size; i++) at += utf8proc_encode_char(character_of_byte((unsigned char)bytes[i]), name + at);
    name[at] = 0;
    if (size == 1) ((mgi_bpe *)tokenizer->data)->byte_ids[(unsigned char)bytes[0]] = (int32_t)id;
    return set_token(tokenizer, id, bytes, size, (const char *)name);
}

static mgpt_status set_byte_level_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size) {
    mgi_bpe *bpe = tokenizer->data;
    char bytes[MGPT_MAX_TOKEN_NAME];
    size_t count = 0;
    for (size_t at = 0; at < size;) {
        const int byte = byte_of_character(mgi_utf8_next(name, size, &at));
        /* No word merges into such a token, and `tokenizers` decodes it as its name. */
        if (byte < 0) return set_token(tokenizer, id, name, size, NULL);
        bytes[count++] = (char)byte;
    }
    if (count == 1) bpe->byte_ids[(unsigned char)bytes[0]] = (int32_t)id;
    MGPT_TRY(set_token(tokenizer, id, bytes, count, name));
    return bpe->ignore_merges ? mgi_lookup_add(tokenizer, &bpe->lookup, (int32_t)id, 0) : MGPT_OK;
}

static mgpt_status set_fallback_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size) {
    mgi_bpe *bpe = tokenizer->data;
    const int byte = mgi_bpe_fallback_byte(name);
    if (byte >= 0) {
        /* An ASCII character's own token comes before its byte's, in whichever order the two are read. */
        if (bpe->byte_ids[byte] == MGPT_NO_TOKEN) bpe->byte_ids[byte] = (int32_t)id;
        return set_token(tokenizer, id, &(char){(char)byte}, 1, name);
    }
    char bytes[MGPT_MAX_TOKEN_NAME];
    const size_t count = mgi_restore_spaces(name, size, bytes);
    MGPT_TRY(set_token(tokenizer, id, bytes, count, name));
    if (memchr(name, ' ', size)) return MGPT_OK; /* No text gives this token, since every space there counts as ▁. */
    mgi_tokenizer_join(tokenizer, bytes, count);
    if (count == 1) bpe->byte_ids[(unsigned char)bytes[0]] = (int32_t)id;
    const bool is_wide_character = count > 1 && mgi_utf8_last(bytes, count) == 0;
    return is_wide_character ? mgi_lookup_add(tokenizer, &bpe->lookup, (int32_t)id, 0) : MGPT_OK;
}

mgpt_status mgi_bpe_set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size) {
    const mgi_bpe *bpe = tokenizer->data;
    return (bpe->byte_fallback ? set_fallback_name : set_byte_level_name)(tokenizer, id, name, size);
}

mgpt_status mgi_bpe_append_merge(mgpt_tokenizer *tokenizer, mgi_merge merge, int32_t result) {
    mgi_bpe *bpe = tokenizer->data;
    const mgpt_token merged = mgpt_tokenizer_token(tokenizer, result);
    if (bpe->byte_fallback && merged.size != mgpt_tokenizer_token(tokenizer, merge.left).size +
                                                 mgpt_tokenizer_token(tokenizer, merge.right).size) {
        return MGI_DAMAGED_TOKENIZER("the merge into \"%s\" involves the name of a byte", merged.name);
    }
    MGPT_TRY(mgi_array_append(tokenizer->context, &tokenizer->merges, &merge, 1, sizeof merge));
    const size_t rank = tokenizer->info.merges++;
    /* A special token's spelling reaches the model only in literal text, where it must not become that token. */
    if (merged.type == MGPT_TOKEN_SPECIAL) return MGPT_OK;
    mgi_pair_slot *slot;
    MGPT_TRY(mgi_pair_map_insert(tokenizer->context, &bpe->merges, merge.left, merge.right, 0, &slot));
    slot->index = (uint32_t)rank; /* A pair that is listed twice has its later rank. */
    slot->id = result;
    return MGPT_OK;
}

static size_t bpe_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    return mgi_split_cut(tokenizer, ((const mgi_bpe *)tokenizer->data)->splitter.rule, text, size);
}

const mgi_tokenizer_type mgi_bpe_tokenizer = {
    .kind = MGPT_TOKENIZER_BPE,
    .name = "bpe",
    .start = mgi_bpe_start,
    .learn = mgi_bpe_learn,
    .finish = mgi_bpe_finish,
    .free_builder_data = mgi_bpe_free_builder_data,
    .read = mgi_bpe_read,
    .write = mgi_bpe_write,
    .encode = mgi_bpe_encode,
    .free_scratch = mgi_bpe_free_scratch,
    .cut = bpe_cut,
    .free_data = bpe_free_data,
};
