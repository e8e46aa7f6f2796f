"""Finding which columns of a table have which role."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from critperiod.errors import AmbiguousInput
from critperiod.tables.choices import OFF
from critperiod.tables.table import Layout, Table, quote_all, tidy


class ColumnRoles:
    """Finds the columns for each role: first those that were chosen, and then by their names."""

    def __init__(self, table: Table, layout: Layout, chosen: Mapping[str, Iterable[str]]) -> None:
        """`chosen` has the user's column, or columns, for each role. An empty text is no choice."""
        self._table = table
        self._layout = layout
        self.chosen: dict[str, list[str]] = {}
        for role, given in chosen.items():
            if names := list(filter(None, [given] if isinstance(given, str) else given)):
                self.chosen[role] = [table.pick(name) for name in names if not self._is_off(name)]
        taken = set(chain.from_iterable(self.chosen.values()))
        self.free = [column for column in table.columns if column not in taken]

    def named(self, role: str) -> list[str]:
        """Returns the free columns whose names suggest this role. Empty ones give way."""
        found = [column for column in self.free if self._layout.role_of(column) == role]
        if len(found) < 2:
            return found
        return [column for column in found if any(self._table.labels(column))] or found[:1]

    def settle(
        self, option: str, rivals: list[list[str]], same: Callable[[str], str] = str
    ) -> list[str]:
        """Returns the columns for a role that several `rivals` could fill, or asks for `option`.

        The first rival is taken if all agree in every row, with labels compared through `same`.
        All are taken if no row fills more than one, as in joined files that name it differently.
        """
        if len(rivals) < 2:
            return rivals[0] if rivals else []

        def rows_of(rival: list[str]) -> list[tuple[str, ...]]:
            labels = (map(same, self._table.labels(column)) for column in rival)
            return list(zip(*labels, strict=True))

        rows_by_rival = [rows_of(rival) for rival in rivals]
        if all(rows == rows_by_rival[0] for rows in rows_by_rival):
            return rivals[0]
        columns = list(chain.from_iterable(rivals))
        if all(sum(map(any, row)) < 2 for row in zip(*rows_by_rival, strict=True)):
            return columns
        question = f"which of {quote_all(columns)} is the {option.replace('_', ' ')}?"
        raise AmbiguousInput(f"{question} {self._table.preview()}", option)

    def ids(self) -> list[str]:
        """Returns the column of ids. One by another name than id must tell all rows apart."""
        if "id" in self.chosen:
            return self.chosen["id"]
        candidates = self.named("id")
        if named_id := [[column] for column in candidates if tidy(column) == "id"]:
            return self.settle("id", named_id)
        candidates += filter(self._table.is_index, self.free[:1])
        for column in candidates:
            labels = self._table.labels(column)
            if all(labels) and len(set(labels)) == len(labels):
                return [column]
        return []

    def _is_off(self, name: str) -> bool:
        return name.casefold() == OFF and name not in self._table.columns
