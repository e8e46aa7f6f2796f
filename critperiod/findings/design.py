"""What a study's arms differ in, and what its streams do, said in words. It needs no results."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from critperiod.analysis.notation import listed
from critperiod.curriculum import schedule
from critperiod.findings.finding import headline, named
from critperiod.spec.model import EVERY_PART, ModelSpec, parameter_count
from critperiod.spec.study import StudySpec
from critperiod.spec.world import Stream

_SIZE_TITLES = {
    "layers": "layers",
    "width": "numbers for each word",
    "heads": "heads",
    "mlp": "hidden neurons in each layer",
    "image_layers": "image encoder layers",
}


def describe_difference(spec: StudySpec, arms: Sequence[str]) -> str:
    """Returns a headline that says how the training of two arms differs."""
    if len(arms) < 2:
        return "This study trains one model, on the examples below."
    first, second = (_learned_batches(spec, arm) for arm in arms)
    if first == second:
        examples = "the same examples in the same order"
    elif Counter(first) == Counter(second):
        examples = "the very same examples, in a different order"
    elif set(first) & set(second):
        examples = "partly different examples"
    else:
        examples = "different examples"
    others = []
    if spec.model_of(arms[0]) != spec.model_of(arms[1]):
        others.append("how they are built")
    if _knobs_by_step(spec, arms[0]) != _knobs_by_step(spec, arms[1]):
        others.append("their training settings")
    claim = f"train on {examples}."
    if others:
        claim += f" They {'' if first == second else 'also '}differ in {listed(others)}."
    return headline(f"{listed(map(named, arms))} {claim}", f"The two compared {claim}")


def _learned_batches(spec: StudySpec, arm: str) -> list[tuple[Stream, str, int]]:
    """Returns each batch that changes an arm's weights: how it is drawn, and which one it is."""
    steps = zip(schedule(spec, arm), _knobs_by_step(spec, arm), strict=True)
    streams = {name: stream.changed(continues=None) for name, stream in spec.streams.items()}
    return [
        (streams[batch.stream], spec.source_of(batch.stream), batch.number)
        for batch, knobs in steps
        if knobs.get("rate") != 0
    ]


def _knobs_by_step(spec: StudySpec, arm: str) -> list[dict[str, Any]]:
    return [
        knobs for span in spec.arms[arm].spans for knobs in [span.phase.knobs] * span.phase.steps
    ]


def arm_traits(spec: StudySpec) -> dict[tuple[str, ...], str]:
    """Says in plain text what sets arms apart, other than their examples and the order of those.

    Arms that are alike in this share an entry, and those that nothing sets apart have none.
    """
    models = {arm: spec.model_of(arm) for arm in spec.arms}
    knobs = {arm: _knob_traits(spec, arm) for arm in spec.arms}
    shared = set.intersection(*map(set, knobs.values()))
    arms_by_words: dict[str, list[str]] = {}
    for arm, model in models.items():
        sentences = [each for each in knobs[arm] if each not in shared]
        if len(set(models.values())) > 1:
            sentences.insert(0, _describe_model(model, spec.model))
        arms_by_words.setdefault(" ".join(sentences), []).append(arm)
    return {tuple(arms): words for words, arms in arms_by_words.items() if words}


def _describe_model(model: ModelSpec, usual: ModelSpec) -> str:
    parts = ["Causal attention" if model.catt else "Ordinary attention"]
    if model.catt:
        parts.append(f"which also consults {model.catt.dictionary} summaries of the training set")
        if model.catt.start == "random":
            parts.append("learned from a random start")
        if not model.catt.shared:
            parts.append("with separate weights for looking at them")
    if model.two_way != usual.two_way:
        parts.append(
            "two-way in place of one-way" if model.two_way else "one-way in place of two-way"
        )
    sizes = [
        f"with {getattr(model, field)} {title} in place of {getattr(usual, field)}"
        for field, title in _SIZE_TITLES.items()
        if getattr(model, field) != getattr(usual, field)
    ]
    return f"{', '.join([*parts, *sizes])}; {parameter_count(model):,} weights."


