"""Shows how files would be indexed, without indexing them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from vrquery.datasets import Platform
from vrquery.errors import InputError
from vrquery.indexing.survey import Survey
from vrquery.markers.vocabulary import marker_key, species_of
from vrquery.model import Frozen

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class InspectedChannel(Frozen):
    """`markers` is what the name says. `indexed_as` is empty unless the channel is also used."""

    name: str
    label: str
    markers: tuple[str, ...]
    indexed_as: str
    known: bool
    reason: str
    cofactor: float | None
    stored_sum: float | None


class Inspection(Frozen):
    """None stands for what the files cannot tell; `problems` says what `add` would ask for."""

    platform: Platform | None
    species: str
    transformed: bool | None
    compensation: tuple[str, ...]
    pregate: tuple[str, ...]
    files: int
    cells: int
    channels: tuple[InspectedChannel, ...]
    problems: tuple[str, ...]

    def panel(self) -> "pd.DataFrame":
        """A table to edit and pass to `add` as `panel`."""
        import pandas as pd

        rows = [
            (one.name, one.label, one.indexed_as, one.cofactor, one.reason) for one in self.channels
        ]
        frame = pd.DataFrame(rows, columns=["channel", "label", "marker", "cofactor", "note"])
        # Channels that share their names share a row, and the rule for duplicates picks again.
        used_first = frame.sort_values("marker", ascending=False, kind="stable")
        return used_first.drop_duplicates(["channel", "label"]).sort_index().reset_index(drop=True)


def report(survey: Survey) -> Inspection:
    problems: dict[str, None] = {}

    def attempt(decision: Callable[[], T]) -> T | None:
        try:
            return decision()
        except InputError as error:
            problems[str(error)] = None
            return None

    attempt(survey.check_files)
    markers = attempt(lambda: survey.markers) or []
    cofactors = {marker_key(marker.name): marker.cofactor for marker in markers}
    channels: dict[object, InspectedChannel] = {}
    for glimpse in survey.glimpses:
        for n, (role, total) in enumerate(zip(glimpse.roles, glimpse.stored_sums, strict=True)):
            key = role.channel, glimpse.table.channels[:n].count(role.channel)
            earlier = channels[key].stored_sum or 0 if key in channels else 0
            channels[key] = InspectedChannel(
                name=role.channel.name,
                label=role.channel.label,
                markers=tuple(marker.name for marker in role.reading.markers),
                indexed_as=role.marker,
                known=bool(role.reading.markers) and all(m.known for m in role.reading.markers),
                reason=role.reason,
                cofactor=cofactors.get(marker_key(role.marker)) or None,
                stored_sum=None if total is None else earlier + total,
            )
    names = (one.indexed_as for one in channels.values() if one.indexed_as)
    return Inspection(
        platform=attempt(lambda: survey.platform),
        species=survey.options.species or species_of(names),
        transformed=attempt(lambda: survey.transformed),
        compensation=tuple({one.summary: 0 for one in attempt(lambda: survey.compensation) or ()}),
        pregate=tuple(map(str, attempt(lambda: survey.pregate) or ())),
        files=len(survey.glimpses),
        cells=sum(one.cells for one in survey.glimpses),
        channels=tuple(channels.values()),
        problems=tuple(problems),
    )
