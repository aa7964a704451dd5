/* The list of families, in the order of mgpt_architecture. */
#include "models/families/family.h"

extern const mgi_family mgi_modern, mgi_gpt2, mgi_llama, mgi_qwen2, mgi_qwen3, mgi_gemma3, mgi_bert;

static const mgi_family *const families[] = {&mgi_modern, &mgi_gpt2,   &mgi_llama, &mgi_qwen2,
                                             &mgi_qwen3,  &mgi_gemma3, &mgi_bert};

const char *const mgpt_architecture_names[] = {"modern", "gpt2", "llama", "qwen2", "qwen3", "gemma3", "bert", NULL};

enum { FAMILY_COUNT = sizeof families / sizeof *families };

_Static_assert(sizeof mgpt_architecture_names / sizeof *mgpt_architecture_names == FAMILY_COUNT + 1,
               "every family has a name");

static size_t index_of(const mgpt_gpt_options *gpt) {
    return gpt->architecture ? (size_t)gpt->architecture - MGPT_MODERN : 0;
}

const mgi_family *mgi_family_of(const mgpt_gpt_options *gpt) {
    return index_of(gpt) < FAMILY_COUNT ? families[index_of(gpt)] : NULL;
}

const char *mgi_family_name(const mgpt_gpt_options *gpt) { return mgpt_architecture_names[index_of(gpt)]; }
