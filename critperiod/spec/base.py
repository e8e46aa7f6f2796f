"""What all specs share: they are frozen, refuse unknown fields, and explain refusals by field."""

from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

from critperiod.errors import CritperiodError

# Names become folder names and URL values, so they stay plain.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,47}$")]

# For a list field, of which people often give just one item.
OR_ONE = BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)


class Spec(BaseModel):
    """A frozen pydantic model that refuses unknown fields, and suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_typos(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                close = get_close_matches(str(key), cls.model_fields, n=1)
                known = f"the fields are {', '.join(cls.model_fields)}"
                hint = f"did you mean {close[0]!r}?" if close else known
                raise ValueError(f"unknown field {key!r}; {hint}")
        return data

    @classmethod
    def parse(cls, data: object) -> Self:
        """Builds one from plain data, and checks it.

        Args:
            data: A dictionary of the fields, as `model_dump()` gives it or a TOML file holds it.

        Returns:
            The checked object.

        Raises:
            CritperiodError: If a field is unknown or wrong. The message names each such field.

        Example:
            >>> import critperiod as cp
            >>> data = cp.load_spec("classroom").model_dump()
            >>> cp.StudySpec.parse(data | {"name": "mine"}).name
            'mine'
        """
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise CritperiodError(explain(error)) from None

    def changed(self, **fields: object) -> Self:
        """Returns an unchecked copy with other fields. Change a study by `with_fields` instead."""
        return self.model_copy(update=fields)

    def checked(self) -> Self:
        """Returns a copy that has been validated, as is needed after `changed`."""
        return self.parse(self.model_dump(warnings=False))


def explain(error: ValidationError) -> str:
    """Words the first five problems that pydantic found, each after its field."""
    problems = []
    for problem in error.errors():
        if problem["type"] == "too_short" and problem["input"]:
            continue  # an echo of a wrong item, which has its own line
        if problem["type"] == "default_factory_not_called":
            continue  # likewise, of the field that this default follows
        field = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "string_pattern_mismatch":
            message = "a name is 1 to 48 lower-case letters, digits, '-' or '_'"
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems[:5])
