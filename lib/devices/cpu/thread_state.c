#include "devices/cpu/thread_state.h"

#include "devices/cpu/blas.h"

/* Our floating-point mode rounds to the nearest and traps nothing. It also takes subnormal numbers as zero: softmax
 * tails and fading moments are full of them, and each costs some CPUs a hundred cycles. */
#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned float_mode;

static void take_float_mode(float_mode *host) {
    enum { FLUSH_TO_ZERO = 0x8000, SUBNORMALS_ARE_ZERO = 0x40, MASK_TRAPS = 0x1F80 };
    *host = _mm_getcsr();
    _mm_setcsr(FLUSH_TO_ZERO | SUBNORMALS_ARE_ZERO | MASK_TRAPS);
}

static void restore_float_mode(const float_mode *host) { _mm_setcsr(*host); }
#else
#include <fenv.h>

typedef fenv_t float_mode;

static void take_float_mode(float_mode *host) {
    feholdexcept(host);
    fesetround(FE_TONEAREST);
}

static void restore_float_mode(const float_mode *host) { fesetenv(host); }
#endif

static _Thread_local struct {
    unsigned depth;
    float_mode host_mode;
    int blas;
} state;

void mgi_thread_enter(bool leads) {
    if (state.depth++ > 0) return;
    take_float_mode(&state.host_mode);
    state.blas = mgi_blas_enter(leads);
}

void mgi_thread_leave(void) {
    if (--state.depth > 0) return;
    mgi_blas_leave(state.blas);
    restore_float_mode(&state.host_mode);
}
