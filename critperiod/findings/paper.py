"""What the paper published, kept apart from anything measured here."""

from critperiod.spec.files import changed_fields, load_spec
from critperiod.store.study import Study

# Early − Late, held-out margin at the end of the tail, at a constant learning rate.
PUBLISHED = {"delta": -0.121, "low": -0.363, "high": 0.123, "p": 0.398}

PUBLISHED_TEXT = "{delta:+.3f} [{low:+.3f}, {high:+.3f}], p = {p}".format(**PUBLISHED).replace(
    "-", "−"
)
PUBLISHED_NOTE = (
    f"**The paper's published result** for the margin at the end of the tail is {PUBLISHED_TEXT}. "
    "It is on the paper's own scale, which we do not know: compare directions, not sizes."
)

LIMITS = (
    "This is a reconstruction from a summary of the paper, not an independent replication. Its "
    "recipe was chosen because the paper's pattern appears under it.",
    "The paper's margin formula and scale are unknown, so only directions compare.",
    "The head-start, deprivation and closed-window studies were designed to show their effects. "
    "They show that the method can detect one, not that such effects are common.",
    "“Lasting” means as long as the extension. A gap that is not clear is not shown to be absent.",
    "Nothing here speaks of biological maturation, of children, or of large pretrained models.",
)


def is_papers_design(study: Study) -> bool:
    """Whatever its name and seeds: only such a study is set beside the published result."""
    return not changed_fields(study.spec, load_spec("paper"))
