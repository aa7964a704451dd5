/* Takes the place of constraint.c in a build without PCRE2. No constraint can be made, so no matcher is ever used. */
#include "generate/matcher.h"

static mgpt_status refuse(void) {
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "patterns and schemas need PCRE2; build with -DMINIGPT_BPE=ON");
}

mgpt_status mgpt_constraint_from_pattern(mgpt_context *context, const char *pattern, mgpt_constraint **constraint) {
    (void)context, (void)pattern, (void)constraint;
    return refuse();
}

mgpt_status mgpt_constraint_from_schema(mgpt_context *context, const char *json, size_t size,
                                        mgpt_constraint **constraint) {
    (void)context, (void)json, (void)size, (void)constraint;
    return refuse();
}

void mgpt_constraint_destroy(mgpt_constraint *constraint) { (void)constraint; }

mgpt_status mgi_matcher_create(mgpt_context *context, const mgpt_constraint *constraint, mgi_matcher **matcher) {
    (void)context, (void)constraint, (void)matcher;
    return refuse();
}

void mgi_matcher_destroy(mgi_matcher *self) { (void)self; }

bool mgi_matcher_allows(mgi_matcher *self, const char *bytes, size_t size) {
    (void)self, (void)bytes, (void)size;
    return false;
}

mgpt_status mgi_matcher_append(mgi_matcher *self, const char *bytes, size_t size) {
    (void)self, (void)bytes, (void)size;
    return refuse();
}

bool mgi_matcher_is_complete(mgi_matcher *self) { return mgi_matcher_allows(self, "", 0); }
bool mgi_matcher_is_finished(mgi_matcher *self) { return mgi_matcher_allows(self, "", 0); }
mgpt_status mgi_matcher_status(const mgi_matcher *self) { return self ? refuse() : MGPT_OK; }
