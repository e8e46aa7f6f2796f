"""One part of the lesson on the screen: its words, the visitor's guess, and room for a picture."""

from collections.abc import Mapping

import streamlit as st

from critperiod.ui import url

GUESS = "guess_"  # starts the keys of guesses in the address
YES_OR_NO = {"yes": "Yes", "no": "No"}


class Slide:
    def __init__(self, name: str, revealed: bool, guesses: Mapping[str, str], wide: bool) -> None:
        self.name, self.revealed, self._guesses, self._wide = name, revealed, guesses, wide
        left, self.picture = (
            (st.container(), st.container()) if wide else st.columns([2, 3], gap="large")
        )
        self.words = left.container(key="words")

    def guess(self, name: str, choices: Mapping[str, str]) -> str | None:
        given = self._guesses.get(GUESS + name)
        return given if given in choices else None

    def offer(self, name: str, choices: Mapping[str, str], stretch: bool = False) -> None:
        """Plain buttons: a second click changes nothing, and the arrow keys stay free."""
        with st.container(
            horizontal=not stretch, width="stretch" if stretch else "content", key=f"choices_{name}"
        ):
            for value, label in choices.items():
                chosen = value == self.guess(name, choices)
                st.button(
                    label,
                    key=f"{GUESS}{name}_{value}",
                    type="primary" if chosen else "secondary",
                    icon=f":material/radio_button_{'checked' if chosen else 'unchecked'}:",
                    width="stretch" if stretch else "content",
                    on_click=url.write,
                    kwargs={GUESS + name: value},
                )

    def ask(self, text: str, question: str, choices: Mapping[str, str]) -> None:
        self.words.markdown(text)
        with self.words.container(horizontal=self._wide, vertical_alignment="center"):
            st.markdown(f"**{question}**", width="content")
            self.offer(self.name, choices)
            if guess := self.guess(self.name, choices):
                st.markdown(f"You guessed “{choices[guess]}”. Press **Reveal**.", width="content")

    def tell(self, text: str, choices: Mapping[str, str], right: str) -> None:
        judged = ""
        if guess := self.guess(self.name, choices):
            judged = (
                ":green-background[You guessed right.] "
                if guess == right
                else f":gray-background[You guessed “{choices[guess]}”.] "
            )
        self.words.markdown(judged + text)
