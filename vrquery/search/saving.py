"""Saves labels in the catalog, once they are known to be searchable."""

from collections.abc import Mapping

from vrquery.errors import ExistsError
from vrquery.language.library import check_label_name, definition, type_key
from vrquery.search.plan import prepare
from vrquery.store.snapshot import SnapshotReader
from vrquery.store.writer import changing


def save_labels(reader: SnapshotReader, labels: Mapping[str, str], replace: bool) -> None:
    reader.current()
    with changing(reader) as change:
        saved = {type_key(name): name for name in change.before.labels}
        for name, text in labels.items():
            check_label_name(name)
            if (old := saved.get(type_key(name))) and not replace:
                raise ExistsError(
                    f"A label '{old}' is saved already. Pass --replace to replace it."
                )
            definition(text)
            canonical = prepare(text, change.before, labels=labels).text
            prepare(f"[{name}]", change.before, labels=labels)
            change.set_label(old or name, None)
            change.set_label(" ".join(name.split()), canonical)
            saved[type_key(name)] = name
