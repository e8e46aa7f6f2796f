"""A CATT model's score with its dictionaries, and with all their entries set to zero."""

from typing import cast

from critperiod.analysis.scores import mean_metrics
from critperiod.model.device import one_thread
from critperiod.probe.checkpoints import load_stack
from critperiod.probe.scoring import score_sets
from critperiod.probe.talking import accuracy
from critperiod.spec.task import Metric
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import evaluation_groups


@one_thread()
def intact_and_zeroed(study: Study, checkpoint: Checkpoint, metric: str) -> list[float]:
    """Returns both scores, on the groups of the study's primary set."""
    spec = study.spec
    primary = spec.primary
    groups = evaluation_groups(spec.world, primary.split, primary.foil, spec.evaluation.groups)
    both = load_stack(study, [checkpoint, checkpoint])
    for modality in ("image", "word"):
        both.named[f"embedding.{modality}_dictionary"][1].zero_()
    if metric in spec.accuracies:
        shares = accuracy(both, [groups], spec.world)[:, 0]
        return [float(run[spec.accuracies.index(metric)]) for run in shares]
    return [mean_metrics(run[0])[cast(Metric, metric)] for run in score_sets(both, [groups])]
