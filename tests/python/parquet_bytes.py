"""Parquet at the level of bytes, for making files that no writer at hand will write.

A Thrift struct is a dict by field id. An int is written as i64 unless it is an `I32`.
"""

import struct

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
PLAIN, RLE, BIT_PACKED, DELTA_BYTE_ARRAY, RLE_DICTIONARY = 0, 3, 4, 7, 8
UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD, LZ4_RAW = range(8)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL = range(6)
INTERVAL = 21


class I32(int):
    pass


class Byte(int):
    pass


def varint(number):
    out = bytearray()
    while number >= 128:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out) + bytes([number])


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


def _type_of(item):
    if isinstance(item, bool):
        return 1 if item else 2
    return {Byte: 3, I32: 5, int: 6, bytes: 8, list: 9, dict: 12}[type(item)]


def encode(item):
    if isinstance(item, bool | Byte):
        return bytes([_type_of(item) if isinstance(item, bool) else item])
    if isinstance(item, int):
        return zigzag(item)
    if isinstance(item, bytes):
        return varint(len(item)) + item
    if isinstance(item, list):
        kind = _type_of(item[0]) if item else 12
        size = bytes([min(len(item), 15) << 4 | kind]) + varint(len(item)) * (len(item) >= 15)
        return size + b"".join(map(encode, item))
    out, last = [], 0
    for key, member in sorted(item.items()):
        kind = _type_of(member)
        out.append(
            bytes([key - last << 4 | kind]) if key - last < 16 else bytes([kind]) + zigzag(key)
        )
        out.append(b"" if isinstance(member, bool) else encode(member))
        last = key
    return b"".join(out) + b"\0"


class Reader:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def varint(self):
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 | self.varint() << 7

    def value(self, kind=12):
        if kind <= 3:
            return Byte(self.take(1)[0]) if kind == 3 else self.take(1)[0] == 1
        if kind <= 6:
            number = self.varint()
            return (int if kind == 6 else I32)(number >> 1 ^ -(number & 1))
        if kind == 8:
            return self.take(self.varint())
        if kind == 9:
            size, element = divmod(self.take(1)[0], 16)
            return [self.value(element) for _ in range(self.varint() if size == 15 else size)]
        members, key = {}, 0
        while header := self.take(1)[0]:
            key = key + (header >> 4) if header >> 4 else self.value(6)
            members[key] = header & 15 == 1 if header & 15 <= 2 else self.value(header & 15)
        return members


def split(data):
    """A file's bytes before its footer, and the footer."""
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return data[:start], Reader(data, start).value()


def join(body, footer):
    encoded = footer if isinstance(footer, bytes) else encode(footer)
    return body + encoded + struct.pack("<I", len(encoded)) + b"PAR1"


def pages(data, chunk):
    """The offset, header and stored bytes of each page of a column chunk."""
    start = chunk[3].get(11) or chunk[3][9]
    reader = Reader(data, start)
    while reader.at < start + chunk[3][7]:
        offset, header = reader.at, reader.value()
        yield offset, header, reader.take(header[3])


def element(name, repetition, physical=None, children=None, converted=None, length=None):
    numbers = {1: physical, 2: length, 3: repetition, 5: children, 6: converted}
    return {4: name.encode()} | {key: I32(n) for key, n in numbers.items() if n is not None}


def runs(levels):
    """Version 1 levels, each as a run of its own."""
    return sized(b"".join(bytes([2, level]) for level in levels))


def sized(data):
    return struct.pack("<I", len(data)) + data


def int32s(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def page(count, content, encoding=PLAIN, levels=RLE, stored=None, size=None, dictionary=False):
    """A page. `stored` is its content once compressed, and `size` what it claims before that."""
    stored = content if stored is None else stored
    details = {1: I32(count), 2: I32(encoding)}
    header = {1: I32(2 * dictionary), 2: I32(size or len(content)), 3: I32(len(stored))}
    header |= {7: details} if dictionary else {5: details | {3: I32(levels), 4: I32(levels)}}
    return encode(header) + stored


def build(schema, rows, chunks, codec=UNCOMPRESSED, columns=1):
    """A file of one row group. Each of `chunks` is a count of values and the bytes of its pages."""
    leaves = [entry for entry in schema if 1 in entry and 5 not in entry]
    body, entries = b"PAR1", []
    for leaf, (count, content) in zip(leaves, chunks):
        sizes = {5: count, 6: len(content), 7: len(content), 9: len(body)}
        entries.append(
            {2: 0, 3: {1: leaf[1], 2: [I32(PLAIN)], 3: [leaf[4]], 4: I32(codec)} | sizes}
        )
        body += content
    root = {4: b"schema", 5: I32(columns)}
    return join(body, {1: I32(1), 2: [root, *schema], 3: rows, 4: [{1: entries, 2: 0, 3: rows}]})