def _knob_traits(spec: StudySpec, arm: str) -> list[str]:
    """Returns a sentence for the knobs that an arm sets throughout, and for its phases' own."""

    def describe(knobs: dict[str, Any]) -> str:
        return listed([_describe_knob(name, value) for name, value in knobs.items()])

    plan = spec.arms[arm]
    phases_by_words: dict[str, list[str]] = {}
    for phase in plan.phases:
        if phase.knobs:
            phases_by_words.setdefault(describe(phase.knobs), []).append(f"“{phase.name}”")
    sentences = [f"Throughout, {describe(plan.knobs)}."] if plan.knobs else []
    return sentences + [
        f"In {listed(dict.fromkeys(names))}, {words}." for words, names in phases_by_words.items()
    ]


def _describe_knob(name: str, value: Any) -> str:
    match name:
        case "rate":
            return f"the learning rate is {value:g}" if value else "nothing is learned"
        case "schedule":
            return "the rate is constant" if value == "constant" else "the rate falls to 0"
        case "decay":
            amounts = (
                f"{amount:g}" if part == EVERY_PART else f"{amount:g} on {part}"
                for part, amount in value.items()
            )
            return f"weight decay is {', '.join(amounts) or 'as usual'}"
        case "frozen":
            return f"{listed(value) if value else 'nothing'} stays frozen"
        case "reweight":
            return "rare examples count for more" if value else "all examples count alike"
        case "reset_optimizer":
            return "the optimizer starts afresh" if value else "the optimizer goes on"
        case "shrink":
            return f"the weights shrink to {value:.0%}"
        case _:
            return f"fresh random weights are added at {value:.0%}"


def stream_titles(spec: StudySpec, names: Sequence[str]) -> dict[str, str]:
    """Returns a plain title for each stream: its phase, and what sets it apart from the others."""
    traits = {name: _stream_traits(spec.streams[name]) for name in names}
    titles = {}
    for name, own in traits.items():
        apart = [
            words
            for index, words in enumerate(own)
            if words and any(other[index] != words for other in traits.values())
        ]
        if len(names) == 1:
            apart = _describe_biases(spec.streams[name])
        phase = _phase_of(spec, name).capitalize()
        titles[name] = f"{phase}: {', '.join(apart)}" if apart else f"{phase} examples"
    return titles


def _phase_of(spec: StudySpec, stream: str) -> str:
    """Returns the name of the first phase that has only this stream, or else the stream's name."""
    phases = (phase for arm in spec.arms.values() for phase in arm.phases)
    names = [phase.name for phase in phases if set(phase.streams) == {stream}]
    return stream if stream in names or not names else names[0]


def _stream_traits(stream: Stream) -> list[str]:
    """Returns a few words for each thing that streams can differ in, always in the same order."""
    view = stream.view
    color = f"{view.color_loss:.0%} less color" if view.shows_color else "gray pictures"
    spatial = stream.clause_order == "spatial"
    return [
        f"only {stream.examples:,} examples" if stream.examples else "",
        "captions say what is where" if spatial else "objects named in random order",
        color if view.color_loss else "color pictures",
        "colors exchanged" if view.colors_permuted else "",
        f"blur of {view.blur:g} pixels" if view.blur else "",
        f"{view.noise:.0%} noise" if view.noise else "",
        f"changed by {view.deficit}" if view.deficit else "",
        " and ".join(_describe_biases(stream)) or "no bias",
        f"{listed(stream.foils)} foils",
    ]


def _describe_biases(stream: Stream) -> list[str]:
    words = []
    if stream.bias:
        words.append(f"usual colors given to {stream.bias:.0%} of objects")
    if stream.relation_bias:
        words.append(f"usual arrangements given to {stream.relation_bias:.0%} of scenes")
    return words


def describe_mixed_phases(spec: StudySpec) -> str:
    """Says in plain text which phases take turns between streams; empty if none does."""
    names_by_streams: dict[tuple[str, ...], list[str]] = {}
    for phase in (phase for arm in spec.arms.values() for phase in arm.phases):
        if len(streams := tuple(dict.fromkeys(phase.streams))) > 1:
            names_by_streams.setdefault(streams, []).append(f"“{phase.name}”")
    return " ".join(
        f"In {listed(dict.fromkeys(names))}, "
        f"{listed(_phase_of(spec, stream) for stream in streams)} examples take turns."
        for streams, names in names_by_streams.items()
    )
