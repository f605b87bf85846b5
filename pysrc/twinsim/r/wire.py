"""R's binary serialization format (version 2, native byte order), for plain data only.

Speaking R's own format means that the worker converts nothing: R's C code reads and writes whole
vectors, and no pickle crosses between two versions of NumPy.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

# These are R's own numbers for its types.
SYMBOL, PAIRLIST, CHARS, LOGICAL, INTEGER, DOUBLE, COMPLEX = 1, 2, 9, 10, 13, 14, 15
STRINGS, LIST, RAW, NULL, _REFERENCE = 16, 19, 24, 254, 255
NA_INTEGER = -(2**31)
DTYPES = {LOGICAL: "=i4", INTEGER: "=i4", DOUBLE: "=f8", COMPLEX: "=c16", RAW: "u1"}

# Each value starts with an integer that has its type in the lowest byte, and these flags above it.
_TYPE_BITS = 0xFF
_IS_OBJECT = 1 << 8
_HAS_ATTRIBUTES = 1 << 9
_HAS_TAG = 1 << 10
_LATIN1 = 4 << 12
_UTF8 = 8 << 12
# The header says: binary, version 2, written by R 4.0.0, and readable from R 2.3.0.
_HEADER = b"B\n" + struct.pack("=3i", 2, 0x40000, 0x20300)
_ONE_INTEGER = struct.Struct("=i")
_TWO_INTEGERS = struct.Struct("=2i")


class Node(NamedTuple):
    """An R value. `data` is a flat array, a list of strings and Nones, or a list of nodes."""

    kind: int
    data: Any
    attributes: dict[str, "Node"]


def write(node: Node) -> Iterator[bytes | memoryview]:
    yield _HEADER
    yield from _write(node)


def _write(node: Node) -> Iterator[bytes | memoryview]:
    kind, data, attributes = node
    if kind == NULL:
        yield _ONE_INTEGER.pack(NULL)
        return
    flags = kind
    if attributes:
        flags |= _HAS_ATTRIBUTES
    if "class" in attributes:
        flags |= _IS_OBJECT
    yield _TWO_INTEGERS.pack(flags, len(data))
    if kind == LIST:
        for item in data:
            yield from _write(item)
    elif kind == STRINGS:
        yield from map(_chars, data)
    else:
        yield np.ascontiguousarray(data, DTYPES[kind]).data
    for name, value in attributes.items():
        yield _TWO_INTEGERS.pack(PAIRLIST | _HAS_TAG, SYMBOL) + _chars(name)
        yield from _write(value)
    if attributes:
        yield _ONE_INTEGER.pack(NULL)


def _chars(text: str | None) -> bytes:
    if text is None:
        return _TWO_INTEGERS.pack(CHARS, -1)
    encoded = text.encode(errors="surrogateescape")
    return _TWO_INTEGERS.pack(CHARS | _UTF8, len(encoded)) + encoded


def read(buffer: bytearray) -> Node:
    return _Reader(buffer).node()


class _Reader:
    def __init__(self, buffer: bytearray) -> None:
        self.buffer = buffer
        self.at = len(_HEADER)
        self.symbols: list[str] = []

    def integer(self) -> int:
        self.at += 4
        return _ONE_INTEGER.unpack_from(self.buffer, self.at - 4)[0]

    def chars(self) -> Any:
        flags, size = _TWO_INTEGERS.unpack_from(self.buffer, self.at)
        self.at += 8
        if size < 0:
            return None
        self.at += size
        encoding = "latin-1" if flags & _LATIN1 else "utf-8"
        return self.buffer[self.at - size : self.at].decode(encoding, "replace")

    def symbol(self) -> str:
        """Read a symbol. R spells each out once, and afterwards refers to it by its number."""
        flags = self.integer()
        if flags & _TYPE_BITS == _REFERENCE:
            return self.symbols[(flags >> 8) - 1]
        self.symbols.append(self.chars())
        return self.symbols[-1]

    def node(self) -> Node:
        flags = self.integer()
        kind = flags & _TYPE_BITS
        if kind == NULL:
            return Node(NULL, None, {})
        size = self.integer()
        data: Any
        if kind == LIST:
            data = [self.node() for _ in range(size)]
        elif kind == STRINGS:
            data = [self.chars() for _ in range(size)]
        else:
            data = np.frombuffer(self.buffer, DTYPES[kind], size, self.at)
            self.at += data.nbytes
        attributes = {}
        while flags & _HAS_ATTRIBUTES and self.integer() != NULL:
            name = self.symbol()
            attributes[name] = self.node()
        return Node(kind, data, attributes)
