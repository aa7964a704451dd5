/* A BPE tokenizer's tokens, markers and merges. */
#include "tokenizer/bpe.h"
#include "core/utf8.h"

#include <string.h>
#include <utf8proc.h>

/* In a name, a byte that is visible in Latin-1 stands for itself. The other 68 are U+0100 onwards, in order. */
static int32_t character_of_byte(unsigned char byte) {
    if (byte <= 0x20) return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0) return 0x121 + (byte - 0x7F);
    return byte == 0xAD ? 0x143 : byte;
}

/* −1 for a character that stands for no byte. */
static int byte_of_character(int32_t character) {
    if (character > 0x143) return -1;
    if (character == 0x143) return 0xAD;
    if (character >= 0x121) return 0x7F + (character - 0x121);
    if (character >= 0x100) return character - 0x100;
    return character_of_byte((unsigned char)character) == character ? character : -1;
}

mgpt_status mgi_bpe_init(mgpt_tokenizer *tokenizer, bool single_digits) {
    mgi_bpe *bpe = tokenizer->data = mgpt_allocate(tokenizer->context, 1, sizeof *bpe);
    if (!bpe) return MGPT_ERROR_MEMORY;
    for (size_t byte = 0; byte < 256; byte++) bpe->byte_ids[byte] = MGPT_NO_TOKEN;
    tokenizer->info.pre_tokenizer = single_digits ? "smollm" : "gpt-2";
    return mgi_splitter_init(tokenizer->context, single_digits, &bpe->splitter);
}

static void bpe_free_data(void *data) {
    mgi_bpe *bpe = data;
    mgi_splitter_free(&bpe->splitter);
    mgpt_free(bpe->merges.slots);
    mgpt_free(bpe);
}

static mgpt_status set_token(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size, const char *name) {
    mgi_bpe *bpe = tokenizer->data;
    if (id >= bpe->first_added) bpe->first_added = id + 1;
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

mgpt_status mgi_bpe_set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size) {
    char bytes[MGPT_MAX_TOKEN_NAME];
    size_t count = 0;
    for (size_t at = 0; at < size;) {
        int32_t character;
        at += mgi_utf8_read(name + at, size - at, &character);
        const int byte = byte_of_character(character);
        /* No word merges into such a token, and `tokenizers` decodes it as its name. */
        if (byte < 0) return set_token(tokenizer, id, name, size, NULL);
        bytes[count++] = (char)byte;
    }
    if (count == 1) ((mgi_bpe *)tokenizer->data)->byte_ids[(unsigned char)bytes[0]] = (int32_t)id;
    return set_token(tokenizer, id, bytes, count, name);
}

mgpt_status mgi_bpe_set_marker(mgpt_tokenizer *tokenizer, size_t id, const char *name, mgpt_token_type type,
                               size_t pass) {
    mgi_bpe *bpe = tokenizer->data;
    if (mgpt_tokenizer_token(tokenizer, (int32_t)id).type == MGPT_TOKEN_UNUSED) {
        MGPT_TRY(mgi_tokenizer_set_token(tokenizer, id, (mgpt_token){type, name, strlen(name), NULL}));
    }
    ((mgi_token_entry *)tokenizer->entries.items)[id].type = type;
    if (strcmp(name, MGI_END_OF_TEXT_NAME) == 0) tokenizer->info.end_of_text = (int32_t)id;
    return mgi_splitter_add_marker(tokenizer->context, &bpe->splitter, name, pass, (int32_t)id);
}

mgpt_status mgi_bpe_append_merge(mgpt_tokenizer *tokenizer, mgi_merge merge, int32_t result) {
    mgi_bpe *bpe = tokenizer->data;
    mgi_pair_slot *slot;
    MGPT_TRY(mgi_array_append(tokenizer->context, &tokenizer->merges, &merge, 1, sizeof merge));
    MGPT_TRY(mgi_pair_map_insert(tokenizer->context, &bpe->merges, merge.left, merge.right, 0, &slot));
    slot->index = (uint32_t)tokenizer->info.merges++; /* A pair that is listed twice has its later rank. */
    slot->id = result;
    return MGPT_OK;
}

static size_t bpe_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    return mgi_splitter_cut(&((const mgi_bpe *)tokenizer->data)->splitter, text, size);
}

const mgi_tokenizer_type mgi_bpe_tokenizer = {
    .kind = MGPT_TOKENIZER_BPE,
    .name = "bpe",
    .learn = mgi_bpe_learn,
    .finish = mgi_bpe_finish,
    .free_builder_data = mgi_bpe_free_builder_data,
    .read = mgi_bpe_read,
    .write = mgi_bpe_write,
    .encode = mgi_bpe_encode,
    .cut = bpe_cut,
    .free_data = bpe_free_data,
};
