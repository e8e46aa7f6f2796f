"""The tables of docs/results.md that no study's report has, and that docs/findings.md rests on."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from critperiod import Lab, open_study
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.notation import decimal, listed, percent, share_with_interval
from critperiod.charts.names import METRIC_TITLES, arm_label, minus
from critperiod.curriculum import learning_rate
from critperiod.findings import head_roles, heads
from critperiod.findings.bias import gap_over_training
from critperiod.findings.comparison import Comparison
from critperiod.findings.finding import table
from critperiod.findings.provenance import name_seeds
from critperiod.findings.verdict import verdict
from critperiod.foils.families.shipped import SCORERS, SETS, shipped_results
from critperiod.foils.scores.metrics import summarize_scores
from critperiod.lesson.designer.designs import CHOICES, designs
from critperiod.lesson.twins import PAIR
from critperiod.probe.checkpoints import load_model
from critperiod.probe.scoring import score_sets
from critperiod.spec.roles import stage_ends
from critperiod.store.study import Checkpoint

MAIN_STUDIES = {
    "paper": "Captions in spatial order",
    "relations": "The same, with the relation word learned",
    "head-start": "As `paper`, with shape swaps too",
    "deprivation": "Seeing color, which no training demands",
    "deprivation-both": "Seeing color, where training demands color and shape",
}
FOIL_CHANGES = {
    "color-word": "replaces a color",
    "shape-word": "replaces a shape",
    "relation": "changes the relation",
    "color": "swaps the colors",
    "shape": "swaps the shapes",
    "role": "swaps the two phrases",
    "order-free": "swaps the colors, with the phrases in random order",
}
END_OF_BLOCKS = 600  # in `paper` and the studies that repeat it


def share_range(shares: Iterable[float]) -> str:
    """Writes the lowest and the highest share, such as "9% to 23%"."""
    ordered = sorted(shares)
    return f"{percent(ordered[0])} to {percent(ordered[-1])}"


def overview() -> Iterator[str]:
    """Yields the gaps and verdicts of the main studies in one table."""
    rows = []
    for name, experience in MAIN_STUDIES.items():
        study = open_study(name)
        compared = Comparison.primary(study, "text")
        gaps = (compared.at(step).gap for step in stage_ends(study.spec))
        link = f"[`{name}`](#{name})"
        rows.append((link, experience, compared.foil, *gaps, verdict(study).title.lower()))
    yield (
        "Early's lead over Late in the share of puzzles passed, with its 95% interval. A lead of 1 "
        "means that Early passes every puzzle and Late none."
    )
    moments = [f"after the {stage}" for stage in ("blocks", "tail", "extension")]
    yield table(pd.DataFrame(rows, columns=["study", "experience", "foil", *moments, "verdict"]))


def control_loss() -> Iterator[str]:
    """Yields the range of the losses that `paper` logged during its control block."""
    study = open_study("paper")
    rows = []
    for arm, first, last in (("late", 1, 300), ("early", 351, END_OF_BLOCKS)):
        runs = (record for run, record in study.runs.items() if run.arm == arm)
        losses = [loss for run in runs for at, loss in run.losses.items() if first <= at <= last]
        rows.append((arm, f"{first}-{last}", decimal(min(losses), 3), decimal(max(losses), 3)))
    yield (
        f"The loss on control batches in all {len(study.seeds)} seeds of `paper`. A model that "
        f"guesses has {decimal(np.log(2))}. Early's first 50 updates in the block are left out."
    )
    yield table(pd.DataFrame(rows, columns=["twin", "steps", "lowest loss", "highest loss"]))


def relation_word() -> Iterator[str]:
    """Yields how the stored models that never trained on relation foils do on them."""
    scores = pd.DataFrame(
        Lab(study, *checkpoint, foil="relation").metrics()
        for study in map(open_study, ("paper", "head-start"))
        for checkpoint in study.checkpoints
        if checkpoint.step >= END_OF_BLOCKS
    )
    yield (
        f"`paper` and `head-start` ship {len(scores)} checkpoints from step {END_OF_BLOCKS} on. "
        f"They pass {share_range(scores['text'])} of the held-out puzzles whose foil changes the "
        f"relation word. Their group match is {share_range(scores['group_match'])}, where guessing "
        "gives 50%."
    )


def cosine_rate() -> Iterator[str]:
    """Yields how low the learning rate is in the tail of `paper-cosine`."""
    spec = open_study("paper-cosine").spec
    tail = spec.scheduled("early")[-1]
    rates = [learning_rate(spec, step, tail.phase) for step in range(tail.start, tail.end)]
    share = percent(np.mean(rates) / spec.training.rate)
    yield f"In `paper-cosine` the tail's mean learning rate is {share} of the starting rate."


def early_after_control() -> Iterator[str]:
    """Yields what is left of Early's skill in its control block, seed by seed."""
    paper, film = open_study("paper"), open_study("paper-film")
    seeds = [
        each.seed for each in paper.checkpoints if (each.arm, each.step) == ("early", END_OF_BLOCKS)
    ]
    titles = {
        "own": "puzzles passed",
        "group_match": "group match",
        "refit_readout": "with a refitted read-out",
        "refit": "with a probe on all words",
    }

    def measured(lab: Lab) -> pd.Series:
        return pd.Series({**lab.probes().iloc[-1], **lab.metrics()})[list(titles)]

    rows = {
        ("`paper`", str(seed), END_OF_BLOCKS): measured(Lab(paper, "early", seed, END_OF_BLOCKS))
        for seed in seeds
    }
    rows["`paper`", "mean", END_OF_BLOCKS] = pd.DataFrame(rows.values()).mean()
    for step in (310, END_OF_BLOCKS):
        rows["`paper-film`", "20", step] = measured(Lab(film, "early", 20, step))
    cells = [(*where, *map(percent, shares)) for where, shares in rows.items()]
    yield (
        "Early's stored models on held-out color swaps. Its control block runs from step 300 to "
        f"{END_OF_BLOCKS}. The refitted read-out has 48 inputs, as the model's own does, and the "
        "probe has 240. `critperiod probe paper --arm early --seeds 0-5 --step 600` fits both."
    )
    yield table(pd.DataFrame(cells, columns=["study", "seed", "step", *titles.values()]))
    catt = Comparison.primary(open_study("paper-catt"), "group_match").at(END_OF_BLOCKS)
    yield (
        f"In `paper-catt`, Early's mean group match at step {END_OF_BLOCKS} is "
        f"{catt.score('early')} ({name_seeds(catt.seeds)}). Guessing gives 50%."
    )


