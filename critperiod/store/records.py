"""The JSON documents of a study folder, and the names of its files. See docs/studies.md."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from critperiod.errors import CritperiodError
from critperiod.spec.base import Name, explain
from critperiod.spec.study import CausalTest, StudySpec
from critperiod.spec.vocabulary import PATCH_VALUES
from critperiod.store import migrate
from critperiod.store.files import READ_RETRIES, attempt_to, retry_if_denied

MANIFEST = "study.json"
MECHANISM = "mechanism.json"
LIKENESS = "likeness.json"
RUN_RECORD = "run.json"
METRICS_FILE = "metrics.csv"
LAYERS_FILE = "layers.csv"
PROBES_FILE = "probes.csv"
COLORS_FILE = "colors.csv"

RunFile = Annotated[
    str, StringConstraints(pattern=r"^((metrics|layers|probes|colors)\.csv|\d+\.safetensors)$")
]
SampleCells = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{384}){2,24}$")]
Status = Literal["ok", "diverged", "learned nothing"]


class RunId(NamedTuple):
    arm: Name
    seed: int

    def folder(self, study: Path) -> Path:
        return study / "runs" / self.arm / str(self.seed)


def weights_file(step: int) -> str:
    return f"{step}.safetensors"


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Document(BaseModel):
    """A model that is stored as JSON."""

    # A diverged run has NaN to report, which JSON can hold only as a string.
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Versioned(Document):
    """Only the format of a document, which is read before the rest."""

    format: int


class Manifest(Versioned):
    """The content of `study.json`: the spec, and which runs are planned and finished."""

    spec: StudySpec
    # Which runs train together. Rounding depends on it, so a resumed study must keep it.
    stacks: list[list[RunId]] = Field([], max_length=100_000)
    compiled: list[RunId] = []  # rounding depends on this too
    finished: list[RunId] = []
    pruned: bool = False
    half: bool = False  # its weights are float16
    deficits: dict[str, str] = {}  # the fingerprints of the user's functions, by name
    # By stream: the filled cells of its first examples as the user's function left them, in hex.
    deficit_samples: dict[Name, SampleCells] = {}
    # The streams whose examples give the Fisher traces. Without any, fixed examples do.
    fisher_streams: list[Name] = []

    @model_validator(mode="wrap")
    @classmethod
    def _upgrade(cls, data: object, validate: Callable[[object], "Manifest"]) -> "Manifest":
        return migrate.upgrade_manifest(data, validate)

    @model_validator(mode="after")
    def _samples_are_whole_scenes(self) -> Self:
        digits = 2 * PATCH_VALUES * self.spec.world.objects
        if any(len(sample) % digits for sample in self.deficit_samples.values()):
            raise ValueError("deficit_samples end in the middle of a scene")
        return self


class RunLog(Document):
    """What a run gathers as it trains."""

    initial_hash: str
    multiset_hash: str = "0" * 64  # the sum of the batches' SHA-256, which ignores their order
    order_hash: str = "0" * 64  # a chain over them, which does not
    losses: dict[int, float] = {}  # mean training loss since the previous entry, by step

    def consume(self, digest: bytes) -> None:
        """Adds the SHA-256 of a batch to both hashes."""
        total = (int(self.multiset_hash, 16) + int.from_bytes(digest)) % 2**256
        self.multiset_hash = f"{total:064x}"
        self.order_hash = checksum(bytes.fromhex(self.order_hash) + digest)

    @property
    def diverged(self) -> bool:
        return not all(map(math.isfinite, self.losses.values()))

    def status(self, learned_below: float) -> Status:
        """Returns what the losses alone say of the run. See `curriculum.learned_below`."""
        if self.diverged:
            return "diverged"
        learned = any(loss < learned_below for loss in self.losses.values())
        return "ok" if learned else "learned nothing"


class RunRecord(RunLog):
    """The content of `run.json`: a finished run's log, and the checksums of its files."""

    device: str
    compiled: bool = False
    versions: dict[str, str]
    files: dict[RunFile, str]  # name → SHA-256

    @property
    def steps_with_weights(self) -> list[int]:
        names = (name.partition(".") for name in self.files)
        return sorted(int(stem) for stem, _, suffix in names if suffix == "safetensors")


class Measurement(Document):
    """One checkpoint under one condition of a causal test."""

    seed: int
    arm: str
    condition: str
    layer: int | None = None  # None: no layer, or every layer
    margin: float
    text: float
    r2: float | None = None


def _once_each(rows: list[Measurement]) -> list[Measurement]:
    if len({(row.seed, row.arm, row.condition, row.layer) for row in rows}) < len(rows):
        raise ValueError("it has a measurement twice")
    return rows


Measurements = Annotated[list[Measurement], AfterValidator(_once_each)]


class Transplants(Document):
    """Whole parts of the donor in the recipient. A condition joins their names with `+`."""

    parts: list[str]
    discovery: Measurements
    confirmation: Measurements


class CausalResult(Document):
    """The measurements of one causal test, on the seeds of discovery and of confirmation."""

    test: CausalTest
    layer: int
    discovery: Measurements
    confirmation: Measurements
    transplants: Transplants | None = None


class Mechanism(Document):
    """The content of `mechanism.json`: the results of the study's causal tests."""

    seeds: list[int]
    results: list[CausalResult]


class Likeness(Document):
    """Rows of seed, step, layer, and the CKA with the twin and with the same arm's next seed."""

    seeds: list[int]
    rows: list[tuple[int, int, int, float, float]]

    @model_validator(mode="after")
    def _once_each(self) -> Self:
        if len({row[:3] for row in self.rows}) < len(self.rows):
            raise ValueError("it has a row twice")
        return self


AnyDocument = TypeVar("AnyDocument", bound=BaseModel)


def damaged(path: Path, why: object) -> CritperiodError:
    """Returns the error for a file that cannot be what it should."""
    return CritperiodError(f"{path} is damaged or incomplete: {why}")


def read_file(path: Path) -> bytes:
    with attempt_to(f"read {path}"):
        return retry_if_denied(path.read_bytes, READ_RETRIES)


def read_document(path: Path, kind: type[AnyDocument]) -> AnyDocument:
    try:
        return kind.model_validate_json(read_file(path))
    except ValidationError as error:
        raise damaged(path, explain(error)) from None


def read_manifest(folder: Path) -> Manifest:
    """Reads a study's manifest, in the newest format, and checks that it fits its spec."""
    path = folder / MANIFEST
    # The version comes first, as a newer format may differ in any other field.
    migrate.refuse_newer(path, read_document(path, Versioned).format, migrate.STUDY_FORMAT)
    manifest = read_document(path, Manifest)
    for arm, _ in manifest.finished + [run for stack in manifest.stacks for run in stack]:
        if arm not in manifest.spec.arms:
            raise damaged(path, f"it lists a run of the unknown arm {arm!r}")
    if unknown := set(manifest.fisher_streams) - set(manifest.spec.streams):
        raise damaged(path, f"it lists the unknown stream {min(unknown)!r}")
    return manifest
