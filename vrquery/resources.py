"""The data files that ship with the package: `grammar/`, `labels/` and `protos/`."""

import csv
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them under _data; in a checkout they stand beside the package.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent


def read_resource(name: str) -> str:
    return (_ROOT / name).read_text(encoding="utf-8")


def read_rows(name: str) -> list[dict[str, str]]:
    """A tab-separated resource with a header and `#` comments."""
    lines = [line for line in read_resource(name).splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
