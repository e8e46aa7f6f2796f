"""Reading and writing specs as TOML, and telling whether two specs are one design."""

import hashlib
import tomllib
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from critperiod.errors import CritperiodError
from critperiod.spec.study import StudySpec

PRESETS = Path(__file__).parent / "presets"
MAX_SPEC_BYTES = 100_000
LABELS = {"name", "title", "description", "seeds", "question", "related"}  # they change no result


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_spec(source: str | Path) -> StudySpec:
    """Reads the spec of a study, from a preset or a TOML file.

    Args:
        source: A preset's name, such as `"classroom"`, or the path of a TOML file.

    Returns:
        The checked `StudySpec`.

    Raises:
        CritperiodError: If there is no such preset or file, or the file is no valid spec. The
            message names the wrong field.

    Example:
        >>> import critperiod as cp
        >>> list(cp.load_spec("paper").arms)
        ['early', 'late']
    """
    path = PRESETS / f"{source}.toml" if source in preset_names() else Path(source)
    try:
        if not path.is_file():
            raise CritperiodError(
                f"{source} is neither a TOML file nor a preset ({', '.join(preset_names())})"
            )
        with path.open("rb") as file:
            return parse_spec(file.read(MAX_SPEC_BYTES + 1), str(source))
    except OSError as error:
        raise CritperiodError(f"cannot read {source}: {error.strerror}") from None


def parse_spec(data: bytes, source: str) -> StudySpec:
    """Reads a spec from the bytes of a TOML file, which messages call `source`."""
    if len(data) > MAX_SPEC_BYTES:
        raise CritperiodError(f"{source}: a spec is at most {MAX_SPEC_BYTES // 1000} kB")
    try:
        return StudySpec.parse(tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise CritperiodError(f"{source} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise CritperiodError(f"{source} is nested too deeply") from None
    except ValueError as error:  # bad TOML, a number too long to read, or a wrong field
        raise CritperiodError(f"{source}: {error}") from None


def dump_spec(spec: StudySpec) -> str:
    """Returns TOML with every default written out, so that it means the same in later releases."""
    return tomli_w.dumps(spec.model_dump(mode="json", exclude_none=True))


def changed_fields(old: StudySpec, new: StudySpec) -> list[str]:
    """Returns the fields that make `new` another study. Its labels and default seeds do not."""

    def walk(a: object, b: object, path: str) -> Iterator[str]:
        if isinstance(a, dict) and isinstance(b, dict):
            for key in a | b:
                yield from walk(a.get(key), b.get(key), f"{path}.{key}" if path else key)
        elif a != b:
            yield path

    changed = walk(old.model_dump(exclude=LABELS), new.model_dump(exclude=LABELS), "")
    # The parent's digest only identifies the parent, and changes none of the fork's results.
    return [field for field in changed if field != "parent.design"]


def design_digest(spec: StudySpec) -> str:
    """Returns a hash of the spec without its labels.

    Defaults are left out too, so that a new field changes no digest.
    """
    design = spec.model_dump_json(exclude=LABELS, exclude_defaults=True)
    return hashlib.sha256(design.encode()).hexdigest()[:20]
