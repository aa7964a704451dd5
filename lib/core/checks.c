#include "core/checks.h"

#include "core/sizes.h"

#include <math.h>
#include <string.h>

static bool is_zero(const unsigned char *bytes, size_t count) {
    unsigned char all = 0;
    for (size_t i = 0; i < count; i++) all |= bytes[i];
    return all == 0;
}

mgpt_status mgi_check_reserved(const uint64_t *reserved, size_t bytes) {
    MGPT_REQUIRE(is_zero((const unsigned char *)reserved, bytes),
                 "a struct's `reserved` member is not zero: zero the struct before filling it in, or use the version "
                 "of the library that its header came from");
    return MGPT_OK;
}

mgpt_status mgi_copy_vtable(const char *what, const void *vtable, void *copy, size_t size) {
    enum { LARGEST_VTABLE = 4096 };
    MGPT_REQUIRE(vtable, "%s is NULL", what);
    const size_t given = *(const size_t *)vtable;
    MGPT_REQUIRE(given > sizeof given && given <= LARGEST_VTABLE && given % sizeof(void *) == 0,
                 "%s has a size of %zu; set `size` to the sizeof of its struct", what, given);
    if (given > size && !is_zero((const unsigned char *)vtable + size, given - size))
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s uses members that version %s does not have", what, MGPT_VERSION);
    memset(copy, 0, size);
    memcpy(copy, vtable, size_min(given, size));
    return MGPT_OK;
}

/* The loops have no early exit, so that the compiler vectorises them: every token's logits come through here. */
mgpt_status mgi_check_finite(const char *what, mgpt_dtype dtype, const void *values, size_t count) {
    int spoiled = 0;
    if (dtype == MGPT_F64) {
        for (size_t i = 0; i < count; i++) spoiled |= !isfinite(((const double *)values)[i]);
    } else {
        for (size_t i = 0; i < count; i++) spoiled |= !isfinite(((const float *)values)[i]);
    }
    if (!spoiled) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_NUMERIC,
                     "a NaN or an infinity in %s; an input is not finite, or the weights are damaged or have diverged",
                     what);
}
