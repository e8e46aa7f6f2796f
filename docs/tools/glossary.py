"""Rewrite docs/glossary.md from the app's terms: `make results`."""

from pathlib import Path

from critperiod.ui.shared.terms import GLOSSARY

PAGE = Path(__file__).parents[1] / "glossary.md"
INTRODUCTION = """\
# Glossary

The terms come in the order in which you meet them, and [Method](method.md) has the exact
definitions. The app explains them in the same words.

The app says *puzzle* for the field's reciprocal 2×2 group, *twin* for arm, *puzzles passed* for
text score, *picture* for image, and *switch off* for ablate. Code, commands and files keep the
field's terms.

<!-- `make results` writes this page from critperiod/ui/shared/terms.toml. -->
"""


def page() -> str:
    lines = [INTRODUCTION]
    for title, terms in GLOSSARY.items():
        rows = (f"| {name[0].upper()}{name[1:]} | {meaning} |" for name, meaning in terms.items())
        lines += [f"## {title}", "", "| Term | Meaning |", "|---|---|", *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
