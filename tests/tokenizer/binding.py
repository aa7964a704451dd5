"""Our tokenizer through ctypes, for the peer tests. The library is the script's first argument."""

import ctypes
import sys
from ctypes import POINTER, byref, c_bool, c_char_p, c_int32, c_size_t, c_uint64, c_void_p

library = ctypes.CDLL(sys.argv[1])
library.mgpt_last_error.restype = c_char_p
library.mgpt_tokenizer_cut.restype = c_size_t
RESERVED = ("reserved", c_uint64 * 8)


def call(name, *arguments):
    if getattr(library, name)(*arguments):
        raise RuntimeError(library.mgpt_last_error().decode())


context = c_void_p()
call("mgpt_context_create", None, byref(context))


class Options(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("vocabulary", c_size_t), ("end_of_text", c_bool), RESERVED)


class EncodeOptions(ctypes.Structure):
    _fields_ = (
        *((name, c_bool) for name in ("literal", "wrap", "continues")),
        ("max_tokens", c_size_t),
        ("origin", c_uint64),
        RESERVED,
    )


class ChatOptions(ctypes.Structure):
    _fields_ = (("open_reply", c_bool), ("think", c_bool), ("now", ctypes.c_int64), RESERVED)


class ChatIds(ctypes.Structure):
    _fields_ = (("ids", POINTER(c_int32)), ("count", c_size_t), ("replies", POINTER(c_size_t)), ("spans", c_size_t))


def sized(text):
    data = text.encode()
    return data, c_size_t(len(data))


def taken(pointer, value):
    library.mgpt_free(pointer)
    return value


class Ours:
    def __init__(self, source, vocabulary=None):
        self.handle = c_void_p()
        if vocabulary:
            call("mgpt_tokenizer_create", context, byref(Options(2, vocabulary)), *sized(source), byref(self.handle))
        else:
            call("mgpt_tokenizer_from_json", context, *sized(source), -1, byref(self.handle))

    def encode(self, text, wrap=True, **more):
        ids, count, options = POINTER(c_int32)(), c_size_t(), EncodeOptions(wrap=wrap, **more)
        call("mgpt_tokenizer_encode_with", self.handle, *sized(text), byref(options), byref(ids), byref(count))
        return taken(ids, ids[: count.value])

    def encode_in_pieces(self, text):
        """Cuts as often as it can, and gives the ids and the number of cuts."""
        data, ids, start, cuts = text.encode(), [], 0, 0
        for end in range(1, len(data)):
            if size := library.mgpt_tokenizer_cut(self.handle, data[start:end], c_size_t(end - start)):
                ids += self.encode(data[start : start + size].decode(), wrap=False, continues=start > 0)
                start, cuts = start + size, cuts + 1
        return ids + self.encode(data[start:].decode(), wrap=False, continues=start > 0), cuts

    def decode(self, ids):
        text, size, array = c_void_p(), c_size_t(), (c_int32 * len(ids))(*ids)
        call("mgpt_tokenizer_decode", self.handle, array, c_size_t(len(ids)), byref(text), byref(size))
        return taken(text, ctypes.string_at(text, size.value).decode(errors="replace"))

    def to_json(self):
        text = c_char_p()
        call("mgpt_tokenizer_to_json", self.handle, byref(text))
        return taken(text, text.value.decode())

    def set_template(self, source):
        call("mgpt_tokenizer_set_chat_template", self.handle, source.encode())

    def _chat(self, name, messages, result, options):
        fields = [message[key].encode() for message in messages for key in ("role", "content")]
        array = (c_char_p * len(fields))(*fields)
        call(name, self.handle, array, c_size_t(len(messages)), byref(ChatOptions(**options)), byref(result))
        return result

    def render(self, messages, **options):
        text = self._chat("mgpt_chat_render", messages, c_char_p(), options)
        return taken(text, text.value.decode())

    def chat(self, messages, **options):
        """Gives the ids, and each reply as (first, end)."""
        result = self._chat("mgpt_chat_encode", messages, POINTER(ChatIds)(), options)
        chat = result.contents
        spans = [(chat.replies[2 * i], chat.replies[2 * i] + chat.replies[2 * i + 1]) for i in range(chat.spans)]
        return taken(result, (chat.ids[: chat.count], spans))
