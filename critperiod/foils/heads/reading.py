"""A table in which each row has two pictures, a question, and the answer for each picture."""

from typing import ClassVar, NamedTuple

from critperiod.errors import AmbiguousInput
from critperiod.foils.hidden_parts import check_columns, rows_to_use
from critperiod.foils.layouts import FALSE, IMAGE, PAIRS, TRUE, FoilChoices
from critperiod.foils.pairs.words import compose_accents
from critperiod.pretrained.pictures import PARTNERS
from critperiod.tables.choices import ColumnName
from critperiod.tables.roles import ColumnRoles
from critperiod.tables.selection import ColumnReport, Selection
from critperiod.tables.table import Layout, Table, check_limit, quote

MAX_PAIRS = 2000  # a pair takes seconds

QUESTIONS = Layout(
    {
        "id": PAIRS.roles["id"],
        "image": IMAGE,
        "foil_image": f"{FALSE}{IMAGE}",
        "question": "question|prompt",
        "answer": f"{TRUE}?answer",
        "foil_answer": f"{FALSE}answer",
    },
    telling=("question", "foil_answer"),
    advice="A row needs image, foil_image, question, answer and foil_answer; id is optional.",
    max_rows=PAIRS.max_rows,
)
ROLES = ("image", "foil_image", "question", "answer", "foil_answer")


class QuestionChoices(FoilChoices, frozen=True):
    """What a user says about a table of questions. It is stored with her upload."""

    question: ColumnName = ""
    foil_answer: ColumnName = ""
    partner: str | None = None  # makes each second picture from the first
    breaks_down: ClassVar[bool] = False

    def named_columns(self) -> list[str]:
        return [getattr(self, role) for role in ROLES]


class QuestionRow(NamedTuple):
    """One pair, as the table gives it."""

    id: str  # without a column of ids, its place in the file, such as "line 7"
    images: tuple[str, ...]  # the names of both pictures, or of one if a partner is made of it
    question: str
    answers: tuple[str, ...] | None  # None if the model's own are to be taken


class QuestionFile(NamedTuple):
    """The pairs of a user's table. A row may still have empty fields, or name no real picture."""

    rows: list[QuestionRow]
    partner: str | None
    columns: ColumnReport


def questions_in(table: Table, choices: QuestionChoices) -> QuestionFile:
    """Returns a table's pairs, or asks for the columns that it cannot find."""
    if choices.partner not in (None, *PARTNERS):
        raise AmbiguousInput(
            f"the partner {quote(str(choices.partner))} is none of {', '.join(PARTNERS)}.",
            "partner",
        )
    columns = _columns(table, choices)
    check_columns(table, columns, choices)
    selection = Selection(table, choices)
    rows, notes = rows_to_use(table, selection.rows, choices)
    check_limit(len(rows), MAX_PAIRS, "pairs")
    if choices.partner:
        notes.append(f"Each second picture is made from the first: {choices.partner}.")
    if not columns["answer"]:
        notes.append("The table has no answers, so the model's own are taken.")

    def texts(role: str) -> list[str]:
        by_column = [table.texts(column, rows) for column in columns[role]] or [[""] * len(rows)]
        by_row = zip(*by_column, strict=True)
        return [compose_accents(next(filter(None, fields), "")) for fields in by_row]

    found = [
        QuestionRow(
            given_id or table.place(row),
            (image,) if choices.partner else (image, foil_image),
            question,
            (answer, foil_answer) if columns["answer"] else None,
        )
        for row, given_id, image, foil_image, question, answer, foil_answer in zip(
            rows, *map(texts, ("id", *ROLES)), strict=True
        )
    ]
    return QuestionFile(found, choices.partner, selection.report(columns, notes))


def _columns(table: Table, choices: QuestionChoices) -> dict[str, list[str]]:
    """Returns the columns of each role. A partner takes the place of the second pictures."""
    if choices.partner and choices.foil_image:
        message = "give either a partner or a column of second pictures."
        raise AmbiguousInput(message, "partner", "foil_image")
    roles = ColumnRoles(table, QUESTIONS, {role: getattr(choices, role) for role in ("id", *ROLES)})
    columns = {"id": roles.ids()}
    for role in ROLES:
        if role in roles.chosen:
            columns[role] = roles.chosen[role]
        elif role == "foil_image" and choices.partner:
            columns[role] = []
        else:
            columns[role] = roles.settle(role, [[column] for column in roles.named(role)])
    needed = ["image", "question"]
    if not choices.partner:
        needed.append("foil_image")
    if columns["answer"] or columns["foil_answer"]:
        needed += ["answer", "foil_answer"]
    if missing := [role for role in needed if not columns[role]]:
        alternatives = ["partner"] if "foil_image" in missing else []
        raise AmbiguousInput(
            f"there is no column for {' or '.join(missing)}. {QUESTIONS.advice} {table.preview()}",
            *missing,
            *alternatives,
        )
    return columns
