/* A model file's checksum: the 64-bit XXH3 of all its bytes, with the checksum's own 16 digits taken as "0".
 * It is the first thing in the header, so it has a fixed place. */
#ifndef MINIGPT_FORMATS_CHECKSUM_H
#define MINIGPT_FORMATS_CHECKSUM_H

#include "core/file_input.h"

#define MGI_CHECKSUM_KEY "minigpt.checksum"
#define MGI_BLANK_CHECKSUM "0000000000000000"

/* Blanks the checksum in `header`, has `produce` write the whole file, and fills the checksum in. */
mgpt_status mgi_checksum_stamp(char *header, mgpt_status (*produce)(const void *file, mgi_sink sink), const void *file);

/* Whether a file of `size` bytes has a checksum in its place. `start` has its first bytes, as in mgi_safetensors. */
bool mgi_checksum_present(const char *start, size_t size);

/* Fails, saying that the file called `name` is damaged, unless that checksum is right. `input` is as in mgi_input_copy.
 */
mgpt_status mgi_checksum_verify(const mgpt_input *input, mgpt_bytes file, const char *start, const char *name);

#endif