def patched_scores() -> Iterator[str]:
    """Yields the scores of the two recipients that have a large gap to close."""
    rows = []
    for name, recipient in (("deprivation", "late"), ("paper", "early")):
        results = open_study(name).causal_results
        (result,) = (each for each in results if each.test.recipient == recipient)
        text, margin = CausalAnalysis(result, "text"), CausalAnalysis(result, "margin")

        def means(found: CausalAnalysis) -> list[float]:
            patches = (each.scores for each in found.transfers if each.condition == "donor")
            return [scores.mean() for scores in (found.intact, *patches, found.donor)]

        both = zip(map(percent, means(text)), map(decimal, means(margin)), strict=True)
        controls = share_range(each.scores.mean() for each in text.empty_controls)
        who = f"`{name}`, {arm_label(recipient)} after the {result.test.reading}"
        rows.append((who, result.layer, *map(", ".join, both), controls))
    yield (
        "The recipient gets the output of the donor's cross-attention. A cell has the puzzles "
        "passed, and then the margin. The controls patch the chosen layer with noise, a shuffled "
        "donor or another seed. No control patches all layers."
    )
    patches = ["untouched", "that layer patched", "all layers patched", "the donor", "controls"]
    yield table(pd.DataFrame(rows, columns=["recipient", "chosen layer", *patches]))


def group_scores_after_therapy() -> Iterator[str]:
    """Yields each twin's last group score in the two studies that end with a therapy."""
    for study in map(open_study, ("deprivation", "closed-window")):
        last = Comparison.primary(study, "group").at(study.spec.steps)
        scores = listed(f"{last.score(arm)} for {arm_label(arm)}" for arm in study.spec.arms)
        yield f"At the end of `{study.name}`, the group score on color swaps is {scores}."


def reversed_order() -> Iterator[str]:
    """Yields what a biased captioner says of two shapes that lie the other way round."""

    def arrangement(caption: str) -> str:
        _, first, *relation, _, second = caption.split()
        return " ".join([first, *relation, second])

    def shapes(caption: str) -> set[str]:
        return {caption.split()[1], caption.split()[-1]}

    study, step = open_study("confounded-relation"), 500
    right = replace(Comparison.primary(study, "exact"), foil="role")
    early = right.at(step)
    said = Lab(study, "plain", 0, step, foil="role").say()
    usual = said["said"].map(arrangement).isin(study.spec.world.arrangements)
    misnamed = (said["said"].map(shapes) - said["true"].map(shapes)).map(bool)
    yield (
        f"At step {step} of `confounded-relation`, Plain describes {early.score('plain')} of these "
        f"scenes rightly, and Plain unbiased {early.score('plain-unbiased')}. By the end, Plain "
        f"gets {right.score('plain')} right. In seed 0 at step {step}, {percent(usual.mean())} of "
        f"Plain's captions state a usual arrangement, and {percent((usual & misnamed).mean())} do "
        "so with a shape that is not in the scene."
    )


