"""Which result each file's row shows. Results are never deleted; rows follow their images about."""

from collections import deque
from typing import NamedTuple

from monai_siaug.deployed.ledger import Ledger, Result
from siaug_serving.inputs import InputFile, Listing, size_and_time
from siaug_serving.outcome import Film, Retry
from siaug_serving.results import IDENTITY, image_of
from siaug_serving.rows import RowFormat


class Row(NamedTuple):
    location: bytes
    stamp: str
    retry: str
    path: str
    result: Result

    def awaits_digest_of(self, stamp: str) -> bool:
        """Whether release 0.1.0 scored this very file."""
        return self.retry == Retry.IDENTIFY and size_and_time(self.stamp) == size_and_time(stamp)


class History:
    def __init__(self, ledger: Ledger, rows: RowFormat, listing: Listing) -> None:
        self.ledger, self.rows, self.listing = ledger, rows, listing
        self._vacated: dict[tuple[str, str], deque[bytes]] = {}

    def row_at(self, location: bytes) -> Row | None:
        found = self.ledger.db.execute(
            "SELECT location, stamp, retry, rows.path, results.*"
            " FROM rows JOIN results ON id = result WHERE location = ?",
            [location],
        ).fetchone()
        return found and Row._make([*found[:4], Result._make(found[4:])])

    def record(
        self, source: InputFile, film: Film, fresh: Result, retry: Retry
    ) -> tuple[Result | None, bool]:
        """The file's result, or None if it must be scored after all; and whether it had that row before."""
        here = self.row_at(source.location)
        if here and (_is_same(here.result, fresh) or _is_vouched_for(here, film, fresh)):
            before: Row | None = here
        else:
            before = self._left_behind(fresh)
            if before and not _is_same(before.result, fresh):
                if _gives_way(before.result, fresh):
                    self._delete(before)
                before = None
            if here and not _gives_way(here.result, fresh):
                self._set_aside(here)
        if before:
            self._delete(before)
            result: Result | None = self.ledger.save(_completed(before.result, fresh))
        elif fresh.status:
            result = self.ledger.save(fresh)
        else:  # a copy
            wanted = fresh.content, fresh.model, self.ledger.since()
            copies = self.ledger.results("content = ? AND +model = ? AND id > ?", *wanted)
            result = next(copies, None)
        if result:
            self._put(Row(source.location, film.stamp, retry, fresh.path, result))
        return result, bool(before)

    def drop_doubles(self) -> bool:
        """A file that was copied on one night and deleted on another has moved, too."""
        shared = "SELECT result FROM rows GROUP BY result HAVING count(*) > 1"
        pairs = self.ledger.db.execute(
            f"SELECT location, result FROM rows WHERE result IN ({shared})"
        ).fetchall()
        present = {result for location, result in pairs if location in self.listing.locations}
        gone = [
            [location] for location, result in pairs if result in present and self.listing.is_vacant(location)
        ]
        self.ledger.db.executemany("DELETE FROM rows WHERE location = ?", gone)
        return bool(gone)

    def _put(self, row: Row) -> None:
        line = self.rows.line(row.result, path=row.path)
        values = (row.location, row.stamp, row.retry, row.result.id, row.path, line)
        self.ledger.db.execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?)", values)

    def _delete(self, row: Row) -> None:
        self.ledger.db.execute("DELETE FROM rows WHERE location = ?", [row.location])

    def _set_aside(self, row: Row) -> None:
        """Its path now leads to another image, perhaps another patient's, for which it must not pass."""
        self._delete(row)
        location = b"%s\0%012d" % (row.location, row.result.id or 0)
        self._put(Row(location, "", Retry.NEVER, f"{row.path} (replaced, {row.result.id})", row.result))
        for key in _keys(row.result):
            if key in self._vacated:
                self._vacated[key].append(location)

    def _left_behind(self, fresh: Result) -> Row | None:
        """A row of the same image whose file is no longer there."""
        for key in _keys(fresh):
            if key not in self._vacated:  # asked once, for an archive may hold one image many times over
                query = f"SELECT location FROM results JOIN rows ON id = result WHERE {key[0]} = ? ORDER BY 1"
                if locations := list(self.ledger.column(query, key[1])):
                    self._vacated[key] = deque(filter(self.listing.is_vacant, locations))
            while self._vacated.get(key):
                if row := self.row_at(self._vacated[key].popleft()):
                    return row
        return None


def _images(result: Result) -> list[str]:
    """As it is known now, and as it would be known had release 0.1.0 scored it."""
    return list(dict.fromkeys([result.image, image_of(result._replace(content=""))]))


def _keys(result: Result) -> list[tuple[str, str]]:
    return [("content", result.content)] * bool(result.content) + [("image", key) for key in _images(result)]


def _is_same(earlier: Result, fresh: Result) -> bool:
    if earlier.content:
        return earlier.content == fresh.content
    said = [(result.status, result.message, result.probabilities) for result in (earlier, fresh)]
    return earlier.image in _images(fresh) and said[0] == said[1]


def _is_vouched_for(row: Row, film: Film, fresh: Result) -> bool:
    agrees = bool(row.result.probabilities) or row.result.status == fresh.status
    return agrees and row.awaits_digest_of(film.stamp)


def _gives_way(earlier: Result, fresh: Result) -> bool:
    """To a later version of the same image, but never to another image's or another model's scores."""
    if not earlier.probabilities:
        return earlier.image == fresh.image or not earlier.sop_instance_uid
    return earlier.image == fresh.image and earlier.model == fresh.model and bool(fresh.probabilities)


def _completed(earlier: Result, fresh: Result) -> Result:
    fields = ["path", *([] if earlier.content else IDENTITY)]
    fields += ["heatmap"] if fresh.heatmap and fresh.model == earlier.model else []
    return earlier._replace(**{name: getattr(fresh, name) for name in fields})
