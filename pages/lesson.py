"""The home page: a lesson in which every part asks first, and then reveals."""

from critperiod.ui.lesson.deck import show_lesson

show_lesson()
