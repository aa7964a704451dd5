/* What the library's own readers need beyond minigpt/io.h. Touching a mapped file that another program has cut short
 * kills the process. So our readers take addresses from the mapping, but get the bytes through these calls, which
 * read the file and fail with MGPT_ERROR_IO if it has changed since it was opened. Any number of threads may do so. */
#ifndef MINIGPT_CORE_FILE_INPUT_H
#define MINIGPT_CORE_FILE_INPUT_H

#include <minigpt/io.h>

/* mgpt_input_open for a file that is needed all at once: it is read, whatever its size. */
mgpt_status mgi_input_read_whole(mgpt_context *context, const char *path, mgpt_input **input);

/* Whether `address` lies in the input's mapping. Here and below, `input` may be NULL. */
bool mgi_input_maps(const mgpt_input *input, const void *address);

/* Copies `part`, which lies either in the input's mapping or in ordinary memory. */
mgpt_status mgi_input_copy(const mgpt_input *input, mgpt_bytes part, void *target);

/* For a reader of text: gives the bytes from `offset` on, at least `least` of them unless the file ends sooner. They
 * last until the next call, so only one thread may use it. What has been appended since the file was opened is ignored.
 */
mgpt_status mgi_input_view(mgpt_input *input, size_t offset, size_t least, mgpt_bytes *view);

/* Where a file's bytes go, in order. */
typedef struct mgi_sink {
    mgpt_status (*write)(void *user, const void *data, size_t size);
    void *user;
} mgi_sink;

/* Hands such a part to `sink`, a chunk at a time. */
mgpt_status mgi_input_send(const mgpt_input *input, mgpt_bytes part, mgi_sink sink);

#endif
