#include "formats/checksum.h"

#include "formats/safetensors.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Inlined, its state can live on the stack. */
#define XXH_INLINE_ALL
#include <xxhash.h>

static const char OPENING[] = "{\"__metadata__\":{\"" MGI_CHECKSUM_KEY "\":\"";

enum { OPENING_AT = 8, DIGITS_AT = OPENING_AT + sizeof OPENING - 1, DIGITS = 16, DIGITS_END = DIGITS_AT + DIGITS };
_Static_assert((int)DIGITS_END <= MGI_FILE_START, "the start of a file holds its checksum");

static mgpt_status absorb(void *state, const void *data, size_t size) {
    XXH3_64bits_update(state, data, size);
    return MGPT_OK;
}

static void spell(const XXH3_state_t *state, char *digits) {
    char text[DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64, (uint64_t)XXH3_64bits_digest(state));
    memcpy(digits, text, DIGITS);
}

mgpt_status mgi_checksum_stamp(char *header, mgpt_status (*produce)(const void *file, mgi_sink sink),
                               const void *file) {
    XXH3_state_t state = {0};
    XXH3_64bits_reset(&state);
    memset(header + DIGITS_AT, '0', DIGITS);
    MGPT_TRY(produce(file, (mgi_sink){absorb, &state}));
    spell(&state, header + DIGITS_AT);
    return MGPT_OK;
}

bool mgi_checksum_present(const char *start, size_t size) {
    return size >= DIGITS_END && memcmp(start + OPENING_AT, OPENING, sizeof OPENING - 1) == 0;
}

mgpt_status mgi_checksum_verify(const mgpt_input *input, mgpt_bytes file, const char *start, const char *name) {
    char digits[DIGITS];
    const mgpt_bytes rest = {(const char *)file.data + DIGITS_END, file.size - DIGITS_END};
    XXH3_state_t state = {0};
    XXH3_64bits_reset(&state);
    absorb(&state, start, DIGITS_AT);
    absorb(&state, MGI_BLANK_CHECKSUM, DIGITS);
    MGPT_TRY(mgi_input_send(input, rest, (mgi_sink){absorb, &state}));
    spell(&state, digits);
    if (memcmp(digits, start + DIGITS_AT, DIGITS) == 0) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: its checksum does not match its contents", name);
}
