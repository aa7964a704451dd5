/* Statuses, error messages, and the conventions that every header shares.
 *
 * - A call that can fail returns a status and leaves its objects as they were. Results go through out-parameters.
 * - Options are structs whose zero value means the default. A NULL pointer to options means all the defaults.
 * - Every `destroy` accepts NULL. Destroy an object before the objects that it was made from. */
#ifndef MINIGPT_STATUS_H
#define MINIGPT_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MGPT_VERSION "0.2.0"

#ifdef __cplusplus
#define MGPT_BEGIN_DECLS extern "C" {
#define MGPT_END_DECLS }
#else
#define MGPT_BEGIN_DECLS
#define MGPT_END_DECLS
#endif

/* MSVC always links the DLL. MinGW's linker finds out by itself whether a name is in the DLL or the static library. */
#if defined(_MSC_VER)
#define MGPT_API __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define MGPT_API __attribute__((visibility("default")))
#else
#define MGPT_API
#endif

/* To MinGW's gcc, "printf" means Microsoft's formats, which lack %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define MGPT_PRINTF(format_index) __attribute__((format(gnu_printf, format_index, (format_index) + 1)))
#elif defined(__GNUC__)
#define MGPT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define MGPT_PRINTF(format_index)
#endif

/** Ends every options struct: room for later options, so that the struct keeps its size. Leave it zero. */
#define MGPT_RESERVED uint64_t reserved[8]

/** Zero, for a real-valued option whose default is not zero. It is too small to change any result. */
#define MGPT_ZERO 1e-300

/** Returns from the calling function if `call` fails. */
#define MGPT_TRY(call)                                                                                                 \
    do {                                                                                                               \
        const mgpt_status mgpt_tried = (call);                                                                         \
        if (mgpt_tried != MGPT_OK) return mgpt_tried;                                                                  \
    } while (0)

MGPT_BEGIN_DECLS

typedef enum mgpt_status {
    MGPT_OK = 0,
    MGPT_ERROR_ARGUMENT,    /**< A value, a shape or an order of calls that cannot work. */
    MGPT_ERROR_MEMORY,      /**< The allocator failed, or the job needs more than the limit or the machine has. */
    MGPT_ERROR_IO,          /**< A file could not be read or written. */
    MGPT_ERROR_FORMAT,      /**< A file or a text is damaged, or is not what it should be. */
    MGPT_ERROR_UNSUPPORTED, /**< Valid, but not implemented by this build or this device. */
    MGPT_ERROR_NUMERIC,     /**< A NaN or an infinity, or a gradient that fails its check. */
    MGPT_ERROR_DEVICE       /**< A driver or a peer failed. */
} mgpt_status;

enum { MGPT_MESSAGE_SIZE = 512 };

/** The message of this thread's last failure: one line of UTF-8, in which control characters and stray bytes are
 *  escaped as in C. It stays valid until the thread's next failure. */
MGPT_API const char *mgpt_last_error(void);

/** Sets this thread's message. The arguments may include mgpt_last_error(), to add context to it. */
MGPT_API void mgpt_set_error(const char *format, ...) MGPT_PRINTF(1);

/** Sets the message and gives `status`: `return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "width is %zu", width);` */
#define MGPT_FAIL(status, ...) (mgpt_set_error(__VA_ARGS__), (status))

/** Returns MGPT_ERROR_ARGUMENT, with a message, from the calling function unless `condition` holds. */
#define MGPT_REQUIRE(condition, ...)                                                                                   \
    do {                                                                                                               \
        if (!(condition)) return MGPT_FAIL(MGPT_ERROR_ARGUMENT, __VA_ARGS__);                                          \
    } while (0)

/** The version of the library that is running; MGPT_VERSION is that of the headers. */
MGPT_API const char *mgpt_version(void);

MGPT_END_DECLS

#endif
