"""Continues a prompt from Python, with ctypes alone: generate.py LIBMINIGPT.SO MODEL [PROMPT]"""

import os
import sys
from ctypes import CDLL, POINTER, Structure, byref, c_char, c_char_p, c_size_t, c_uint64, c_void_p


class GenerateOptions(Structure):
    """The first members of mgpt_generate_options. Zeros, which mean the defaults, more than cover the rest."""

    _fields_ = (("prompt", c_char_p), ("length", c_size_t), ("count", c_size_t), ("seed", c_uint64), ("", c_char * 512))


def generate(library_path: str, model_path: str, prompt: str = "") -> str:
    library = CDLL(library_path)
    library.mgpt_last_error.restype = c_char_p

    def check(status: int) -> None:
        if status != 0:
            sys.exit(library.mgpt_last_error().decode(errors="replace"))

    context, model = c_void_p(), c_void_p()
    generation = POINTER(c_char_p)()  # The first member of an mgpt_generation is its text.
    options = GenerateOptions(prompt=prompt.encode(), length=100)
    try:
        check(library.mgpt_context_create(None, byref(context)))
        check(library.mgpt_language_model_open(context, os.fsencode(model_path), None, byref(model)))
        check(library.mgpt_generate(model, byref(options), byref(generation)))
        return prompt + (generation.contents.value or b"").decode()
    finally:
        library.mgpt_free(generation)
        library.mgpt_language_model_destroy(model)
        library.mgpt_context_destroy(context)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    print(generate(*sys.argv[1:]))
