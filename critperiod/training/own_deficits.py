"""A user's deficit functions: a study holds their names, and what they make of a sample."""

from collections.abc import Mapping

from critperiod.errors import CritperiodError
from critperiod.spec.study import StudySpec, World
from critperiod.store.records import Manifest, checksum
from critperiod.world.deficits import Deficit, apply_own
from critperiod.world.groups import evaluation_groups


def check_deficits(
    manifest: Manifest, given: Mapping[str, Deficit] | None, needed: bool
) -> dict[str, str]:
    """Returns the functions' fingerprints. Unless they are `needed`, they may be left out."""
    if given is not None and not isinstance(given, Mapping):
        raise CritperiodError('deficits: give functions by name, as {"mine": your_function}')
    if not (given or needed):
        return {}
    found = _fingerprints(manifest.spec, given or {})
    for name, recorded in manifest.deficits.items():
        if found.get(name) != recorded:
            raise CritperiodError(
                f"deficits: {name} gives other pixels than when this study began; choose another "
                "name for it, or another folder, so that results do not mix"
            )
    return found


def _fingerprints(spec: StudySpec, given: Mapping[str, Deficit]) -> dict[str, str]:
    if given and not spec.own_deficits:
        raise CritperiodError(f"deficits: no stream has deficit = {next(iter(given))!r}")
    found = {}
    for stream, name in spec.own_deficits.items():
        if not callable(function := given.get(name)):
            raise CritperiodError(
                f"streams.{stream}.deficit: a study does not hold the function {name}. Train it "
                f'from Python, with deficits={{"{name}": your_function}}.'
            )
        sample = evaluation_groups(World(), "all", "color", 16).tiles().pixels
        first, second = (checksum(apply_own(name, function, sample).tobytes()) for _ in range(2))
        found[name] = first if first == second else "random"
    return found
