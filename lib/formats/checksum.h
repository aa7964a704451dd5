/* A model file's checksum: the 64-bit XXH3 of all its bytes, with the checksum's own 16 digits taken as "0".
 * It is the first thing in the header, so it has a fixed place. */
#ifndef MINIGPT_FORMATS_CHECKSUM_H
#define MINIGPT_FORMATS_CHECKSUM_H

#include <minigpt/io.h>

#define MGI_CHECKSUM_KEY "minigpt.checksum"
#define MGI_BLANK_CHECKSUM "0000000000000000"

/* Where a file's bytes go, in order. */
typedef struct mgi_sink {
    mgpt_status (*write)(void *user, const void *data, size_t size);
    void *user;
} mgi_sink;

/* Blanks the checksum in `header`, has `produce` write the whole file, and fills the checksum in. */
mgpt_status mgi_checksum_stamp(char *header, mgpt_status (*produce)(const void *file, mgi_sink sink), const void *file);

/* Whether the file has a checksum in its place. */
bool mgi_checksum_present(mgpt_bytes file);

/* Whether that checksum is right. What has been read is evicted from `input`, unless that is NULL. */
bool mgi_checksum_matches(mgpt_bytes file, const mgpt_input *input);

#endif
