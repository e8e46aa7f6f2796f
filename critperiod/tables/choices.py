"""The options with which a user says how her table is read."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ValidationError

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.table import quote

OFF = "none"  # in place of a column: this role has none, whatever the names suggest

# A command has each as a flag, so an error may offer it as a keyword too.
_OPPOSITES = {"no_header": "header", "no_totals": "totals", "higher_is_better": "lower_is_better"}
# What an option must be, by the start of the type that pydantic gives its error.
_EXPECTED_BY_ERROR = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "greater_than_equal": "{ge:g} or more",
    "greater_than": "more than {gt:g}",
    "string": "text",
    "tuple": "a list",
}

# A column's name, its dotted path, or its position from 0.
ColumnName = Annotated[str, BeforeValidator(str)]
ColumnNames = Annotated[
    tuple[ColumnName, ...],
    BeforeValidator(lambda one: [one] if isinstance(one, str | int) else one),
]


class TableChoices(BaseModel, frozen=True, extra="forbid"):
    """The options that any table has. Each kind of table adds one for each role of its columns."""

    sheet: ColumnNames = ()
    header: bool | None = None  # whether the table's first row names the columns
    header_row: int | None = None  # the line or row that does, from 1
    encoding: str = ""
    delimiter: str = ""
    totals: bool | None = None  # whether rows that are labeled as totals or means are such
    where: str = ""
    by: ColumnName = ""
    breaks_down: ClassVar[bool] = True  # whether `by` means anything for this kind

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Checks the options that a user gave. None leaves a choice open."""
        options = {name: value for name, value in given.items() if value is not None}
        for name, opposite in _OPPOSITES.items():
            if (value := options.pop(name, None)) is None:
                continue
            if value not in (True, False):
                raise AmbiguousInput(
                    f"{name} must be true or false, not {quote(str(value))}.", name
                )
            if options.setdefault(opposite, not value) != (not value):
                raise CritperiodError(f"{opposite} and {name} contradict each other; give only one")
        try:
            return cls(**options)
        except ValidationError as error:
            raise _in_plain_words(error) from None

    @classmethod
    def from_mapping(cls, arguments: Mapping[str, Any]) -> Self:
        """Checks the options in a mapping that has other entries too, such as `locals()`."""
        return cls.of(**cls.options_in(arguments))

    @classmethod
    def options_in(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Returns those entries of a mapping that are options for this kind of table, and set."""
        names = (*cls.model_fields, *_OPPOSITES)
        return {name: arguments[name] for name in names if arguments.get(name) is not None}

    def named_columns(self) -> list[str]:
        """Returns the columns that the user chose, whose names help to find the header."""
        return []


def _in_plain_words(error: ValidationError) -> CritperiodError:
    """Rewords the first of pydantic's complaints for a user."""
    first = error.errors()[0]
    option = str(first["loc"][0])
    details = first.get("ctx", {})
    if isinstance(cause := details.get("error"), CritperiodError):
        return cause
    wanted = next(
        (words for kind, words in _EXPECTED_BY_ERROR.items() if first["type"].startswith(kind)), ""
    )
    if not wanted:
        return CritperiodError(f"there is no option {quote(option)} for this kind of table")
    given = quote(str(first["input"]))
    message = f"the {option.replace('_', ' ')} must be {wanted.format(**details)}, not {given}."
    return AmbiguousInput(message, option)
