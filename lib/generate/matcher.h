/* Follows one growing text through a constraint, and says what may come next. */
#ifndef MINIGPT_GENERATE_MATCHER_H
#define MINIGPT_GENERATE_MATCHER_H

#include <minigpt/constraint.h>

typedef struct mgi_matcher mgi_matcher;

mgpt_status mgi_matcher_create(mgpt_context *context, const mgpt_constraint *constraint, mgi_matcher **matcher);
void mgi_matcher_destroy(mgi_matcher *self);

/* Whether the text with these bytes after it is the start of some match. They may end within a character. */
bool mgi_matcher_allows(mgi_matcher *self, const char *bytes, size_t size);
mgpt_status mgi_matcher_append(mgi_matcher *self, const char *bytes, size_t size);

/* A complete text matches as it stands. A finished one is complete, and no longer text would match. */
bool mgi_matcher_is_complete(mgi_matcher *self);
bool mgi_matcher_is_finished(mgi_matcher *self);

/* Once PCRE2 has failed, as on a pattern that backtracks without end, every answer above is false and this says why. */
mgpt_status mgi_matcher_status(const mgi_matcher *self);

#endif
