"""The usual names of the columns in files of pairs and of scores, and how a user names others."""

from critperiod.tables.choices import ColumnName, ColumnNames, TableChoices
from critperiod.tables.table import Layout, tidy

# Words that names are made of. Patterns match tidy names, which have no spaces or underscores.
TRUE = "(true|pos|positive|good|correct|gold)"
FALSE = "(false|(hard)?neg(ative)?|bad|wrong|incorrect|foil(ed)?|distractor)"
IMAGE = "((image|img|photo|picture)(file)?(name|path)?|file(name|path))"
TEXT = "(caption|sentence|text|description)s?"
BOX = "(b?box|boundingbox|crop)"
# The names of a box's four numbers, each with its position among them.
CORNERS = {"x|left|x1|xmin": 0, "y|top|y1|ymin": 1, "w|width|x2|xmax": 2, "h|height|y2|ymax": 3}

PAIRS = Layout(
    {
        "id": "id|pairid|index|unnamed:0",
        "caption": rf"({TRUE}{TEXT}|{TEXT}{TRUE}|pos|positives?|captions?)\d*",
        "foil": rf"({FALSE}(s|{TEXT})?|{TEXT}{FALSE})\d*",
        "text": "text|sentence",  # a caption, beside a foil and no better name
        "options": rf"({TEXT}|answer)?(option|choice|candidate)(s|\d+|[a-j])?|{TEXT}(\d+|[a-j])",
        "answer": "((correct|gold|right|gt)(answer|label|choice|option|one)?|answer|label)"
        "(idx|index|key|letter)?",
        "image": rf"{IMAGE}\d*(\.path|\.bytes)?",
        "foil_image": rf"{FALSE}{IMAGE}(\.path|\.bytes)?",
        "box": rf"{BOX}\.?({'|'.join(CORNERS)})?",
    },
    telling=("caption", "foil", "options"),
    advice="A pair needs caption and foil (or negative_caption); id and filename are optional.",
    max_rows=200_000,
)

# The four scores of a group: c1_i0 is that of caption 1 with image 0. The names put the caption
# first, as files do. Their order is that of a flattened (image, caption) array.
MATCHES = ("c0_i0", "c1_i0", "c0_i1", "c1_i1")

_SCORE = "(score|logit|sim|similarity)"
SCORES = Layout(
    {
        "id": "id|key|pairid|index|unnamed:0",
        "c0_i0": f"c0i0|({TRUE}(caption)?|caption){_SCORE}|{_SCORE}({TRUE}|caption)",
        "c1_i0": f"c1i0|{FALSE}(caption)?{_SCORE}|{_SCORE}{FALSE}",
        **{name: tidy(name) for name in (*MATCHES[2:], "label", "score", "type", "caption_id")},
        "caption": f"{TRUE}?caption",
        "foil": f"foil|{FALSE}caption",
        "image": IMAGE,
    },
    telling=(*MATCHES, "score"),
    advice="Scores need id, c0_i0, c0_i1, c1_i0 and c1_i1, or label (such as 7_c0_i1) and score. "
    "With one image, they need caption_score and foil_score.",
    max_rows=400_000,
)


class FoilChoices(TableChoices, frozen=True):
    """What a user says about a file of pairs or scores. It is stored with uploads and marks."""

    caption: ColumnNames = ()
    foil: ColumnNames = ()
    answer: ColumnName = ""
    count_from: int | None = None  # the answer that names the first option
    image: ColumnName = ""
    foil_image: ColumnName = ""
    box: ColumnNames = ()
    id: ColumnName = ""
    caption_id: ColumnName = ""
    hidden: str | None = None  # whether to use or to skip what a workbook hides

    def named_columns(self) -> list[str]:
        return [*self.caption, *self.foil, self.answer]
