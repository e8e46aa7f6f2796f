"""A user's deficit functions: a study holds their names, and what they make of a sample."""

from collections.abc import Mapping

import numpy as np

from critperiod.curriculum import BatchId, batch
from critperiod.errors import CritperiodError
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import PATCH_VALUES
from critperiod.spec.world import World
from critperiod.store.records import Manifest, checksum
from critperiod.world.groups import evaluation_groups
from critperiod.world.render import Deficit, Pixels, Tiles, apply_user_deficit, paste, render_tiles

SAMPLE_EXAMPLES = 6  # of seed 0's first batch, kept for the Scenes page

_RANDOM, _CALLS = "random", 200
_STANDARD_ERRORS = 6  # one function all but never differs from itself by more


def check_deficits(
    manifest: Manifest, given: Mapping[str, Deficit] | None, needed: bool
) -> dict[str, str]:
    """Returns the functions' fingerprints, and refuses any that differ from the manifest's.

    Unless the functions are `needed`, they may be left out.
    """
    if given is not None and not isinstance(given, Mapping):
        raise CritperiodError('deficits: give functions by name, as {"mine": your_function}')
    if not (given or needed):
        return {}
    found = _fingerprints(manifest.spec, given or {})
    for name, recorded in manifest.deficits.items():
        if name not in found or not _is_same(found[name], recorded):
            raise CritperiodError(
                f"deficits: {name} gives other pixels than when this study began; choose another "
                "name for it, or another folder, so that results do not mix"
            )
    return found | {name: known for name, known in manifest.deficits.items() if known != _RANDOM}


def sample_deficits(spec: StudySpec, given: Mapping[str, Deficit]) -> dict[str, str]:
    """Returns, by stream and in hex, what its function makes of the first examples."""
    samples = {}
    for stream, name in spec.user_deficits.items():
        examples = batch(spec, 0, BatchId(stream, 0))
        pixels = apply_user_deficit(
            name, given[name], render_tiles(examples.a, examples.view).pixels
        )
        samples[stream] = pixels[:SAMPLE_EXAMPLES].tobytes().hex()
    return samples


def recorded_images(manifest: Manifest, stream: str) -> list[Pixels]:
    """Returns the first images of seed 0's first batch as the model got them, if recorded."""
    if stream not in manifest.deficit_samples:
        return []
    cells = batch(manifest.spec, 0, BatchId(stream, 0)).a.cell
    pixels = np.frombuffer(bytes.fromhex(manifest.deficit_samples[stream]), np.uint8)
    images = zip(pixels.reshape(-1, manifest.spec.world.objects, PATCH_VALUES), cells, strict=False)
    return [paste(Tiles(*image)) for image in images]


def _fingerprints(spec: StudySpec, given: Mapping[str, Deficit]) -> dict[str, str]:
    if given and not spec.user_deficits:
        raise CritperiodError(f"deficits: no stream has deficit = {next(iter(given))!r}")
    found = {}
    for stream, name in spec.user_deficits.items():
        if not callable(function := given.get(name)):
            raise CritperiodError(
                f"streams.{stream}.deficit: a study does not hold the function {name}. Train it "
                f'from Python, with deficits={{"{name}": your_function}}.'
            )
        sample = evaluation_groups(World(), "all", "color", 16).tiles().pixels
        found[name] = _fingerprint(name, function, sample)
    return found


def _fingerprint(name: str, function: Deficit, sample: Pixels) -> str:
    """Returns a hash of what the function makes of the sample.

    If that varies between calls, it returns the mean changes to each channel instead, with their
    standard errors.
    """
    made = np.stack([apply_user_deficit(name, function, sample) for _ in range(_CALLS)])
    if (made == made[0]).all():
        return checksum(made[0].tobytes())
    change = (made.astype(np.float32) - sample).reshape(_CALLS, -1, 3)
    measures = change, abs(change), change**2, abs(np.diff(change, axis=1))
    by_call = np.concatenate([each.mean(1) for each in measures], 1)
    numbers = *by_call.mean(0), *by_call.std(0) / _CALLS**0.5
    return " ".join([_RANDOM, *(f"{number:.7g}" for number in numbers)])


def _means_and_errors(fingerprint: str) -> np.ndarray:
    """Returns the numbers of a random function's fingerprint, as two rows."""
    _, *numbers = fingerprint.split()
    return np.array(numbers, float).reshape(2, -1)


def _is_same(found: str, recorded: str) -> bool:
    """Whether two fingerprints can be those of one function."""
    if not all(each.startswith(f"{_RANDOM} ") for each in (found, recorded)):
        return found.split()[0] == recorded  # a record may say only that it is random
    ours, our_error = _means_and_errors(found)
    theirs, their_error = _means_and_errors(recorded)
    return bool((abs(ours - theirs) <= _STANDARD_ERRORS * np.hypot(our_error, their_error)).all())
