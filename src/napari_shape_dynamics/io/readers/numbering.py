"""What the numbers in the names of a folder's pictures count: frames, channels, planes or series."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

# What a number counts, by the letters before it. S is for a position, tile or well.
ROLES = dict.fromkeys(["t", "tp", "time", "timepoint", "frame", "sk"], "T") | {"z": "Z"}
ROLES |= dict.fromkeys(["ch", "channel"], "C")
ROLES |= dict.fromkeys(["xy", "pos", "position", "site", "field", "scene", "tile", "well", "series"], "S")
# These may as well begin the name of a frame, so they only count beside another number that is the time.
MINOR_ROLES = {"c": "C", "w": "C", "plane": "Z", "slice": "Z"} | dict.fromkeys("sfmpr", "S")
# Harmony writes r01c01f01p02: row, column, field and plane.
HARMONY, HARMONY_ROLES = re.compile(r"r\d+c\d+f\d+p\d+"), {"c": "S", "p": "Z"}
# A date and time, or days, hours and minutes, are one number. So is a time with decimals.
NUMBER = re.compile(
    r"(?P<date>(?<!\d)20\d\d[-_y]?[01]\d[-_m]?[0-3]\dd?[-_ t][0-2]\d[-_.h]?[0-5]\d(?:[-_.m]?[0-5]\d)?(?!\d))"
    r"|(?P<clock>(?:(?P<d>\d+)d)?(?P<h>\d+)h(?P<m>\d+)m(?:(?P<s>\d+)s)?)"
    r"|(?<=t)\d+\.\d+|\d+\.\d+(?=m?s\b)|\d+"
)


class Stack(NamedTuple):
    """The pictures of one series, by (time, channel, plane). `in_seconds` if the names give clock times."""

    name: str
    places: dict[tuple[float, ...], int]
    in_seconds: bool


def stacks(stems: Sequence[str]) -> list[Stack]:
    """The series among files of these names, less their suffixes. `places` holds indices into `stems`."""
    alike: dict[str, dict[int, str]] = defaultdict(dict)
    for index, stem in enumerate(stems):
        plain = re.sub(r"(_w\d)[a-z][^_]*", r"\1", stem.lower())  # MetaMorph adds the channel's name
        alike[NUMBER.sub("#", plain)][index] = plain
    return [stack for pattern, own in alike.items() for stack in _split(pattern, own, stems)]


def _split(pattern: str, plain: dict[int, str], stems: Sequence[str]) -> Iterator[Stack]:
    found = [list(NUMBER.finditer(stem)) for stem in plain.values()]
    columns = [[_value(number) for number in column] for column in zip(*found, strict=True)]
    words = [re.split("[^a-z]", before.rstrip("_- "))[-1] for before in pattern.split("#")[: len(columns)]]
    words = ["t" if number.lastgroup else word for word, number in zip(words, found[0], strict=True)]
    roles = _roles(words, columns, HARMONY_ROLES if HARMONY.search(found[0][0].string) else {})
    series: dict[tuple[float, ...], dict[tuple[float, ...], int]] = defaultdict(dict)
    for row, index in enumerate(plain):
        place = dict.fromkeys("TCZ", 0.0) | {
            role: columns[i][row] for i, role in roles.items() if role != "S"
        }
        places = series[tuple(columns[i][row] for i, role in roles.items() if role == "S")]
        if (other := places.setdefault(tuple(place.values()), index)) != index:
            raise ValueError(f"{stems[other]!r} and {stems[index]!r} have the same number. Remove one")
    in_seconds = any(role == "T" and found[0][i].lastgroup for i, role in roles.items())
    for _, places in sorted(series.items()):
        yield Stack(stems[places[min(places)]], places, in_seconds)


def _roles(words: list[str], columns: list[list[float]], special: dict[str, str]) -> dict[int, str]:
    """What each column of numbers counts. Those that only repeat what the others say are left out."""
    distinct = [len(set(column)) for column in columns]

    def together(chosen: list[int]) -> int:
        return len(set(zip(*(columns[i] for i in chosen), strict=True)))

    def likeness_to_time(i: int) -> tuple[bool, bool, bool, int, int]:
        timed = ROLES.get(words[i]) == "T"
        varies = distinct[i] > 1
        return timed and varies, varies or timed, not (words[i] in MINOR_ROLES and not timed), distinct[i], i

    free = [i for i, word in enumerate(words) if ROLES.get(word, "T") == "T"]
    time = max(free, key=likeness_to_time, default=None)
    # Beside a time that stays the same, as in s1_t1 and s2_t1, the other number keeps its own meaning.
    named = [i for i in free if ROLES.get(words[i]) == "T"]
    if time is not None and named and words[time] in MINOR_ROLES:
        time = named[0]
    roles = {} if time is None else {time: "T"}
    for i, word in enumerate(words):
        role = special.get(word) or ROLES.get(word) or MINOR_ROLES.get(word)
        in_step = time is not None and distinct[i] == distinct[time] == together([i, time])
        if role not in (None, "T") and distinct[i] > 1 and not in_step and i != time:
            roles[i] = "S" if role in roles.values() else str(role)
    for i in range(len(columns)):
        if i not in roles and together([*roles, i]) > max(1, together([*roles])):
            roles[i] = "S"
    return dict(sorted(roles.items()))


def _value(number: re.Match[str]) -> float:
    if number["date"]:
        digits = re.sub(r"\D", "", number["date"]).ljust(14, "0")
        return (datetime.strptime(digits, "%Y%m%d%H%M%S") - datetime(2000, 1, 1)).total_seconds()
    if number["clock"]:
        return sum(
            int(number[key] or 0) * each for key, each in zip("dhms", (86_400, 3600, 60, 1), strict=True)
        )
    return float(number[0])
