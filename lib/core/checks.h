/* Checks that public calls share: of the options and vtables that they take, and of the numbers that they give. */
#ifndef MINIGPT_CORE_CHECKS_H
#define MINIGPT_CORE_CHECKS_H

#include <minigpt/tensor.h>

/* Fails unless the MGPT_RESERVED member of `options`, which may be NULL, is zero. Anything else is an option of a newer
 * version, which this one would ignore, or a struct that was never zeroed. */
#define MGI_CHECK_RESERVED(options)                                                                                    \
    ((options) ? mgi_check_reserved((options)->reserved, sizeof(options)->reserved) : MGPT_OK)
mgpt_status mgi_check_reserved(const uint64_t *reserved, size_t bytes);

/* Copies a vtable that starts with its own size into `copy`, which has `size` bytes. Members that an older header did
 * not have become zero, and members of a newer one must be zero. `what` names it, as in "the layer type". */
mgpt_status mgi_copy_vtable(const char *what, const void *vtable, void *copy, size_t size);

/* Fails with MGPT_ERROR_NUMERIC if any of `count` values (MGPT_F32 or MGPT_F64, in host memory) is a NaN or an
 * infinity. Every call that hands numbers to its caller passes them through here. `what` names them, as in "the loss".
 */
mgpt_status mgi_check_finite(const char *what, mgpt_dtype dtype, const void *values, size_t count);

#endif
