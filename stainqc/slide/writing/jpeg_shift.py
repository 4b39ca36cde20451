"""Adds one colour to every pixel of a JPEG tile without decoding it, and so without loss.

A block's mean (its DC coefficient) is stored as the difference from the block before it. So only
the first block of each channel has to be rewritten.
"""

import functools
import struct
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from stainqc.slide.jpeg import JPEG_END

_BASELINE, _HUFFMAN, _SCAN, _QUANTIZATION, _COMMENT = 0xC0, 0xC4, 0xDA, 0xDB, 0xFE
# Not restart markers, after each of which the differences begin again.
_PLAIN_SEGMENTS = {_BASELINE, _HUFFMAN, _SCAN, _QUANTIZATION, _COMMENT, *range(0xE0, 0xF0)}
_COEFFICIENTS, _LONGEST_CODE = 64, 16
_AC_CLASS, _SIXTEEN_ZEROS = 0x10, 0xF0


def shifted(stream: bytes, levels: tuple[float, float, float]) -> bytes | None:
    """`levels` are added to the stored channels, to the nearest quantization step.

    None if the tile is not plain baseline JPEG. Decode the result before trusting it: the last
    byte's padding is told from data by its look, which fails for a rare noisy tile.
    """
    try:
        header = stream[: max(end for _, _, end in _segments(stream))]
        scan = _Scan(stream[len(header) : stream.rindex(JPEG_END)])
        for channel, added in zip(_channels(header), levels, strict=True):
            scan.add_to_mean(channel.dc, round(added / channel.step))
            scan.skip_details(channel.ac)
            for _ in range(channel.blocks - 1):
                scan.read(channel.dc)
                scan.skip_details(channel.ac)
    except (ValueError, LookupError, ZeroDivisionError, struct.error):
        return None
    return header + scan.as_bytes() + JPEG_END


class _HuffmanTable:
    def __init__(self, counts: bytes, symbols: bytes) -> None:
        self.symbols = symbols
        self.lengths = [length for length, count in enumerate(counts, 1) for _ in range(count)]
        # Codes are given out in order, so each starts the next run of all 16-bit numbers.
        self.starts = [0, *accumulate(1 << _LONGEST_CODE - length for length in self.lengths)]

    def code_of(self, symbol: int) -> tuple[int, int]:
        """Its bits, and how many they are."""
        at = self.symbols.index(symbol)
        return self.starts[at] >> _LONGEST_CODE - self.lengths[at], self.lengths[at]


@dataclass(frozen=True)
class _Channel:
    dc: _HuffmanTable
    ac: _HuffmanTable
    blocks: int
    """How many of its blocks come before the next channel's."""
    step: float
    """Of a block's mean, in levels."""


class _Scan:
    """A tile's coded data as one number, which is read from its highest bit."""

    def __init__(self, stuffed: bytes) -> None:
        if stuffed.count(b"\xff") != stuffed.count(b"\xff\0"):
            raise ValueError("there is a marker in the data")
        data = stuffed.replace(b"\xff\0", b"\xff")
        padding = (data[-1] ^ data[-1] + 1).bit_length() - 1  # the ones at its end
        self._bits = int.from_bytes(data) >> padding
        self._length = self._unread = 8 * len(data) - padding

    def read(self, table: _HuffmanTable) -> tuple[int, int]:
        """The next symbol, and the signed value that follows it."""
        ahead = self._bits >> self._unread - 2 * _LONGEST_CODE & 0xFFFFFFFF
        at = bisect(table.starts, ahead >> _LONGEST_CODE) - 1
        size = table.symbols[at] & 15
        self._unread -= (length := table.lengths[at] + size)
        value = ahead >> 2 * _LONGEST_CODE - length & (1 << size) - 1
        return table.symbols[at], value if 2 * value >= 1 << size else value + 1 - (1 << size)

    def skip_details(self, table: _HuffmanTable) -> None:
        """Passes a block's AC coefficients."""
        done = 1
        while done < _COEFFICIENTS:
            symbol, value = self.read(table)
            done += (symbol >> 4) + 1 if value or symbol == _SIXTEEN_ZEROS else _COEFFICIENTS

    def add_to_mean(self, table: _HuffmanTable, steps: int) -> None:
        before, start = self._bits >> self._unread, self._unread
        value = self.read(table)[1] + steps
        code, length = table.code_of(size := abs(value).bit_length())
        head = (before << length | code) << size | (value - (value < 0)) % (1 << size)
        self._bits = head << self._unread | self._bits & (1 << self._unread) - 1
        self._length += length + size - (start - self._unread)

    def as_bytes(self) -> bytes:
        padding = -self._length % 8
        padded = (self._bits + 1 << padding) - 1
        return padded.to_bytes((self._length + padding) // 8).replace(b"\xff", b"\xff\0")


def _segments(stream: bytes) -> Iterator[tuple[int, int, int]]:
    """The kind, start and end of each segment's content, up to the coded data."""
    kind, end = 0, 2
    while kind != _SCAN:
        mark, kind, length = struct.unpack_from(">BBH", stream, end)
        if mark != 0xFF or kind not in _PLAIN_SEGMENTS:
            raise ValueError("the tile is not plain baseline JPEG")
        yield kind, end + 4, (end := end + 2 + length)


@functools.lru_cache(8)
def _channels(header: bytes) -> list[_Channel]:
    parts = defaultdict[int, bytes](bytes)
    for kind, start, end in _segments(header):
        parts[kind] += header[start:end]
    frame, scan, quantization = parts[_BASELINE], parts[_SCAN], parts[_QUANTIZATION]
    if scan[0] != 3 or scan[1:7:2] != frame[6::3]:
        raise ValueError("the channels are not interleaved")
    steps = dict(zip(*(quantization[at :: 1 + _COEFFICIENTS] for at in (0, 1)), strict=True))
    tables, rest = {}, parts[_HUFFMAN]
    while rest:
        kind, counts, rest = rest[0], rest[1 : 1 + _LONGEST_CODE], rest[1 + _LONGEST_CODE :]
        tables[kind], rest = _HuffmanTable(counts, rest[: sum(counts)]), rest[sum(counts) :]
    return [
        _Channel(
            dc=tables[choice >> 4],
            ac=tables[_AC_CLASS | choice & 15],
            blocks=(sampling >> 4) * (sampling & 15),
            step=steps[table] / 8,
        )
        for choice, sampling, table in zip(scan[2:7:2], frame[7::3], frame[8::3], strict=True)
    ]
