"""Files of named labels: one `name: label` per line, with `#` comments."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from vrquery.errors import InputError
from vrquery.io.text import decode

Labels: TypeAlias = Mapping[str, str] | str | os.PathLike[str]

_LARGEST_FILE = 10_000_000
_COMMENT = re.compile(r'("[^"]*"|\[[^]]*\])|(?:^|\s)#.*')


def read_labels(labels: Labels) -> dict[str, str]:
    if isinstance(labels, Mapping):
        return dict(labels)
    path = Path(labels).expanduser()
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"There is no labels file {path}, or it is larger than 10 MB.")
    found: dict[str, str] = {}
    for number, line in enumerate(decode(path.read_bytes()).splitlines(), start=1):
        name, _, label = (part.strip() for part in _COMMENT.sub(r"\1", line).partition(":"))
        if name in found or bool(name) != bool(label):
            problem = f"repeats the name {name}" if name in found else "is not `name: label`"
            raise InputError(f"Line {number} of {path.name} {problem}: {line.strip()[:80]}")
        if name:
            found[name] = label
    return found
