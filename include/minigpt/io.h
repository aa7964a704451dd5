/* Whole files: reading one, and replacing one so that a failure or a crash leaves the old one intact. */
#ifndef MINIGPT_IO_H
#define MINIGPT_IO_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

/** Bytes that something else owns. No terminator follows them. */
typedef struct mgpt_bytes {
    const void *data;
    size_t size;
} mgpt_bytes;

typedef struct mgpt_input mgpt_input;

/** Makes a file's contents readable in memory, aligned to 64 bytes. A pipe, or a file of under 16 MB, is read. A larger
 *  file is mapped: while it is open it may be deleted or replaced, but not overwritten in place. */
MGPT_API mgpt_status mgpt_input_open(mgpt_context *context, const char *path, mgpt_input **input);
MGPT_API void mgpt_input_destroy(mgpt_input *input);

/** `data` is never NULL, even for an empty file. */
MGPT_API mgpt_bytes mgpt_input_bytes(const mgpt_input *input);

/** Gives back the memory behind a part that has been dealt with. It stays readable, from the disk. */
MGPT_API void mgpt_input_evict(const mgpt_input *input, mgpt_bytes part);

typedef struct mgpt_output mgpt_output;

/** Starts a file that takes the place of `path` at mgpt_output_commit, with the old one's permissions. A symbolic link
 *  is followed. A pipe or a device, such as /dev/stdout, is written directly. */
MGPT_API mgpt_status mgpt_output_create(mgpt_context *context, const char *path, mgpt_output **output);

/** Discards what was not committed. */
MGPT_API void mgpt_output_destroy(mgpt_output *output);

/** Appends, through a buffer. After one failure every later call fails, so it is enough to check the commit. */
MGPT_API mgpt_status mgpt_output_write(mgpt_output *output, const void *data, size_t size);

/** Waits until the contents are on the disk, and then puts the file in place. */
MGPT_API mgpt_status mgpt_output_commit(mgpt_output *output);

/** The four calls above in one. */
MGPT_API mgpt_status mgpt_write_file(mgpt_context *context, const char *path, const void *data, size_t size);

/** Writes C source that defines `const unsigned char NAME[]`, aligned to 64 bytes, and `const size_t NAME_size`. */
MGPT_API mgpt_status mgpt_write_c_array(mgpt_context *context, const char *path, const char *name, mgpt_bytes bytes);

typedef enum mgpt_path_kind { MGPT_PATH_MISSING, MGPT_PATH_FILE, MGPT_PATH_FOLDER, MGPT_PATH_OTHER } mgpt_path_kind;

MGPT_API mgpt_path_kind mgpt_path_get_kind(const char *path);

/** Fails with MGPT_ERROR_IO, as a later write would, unless a file can be put at `path`. It changes nothing. */
MGPT_API mgpt_status mgpt_check_writable(mgpt_context *context, const char *path);

MGPT_END_DECLS

#endif
