/* Whole files: reading one, replacing one so that a failure or a crash leaves the old one intact, and making sure
 * before a long job that its output can be written and destroys nothing. */
#ifndef MINIGPT_IO_H
#define MINIGPT_IO_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

/** Bytes that something else owns. No terminator follows them. */
typedef struct mgpt_bytes {
    const void *data; /**< The first byte. */
    size_t size;      /**< The number of bytes. */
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

/** Says what `path` leads to, through any links. MGPT_PATH_OTHER is a pipe, a socket or a device. */
MGPT_API mgpt_path_kind mgpt_path_get_kind(const char *path);

/** Whether two paths lead to one file or folder, or would lead to one file once it is written. */
MGPT_API bool mgpt_path_is_same(const char *path, const char *other);

/** Lists a folder, hidden entries included and subfolders not entered. Each path is `folder`, a slash and a name; they
 *  are sorted by their bytes, and NULL follows the last. One mgpt_free of `*paths` frees them all. */
MGPT_API mgpt_status mgpt_folder_list(mgpt_context *context, const char *folder, char ***paths, size_t *count);

/** Fails with MGPT_ERROR_IO, as a later write would, unless a file can be put at `path`. It changes nothing. */
MGPT_API mgpt_status mgpt_check_writable(mgpt_context *context, const char *path);

/** What a job may do to the path of its output. By default it may only create a new file. */
typedef struct mgpt_output_rules {
    bool overwrite; /**< Allows it to replace a file that is not an input. */
    /** The job continues from the file: it reads it first, and fails unless the file is one of its own. */
    bool resume;
    /** Allows a pipe or a name such as /dev/stdout. That suits only a quick job that writes once. */
    bool allow_stream;
    /** A file that starts with this text is the job's own earlier output, and is replaced without `overwrite`. */
    const char *signature;
    /** The files and folders that the job reads; "-" is standard input. None of these files is ever replaced, and nor
     *  is any file within these folders that is not the job's own. NULL entries are skipped. */
    const char *const *inputs;
    size_t input_count; /**< The number of entries in `inputs`. */
    const char *remedy; /**< Ends the message that a file exists, such as "--force replaces it". */
    MGPT_RESERVED;
} mgpt_output_rules;

/** Fails unless a job may write `path` under `rules`, and can. It changes nothing.
 *  @return MGPT_ERROR_ARGUMENT if the path is empty, an input, or a stream that is not allowed; MGPT_ERROR_IO if a file
 *  is in the way or none can be written. */
MGPT_API mgpt_status mgpt_check_output(mgpt_context *context, const char *path, const mgpt_output_rules *rules);

typedef struct mgpt_claim mgpt_claim;

/** Does mgpt_check_output, and reserves `path` for this job. Until the claim is destroyed or the process ends, another
 *  claim on the path fails with MGPT_ERROR_IO, in this process or any other. Writing is not hindered. The lock is held
 *  on a hidden file beside the path; one that a crash leaves behind does no harm. */
MGPT_API mgpt_status mgpt_claim_create(mgpt_context *context, const char *path, const mgpt_output_rules *rules,
                                       mgpt_claim **claim);
MGPT_API void mgpt_claim_destroy(mgpt_claim *claim);

MGPT_END_DECLS

#endif
