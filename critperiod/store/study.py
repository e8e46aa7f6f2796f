"""Reading a study folder."""

import io
import math
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from critperiod.curriculum import learned_below
from critperiod.errors import CritperiodError
from critperiod.spec.typed import format_numbers
from critperiod.store import encoding, records
from critperiod.store.records import CausalResult, Likeness, Mechanism, RunId, RunRecord

if TYPE_CHECKING:
    import pandas as pd

# Without these classes, Jupyter would typeset a title's dollar signs as mathematics.
_AS_TEXT = "tex2jax_ignore mathjax_ignore"
_LEFT = 'style="text-align: left"'


class Checkpoint(NamedTuple):
    """One run at one step."""

    arm: str
    seed: int
    step: int

    def __str__(self) -> str:
        return f"{self.arm}, seed {self.seed}, step {self.step}"


class Study:
    """The finished runs of a study. Get one from `open_study`, `run`, `fork` or `pool`.

    Tables and weights are read when first used, and checked against their recorded SHA-256.

    Args:
        folder: The study's folder.

    Attributes:
        name: The name of its folder. A cell of a sweep is named `SWEEP@CELL`.
        folder: Its folder, as a `Path`.
        spec: Its design, as a `StudySpec`.

    Raises:
        CritperiodError: If the folder holds no study, a damaged one, or one of a newer format.

    Example:
        >>> import critperiod as cp
        >>> study = cp.open_study("paper")
        >>> len(study.seeds), sorted(set(study.metrics["arm"]))
        (20, ['early', 'late'])
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        self.manifest = records.read_manifest(folder)
        self.spec = self.manifest.spec
        arms = list(self.spec.arms)
        self.runs = {
            run: records.read_document(run.folder(folder) / records.RUN_RECORD, RunRecord)
            for run in sorted(self.manifest.finished, key=lambda r: (arms.index(r.arm), r.seed))
        }

    def __repr__(self) -> str:
        return f"<Study {self.name}, seeds {format_numbers(self.seeds)}>"

    def _repr_html_(self) -> str:
        """Returns what a notebook shows. It reads no table, so it is quick and spoils no result."""
        spec = self.spec
        rows = {"Seeds": format_numbers(self.seeds) or "no run has finished"}
        for name, arm in spec.arms.items():
            rows[f"Arm {name}"] = " → ".join(f"{each.name} ({each.steps:,})" for each in arm.phases)
        rows["Readings"] = ", ".join(f"{name} at step {at:,}" for name, at in spec.readings.items())
        if flagged := self.flagged:
            reasons = (f"{run.arm}, seed {run.seed}: {why}" for run, why in flagged.items())
            rows["Flagged"] = "; ".join(reasons)
        table = "".join(
            f"<tr><th {_LEFT}>{escape(label)}</th><td {_LEFT}>{escape(value)}</td></tr>"
            for label, value in rows.items()
        )
        title = f"Study “{self.name}”: {spec.title}" if spec.title else f"Study “{self.name}”"
        return (
            f'<div class="{_AS_TEXT}"><p><b>{escape(title)}</b><br>{escape(spec.description)}</p>'
            f'<table style="margin-left: 0">{table}</table></div>'
        )

    @property
    def seeds(self) -> list[int]:
        """The seeds that have a finished run, in order."""
        return sorted({run.seed for run in self.runs})

    @cached_property
    def flagged(self) -> dict[RunId, str]:
        """What went wrong, by (arm, seed): `"diverged"` or `"learned nothing"`.

        A run has learned nothing only if its losses and its scores both show that.
        """
        limits = {arm: learned_below(self.spec, arm) for arm in self.spec.arms}
        statuses = {run: record.status(limits[run.arm]) for run, record in self.runs.items()}
        if "learned nothing" in statuses.values():
            # Scores can rise while margins, and so the loss, have hardly moved.
            chance = 0.25  # of the text score
            error = math.sqrt(chance * (1 - chance) / self.spec.evaluation.groups)
            full = self.metrics[self.metrics["step"].isin(self.spec.milestones)]
            for run in full.loc[full["text"] > chance + 3 * error, ["arm", "seed"]].to_numpy():
                if statuses[RunId(*run)] == "learned nothing":
                    statuses[RunId(*run)] = "ok"
        return {run: status for run, status in statuses.items() if status != "ok"}

    @property
    def unprobed(self) -> list[RunId]:
        """Finished runs that still lack the probes that the spec asks for."""
        runs = self.runs.items() if self.spec.probes else ()
        return [run for run, record in runs if records.PROBES_FILE not in record.files]

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The (arm, seed, step) of each stored set of weights."""
        runs = self.runs.items()
        return [
            Checkpoint(*run, step) for run, record in runs for step in record.steps_with_weights
        ]

    @property
    def starts(self) -> list[Checkpoint]:
        """Step 0 of each run. It is not stored, but can be rebuilt from the seed.

        A fork that changed the task began as another model.
        """
        return [] if self.spec.task_start else [Checkpoint(*run, 0) for run in self.runs]

    @property
    def loadable(self) -> set[Checkpoint]:
        """The checkpoints whose weights are stored or can be rebuilt."""
        return {*self.starts, *self.checkpoints}

    @cached_property
    def metrics(self) -> "pd.DataFrame":
        """The scores along training: a row per arm, seed, step, split and foil."""
        table = self._table(records.METRICS_FILE, encoding.metric_columns(self.spec))
        if not table["step"].between(0, self.spec.steps).all():
            raise records.damaged(self.folder / records.MANIFEST, "its runs do not fit its spec")
        table.insert(3, "phase", self._phases(table))
        # A run that diverged has no margin either.
        unrecorded = table["group_match"].isna() & table["margin"].notna()
        return table.drop(columns="group_match") if unrecorded.any() else table

    def _phases(self, table: "pd.DataFrame") -> np.ndarray:
        """Returns the name of the phase that made each row's step. Step 0 counts as the first's."""
        names: list[str] = []
        positions = np.zeros(len(table), int)
        for name, arm in self.spec.arms.items():
            in_arm = (table["arm"] == name).to_numpy()
            ends = np.cumsum([phase.steps for phase in arm.phases])
            positions[in_arm] = len(names) + ends.searchsorted(table["step"].to_numpy()[in_arm])
            names += [phase.name for phase in arm.phases]
        return np.array(names, object)[positions]

    @property
    def outcomes(self) -> list[str]:
        """The metrics on which its arms can be compared: those that all its runs recorded."""
        return [metric for metric in self.spec.outcomes if metric in self.metrics]

    @cached_property
    def layers(self) -> "pd.DataFrame":
        """Fisher trace and distance from the initial weights, per arm, seed, step and layer."""
        return self._table(records.LAYERS_FILE, encoding.LAYER_COLUMNS)

    @cached_property
    def probes(self) -> "pd.DataFrame":
        """The probes' scores: a row per arm, seed, step and layer, if the spec asks for them."""
        return self._table(records.PROBES_FILE, ["step", *encoding.PROBE_COLUMNS], layer="int64")

    @cached_property
    def colors(self) -> "pd.DataFrame":
        """The text score on swaps of each pair of colors, if the spec asks for `probes`."""
        return self._table(records.COLORS_FILE, ["step", *encoding.COLOR_COLUMNS])

    @cached_property
    def likeness(self) -> Likeness | None:
        """How alike the runs' representations are, if that has been measured."""
        path = self.folder / records.LIKENESS
        return records.read_document(path, Likeness) if path.exists() else None

    @property
    def documents(self) -> dict[str, records.Document]:
        """The results that compare runs, by the name of their file."""
        found = {records.MECHANISM: self.mechanism, records.LIKENESS: self.likeness}
        return {name: document for name, document in found.items() if document}

    @cached_property
    def mechanism(self) -> Mechanism | None:
        """The results of the causal tests, if they have been run."""
        path = self.folder / records.MECHANISM
        return records.read_document(path, Mechanism) if path.exists() else None

    @property
    def causal_results(self) -> list[CausalResult]:
        """The result of each causal test that has been run."""
        return self.mechanism.results if self.mechanism else []

    def weights(self, arm: str, seed: int, step: int) -> np.ndarray:
        """Returns a stored checkpoint's weights as one flat float32 vector."""
        model, run, name = self.spec.model_of(arm), RunId(arm, seed), records.weights_file(step)
        if run not in self.runs or name not in self.runs[run].files:
            raise CritperiodError(self.describe_missing(Checkpoint(arm, seed, step)))
        return encoding.decode_weights(model, self.read(run, name), run.folder(self.folder) / name)

    def verify(self) -> None:
        """Reads every file of the study, and checks it against its checksum.

        Raises:
            CritperiodError: If a file is missing or damaged. The message names the first one.

        Example:
            >>> import critperiod as cp
            >>> cp.open_study("paper-cosine").verify()
        """
        self.check_files()
        _ = self.metrics, self.layers, self.probes, self.colors

    def check_files(self) -> None:
        """Checks each file against its checksum, and reads the documents, which have none."""
        for run, record in self.runs.items():
            for name in record.files:
                self.read(run, name)
        _ = self.documents

    def read(self, run: RunId, name: str) -> bytes:
        """Returns the bytes of one of a run's files, checked against its checksum."""
        path = run.folder(self.folder) / name
        data = records.read_file(path)
        if records.checksum(data) != self.runs[run].files.get(name):
            raise records.damaged(path, f"it does not match its checksum in {records.RUN_RECORD}")
        return data

    def how_to_get_weights(self) -> str:
        """Returns advice for someone who wants weights that the study does not have."""
        if self.manifest.pruned:
            command = f"critperiod run {self.name} --out {self.name}-whole"
            return (
                f"This copy keeps only some weights. `{command}` trains them all, and "
                f"`critperiod app --study {self.name}-whole` shows them."
            )
        return "Weights are kept at phase ends; set `training.keep_every` in the spec for more."

    def _table(self, name: str, columns: list[str], **types: str) -> "pd.DataFrame":
        """Joins the runs' files of this name into one table. `types` overrides columns' types."""
        import pandas as pd  # only now: training starts sooner without it

        lines = [",".join(["arm", "seed", *columns]).encode()]
        optional = name in (records.PROBES_FILE, records.COLORS_FILE)
        for run, record in self.runs.items():
            if optional and name not in record.files:
                continue
            prefix = f"{run.arm},{run.seed},".encode()
            lines += [prefix + line for line in self.read(run, name).splitlines()[1:]]
        text_columns = {"arm", "split", "foil", "layer", "color", "other"}
        kinds = {c: "str" if c in text_columns else "float64" for c in ["arm", *columns]}
        kinds |= {"seed": "int64", "step": "int64"} | types
        data = io.BytesIO(b"\n".join(lines))
        # Only numbers can be missing, so an arm may be named "nan". A row may end early.
        missing = {column: ["nan", ""] for column in columns if column not in text_columns}
        try:
            table = pd.read_csv(data, dtype=kinds, keep_default_na=False, na_values=missing)
        except ValueError as error:
            raise records.damaged(self.folder / "runs" / "*" / "*" / name, error) from None
        keys = [column for column in table if column in {"seed", "step", *text_columns}]
        repeated = table[table.duplicated(keys)]
        if not repeated.empty:
            row = repeated.iloc[0]
            path = RunId(row["arm"], row["seed"]).folder(self.folder) / name
            raise records.damaged(path, f"it has a row of step {row['step']} twice")
        return table

    def describe_missing(self, wanted: Checkpoint) -> str:
        """Returns the message for a checkpoint that has no weights."""
        seeds_at: dict[int, list[int]] = {}
        for arm, seed, step in self.checkpoints:
            if arm == wanted.arm:
                seeds_at.setdefault(step, []).append(seed)
        have = "; ".join(
            f"step {s} of seeds {format_numbers(seeds_at[s])}" for s in sorted(seeds_at)
        )
        return (
            f"{self.name} has no weights for {wanted}. For this arm it has {have or 'none'}. "
            + self.how_to_get_weights()
        )
