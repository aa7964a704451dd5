/* JSON Schemas. One that is accepted must have no dead end, and whatever matches it must be JSON. */
#include "core/json.h"
#include "generate/matcher.h"

#include <minigpt/random.h>
#include <stdlib.h>

enum { LONGEST = 60 };

/* Appends a byte that may come next, if there is one. Those that close something are tried first at every other step.
 */
static bool take_a_byte(mgi_matcher *matcher, uint64_t random, char *byte) {
    for (unsigned i = random % 2 ? 0 : 4; i < 4 + 256; i++) {
        *byte = (char)(i < 4 ? (uint64_t) "\"]},"[i] : (random >> 8) + i);
        if (mgi_matcher_allows(matcher, byte, 1)) return mgi_matcher_append(matcher, byte, 1) == MGPT_OK;
    }
    return false;
}

static void walk(mgi_matcher *matcher, uint64_t seed) {
    char text[LONGEST];
    size_t size = 0;
    while (size < LONGEST && take_a_byte(matcher, mgpt_random(seed, size), &text[size])) size++;
    if (size == LONGEST || mgi_matcher_status(matcher) != MGPT_OK) return;
    json_t *value = json_loadb(text, size, JSON_DECODE_ANY, NULL);
    if (!value || !mgi_matcher_is_complete(matcher)) abort();
    json_decref(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 64 << 20}, &context)) abort();
    mgpt_constraint *constraint = NULL;
    mgi_matcher *matcher = NULL;
    if (size > 0 && mgpt_constraint_from_schema(context, (const char *)data, size, &constraint) == MGPT_OK &&
        mgi_matcher_create(context, constraint, &matcher) == MGPT_OK) {
        walk(matcher, size);
    }
    mgi_matcher_destroy(matcher);
    mgpt_constraint_destroy(constraint);
    mgpt_context_destroy(context);
    return 0;
}
