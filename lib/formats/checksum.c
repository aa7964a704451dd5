#include "formats/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Inlined, its state can live on the stack. */
#define XXH_INLINE_ALL
#include <xxhash.h>

static const char OPENING[] = "{\"__metadata__\":{\"" MGI_CHECKSUM_KEY "\":\"";

enum { OPENING_AT = 8, DIGITS_AT = OPENING_AT + sizeof OPENING - 1, DIGITS = 16, CHUNK = 8 << 20 };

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

bool mgi_checksum_present(mgpt_bytes file) {
    return file.size >= DIGITS_AT + DIGITS &&
           memcmp((const char *)file.data + OPENING_AT, OPENING, sizeof OPENING - 1) == 0;
}

bool mgi_checksum_matches(mgpt_bytes file, const mgpt_input *input) {
    const char *bytes = file.data;
    XXH3_state_t state = {0};
    XXH3_64bits_reset(&state);
    absorb(&state, bytes, DIGITS_AT);
    absorb(&state, MGI_BLANK_CHECKSUM, DIGITS);
    for (size_t at = DIGITS_AT + DIGITS; at < file.size; at += CHUNK) {
        const mgpt_bytes chunk = {bytes + at, file.size - at < CHUNK ? file.size - at : CHUNK};
        absorb(&state, chunk.data, chunk.size);
        mgpt_input_evict(input, chunk);
    }
    char digits[DIGITS];
    spell(&state, digits);
    return memcmp(digits, bytes + DIGITS_AT, DIGITS) == 0;
}
