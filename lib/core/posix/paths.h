/* Where a POSIX path leads. */
#ifndef MINIGPT_CORE_POSIX_PATHS_H
#define MINIGPT_CORE_POSIX_PATHS_H

#include "core/os.h"

/* The length of the part of `path` that names its folder, with the last slash. */
int mgi_folder_length(const char *path);

/* Whether the path is that of an open descriptor, as /dev/stdout is once its link has been followed. */
bool mgi_names_descriptor(const char *path);

/* Follows the symbolic links at the end of `path`. Unlike realpath, it accepts a link to a file that does not exist
 * yet, and it stops at a descriptor. Returns 0 or an errno. */
int mgi_follow_links(const char *path, char target[MGI_OS_PATH_SIZE]);

#endif
