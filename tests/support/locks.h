#ifndef MINIGPT_TESTS_SUPPORT_LOCKS_H
#define MINIGPT_TESTS_SUPPORT_LOCKS_H

#include "support/support.h"

static inline void skip_without_locks(void) {
#ifdef __EMSCRIPTEN__
    print_message("skipped: Emscripten has no locks\n");
    skip();
#endif
}

#endif