def graph_comparisons() -> Iterator[str]:
    """Yields the gaps in `confounded-graph` that separate size, rate and two-way attention."""
    study = open_study("confounded-graph")
    spec, right = study.spec, Comparison.primary(study, "exact")
    rows = []
    for arms in (("plain-large", "plain"), ("catt", "one-way"), ("plain-large", "one-way")):
        all_answers = replace(right, arms=arms)
        through, errors = (replace(all_answers, metric=m) for m in ("through_relation", "errors"))
        rates = " : ".join(f"{spec.arms[arm].rate or spec.training.rate}" for arm in arms)
        gaps = (all_answers.gap, through.gap, gap_over_training(errors))
        rows.append((minus(arms), rates, *(gap.with_p for gap in gaps)))
    yield (
        "Gaps on rare scenes. The study did not declare these comparisons: they were picked after "
        "its results were seen, and are uncorrected."
    )
    gaps = ["right at the end", "through a relation, at the end", "direct errors, over training"]
    yield table(pd.DataFrame(rows, columns=["contrast", "learning rates", *gaps]))
    through = replace(right, metric="through_relation").curves
    last = through[through["step"] == right.step].pivot_table("value", "arm", "seed", sort=False)
    yield "Each seed's share right at the end, on questions through a relation in rare scenes:"
    yield table(last.map(percent).rename(columns="seed {}".format).reset_index(names="model"))


def designs_on_the_group_score() -> Iterator[str]:
    """Yields the final group scores of the lesson's designs, under the numbers that it shows."""
    rows = []
    for design in designs():
        twins = replace(design.twins, metric="group")
        scores = " : ".join(twins.passed(arm, "extension") for arm in PAIR)
        rows.append((design.number, *design.values.values(), scores, str(twins.lead("extension"))))
    yield "Early and Late at the end of each design, on held-out color swaps, with 95% intervals."
    yield table(pd.DataFrame(rows, columns=["design", *CHOICES, "group scores", "gap"]).astype(str))


SECTIONS = {
    "The loss in the control block": control_loss,
    "The relation word in stored models": relation_word,
    "The learning rate in the cosine tail": cosine_rate,
    "Early during its control block": early_after_control,
    "Scores after patching": patched_scores,
    "Group scores after therapy": group_scores_after_therapy,
    "The lesson's designs on the group score": designs_on_the_group_score,
    "Scenes in the reverse of the usual order": reversed_order,
    "More comparisons in `confounded-graph`": graph_comparisons,
}


def more_on_blip() -> str:
    """Returns how often the color head flips both answers, and our own model's best head."""
    results, finding = json.loads(heads.FILE.read_bytes()), heads.Heads()
    leads = results["families"]["color"]["leads"]
    passed = (np.array(leads["intact"]) > 0).all(1)
    flipped = passed & (np.array(leads["partner 1 chosen"]) < 0).all(1)
    maps = (finding.head_map(family, "our_map") for family in ("color", "shape"))
    color, shape = (each.set_index(["layer", "head"])["share"] for each in maps)
    best = color.idxmax()
    ours = "`{study}`, twin {arm}, seed {seed}, step {step}".format(**results["ours"])
    return (
        f"Unedited, the true color leads for both pictures in {passed.sum()} of the {len(passed)} "
        f"puzzles. Patching the color head reverses both answers in {flipped.sum()} of those. In "
        f"our own model ({ours}), one head carries {percent(color[best])} of the color and "
        f"{percent(shape[best])} of the shape, on the {results['discovery']} puzzles that chose "
        "BLIP's heads. The intervals above are over puzzles, by the delta method. "
        f"BLIP is `{results['model']}`, revision {results['revision'][:7]}."
    )


def more_on_smolvlm() -> str:
    """Returns which checkpoint was searched."""
    results = json.loads(head_roles.FILE.read_bytes())
    return f"SmolVLM is `{results['model']}`, revision {results['revision'][:7]}."


def pretrained_scores() -> Iterator[str]:
    """Yields the shipped scores of SigLIP and BLIP on each kind of foil, beside our models'."""
    sets = [SETS[foil] for foil in FOIL_CHANGES]
    scores = {
        name: [shipped_results(name)[each.name].scored.scores for each in sets] for name in SCORERS
    }
    paper, count = open_study("paper"), max(scorer.groups for scorer in SCORERS.values())
    groups = [each.groups(count) for each in sets]
    for arm in paper.spec.arms:
        model = load_model(paper, Checkpoint(arm, 0, paper.spec.steps))
        scores[arm_label(arm)] = score_sets(model, groups)[0]
    for name, scorer in SCORERS.items():
        revision = shipped_results(name)[sets[0].name].revision[:7]
        yield f"{name} is `{scorer.model}`, revision {revision}, on {scorer.groups} puzzles a set."
    yield (
        "SigLIP is by Zhai and others, under the Apache 2.0 license. BLIP is asked in one wording. "
        f"Early and Late are seed 0 of `paper` at step {paper.spec.steps}, on {count} puzzles. "
        "All puzzles are held out, and the 95% intervals are Wilson's."
    )
    summaries = {
        name: [summarize_scores(each).set_index("metric") for each in by_foil]
        for name, by_foil in scores.items()
    }
    for metric in ("group", "group_match"):
        columns = {"foil": [f"`{foil}` {change}" for foil, change in FOIL_CHANGES.items()]}
        for name, by_foil in summaries.items():
            bands = (each.loc[metric, ["value", "low", "high"]] for each in by_foil)
            columns[name] = [share_with_interval(*band) for band in bands]
        chance = percent(summaries["SigLIP"][0].loc[metric, "chance"], 1)
        yield f"{METRIC_TITLES[metric]}, where guessing gives {chance}:"
        yield table(pd.DataFrame(columns))
