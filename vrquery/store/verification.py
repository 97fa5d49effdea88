"""Checks every file of a catalog."""

from vrquery.compute import Progress, in_parallel, slices
from vrquery.errors import CatalogError
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset


def find_damage(snapshot: Snapshot, progress: Progress) -> list[str]:
    """One line for each sample that has a damaged or missing file."""

    def damage(place: tuple[StoredDataset, int]) -> str:
        dataset, sample = place
        try:
            dataset.check(sample)
        except CatalogError as error:
            return f"{dataset.info.name}, sample {dataset.info.samples[sample].name}: {error}"
        return ""

    places = [(one, n) for one in snapshot.datasets.values() for n in range(len(one.segments))]
    found = []
    for part in slices(len(places), 8):
        progress("Checking", part.start, len(places))
        found += in_parallel(damage, places[part])
    return [line for line in found if line]
