"""The server's side of a contact sheet. The route calls it on threads that have no Streamlit."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from secrets import token_urlsafe
from typing import Any, NamedTuple

from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.foils.pairs import sheet
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.scoring import PairsWithImages
from critperiod.foils.pairs.suspicion import Suspicions, rank_pairs
from critperiod.ui.foils.model_checks import ModelRuns
from critperiod.ui.foils.sheet_route import SHEETS, SheetRequest
from critperiod.ui.server.hosting import is_hosted
from critperiod.ui.workspace.disk import sync_with_disk
from critperiod.ui.workspace.hosted import browser_entries
from critperiod.ui.workspace.model_runs import ModelRun, describe_progress
from critperiod.ui.workspace.storage import current_workspace

_MOST_CARDS = {"cards": 8, "enlarged": 1}  # in one request


class PairRanking(NamedTuple):
    """The pairs' ranks and reasons, with what they rest on."""

    version: str
    suspicions: Suspicions
    evidence: Evidence


class LiveSheet:
    """One visitor's pairs, as all her tabs' sheets ask for them.

    Attributes:
        runs: The models that are at work on the pairs, or have been.
        shown_scores: Whose picture scores the cards show: a run's, or those of a file.
    """

    def __init__(
        self, review: Review, audit: PairAudit, with_images: PairsWithImages | None
    ) -> None:
        self.review = review
        self.images = with_images.images if with_images else None
        self.runs = ModelRuns()
        self.shown_scores: ModelRun | Floats | None = None
        self.hosted = is_hosted()
        self.token = token_urlsafe()
        self._audit = audit
        self._missing: Mapping[int, str] = with_images.missing if with_images else {}
        self._workspace = current_workspace()
        self._ranking: PairRanking | None = None
        self._ranked_from: tuple[object, ...] = ()
        self._ranking_lock = threading.Lock()
        SHEETS[self.token] = self

    def ranking(self) -> PairRanking:
        """Ranks the pairs by the evidence so far, unless that is the same as last time."""
        with self._ranking_lock:
            language, scores = self.runs.language, self.shown_scores
            likelihoods = language.evidence.likelihoods if language else None
            pictures = scores.evidence if isinstance(scores, ModelRun) else scores
            sources = likelihoods, pictures
            if not self._ranking or list(map(id, sources)) != list(map(id, self._ranked_from)):
                found = pictures if isinstance(pictures, Evidence) else Evidence(None, pictures)
                problems = {**self._missing, **found.picture_problems}
                evidence = replace(found, likelihoods=likelihoods, picture_problems=problems)
                suspicions = rank_pairs(self._audit, evidence)
                self._ranking = PairRanking(token_urlsafe(6), suspicions, evidence)
                self._ranked_from = sources
            return self._ranking

    def answer(self, request: SheetRequest) -> Any:
        """Does what the browser asks, and returns the data for its reply."""
        indices, count = request.indices, len(self.review.file.pairs)
        if len(indices) > _MOST_CARDS.get(request.ask, count) or max(indices, default=0) >= count:
            raise CritperiodError("This sheet has no such cards.")
        match request.ask:
            case "listing":
                return sheet.sheet_listing(self.review.file, self.images is not None)
            case "cards":
                return [self._card(index, sheet.CARD_SIDE) for index in indices]
            case "enlarged":
                return [self._card(index, sheet.ENLARGED_SIDE) for index in indices]
            case "reject" | "keep" | "undo":
                self._change_marks(request)
        return self._save_marks() | self._news(request.findings)

    def _change_marks(self, request: SheetRequest) -> None:
        """Makes the change, unless the request repeats one that was carried out already."""
        marks = self.review.marks
        with marks.lock:
            if request.change and request.change in marks.requests:
                return
            marks.requests.append(request.change)
            match request.ask:
                case "reject":
                    self.review.reject(request.indices)
                case "keep":
                    self.review.keep(request.indices)
                case "undo":
                    marks.undo()

    def _card(self, index: int, side: int) -> dict[str, Any]:
        pair, images = self.review.file.pairs[index], self.images
        names = sheet.picture_names(pair)
        pictures = [sheet.small_picture(images, name, side) for name in names] if images else []
        return sheet.marked_texts(pair) | {"pictures": pictures}

    def _save_marks(self) -> dict[str, Any]:
        """Saves the owner's marks on disk, and hands a visitor's to her browser. Returns them."""
        state: dict[str, Any] = {}
        if self.hosted:
            state["entries"] = browser_entries(self._workspace)
        else:
            try:
                sync_with_disk(self._workspace)
            except CritperiodError as error:
                state["problem"] = f"Your marks are not being saved: {error}"
        review = self.review
        return state | {"rejected": sorted(review.rejected), "canUndo": bool(review.marks.changes)}

    def _news(self, known_version: str) -> dict[str, Any]:
        """Returns the models' progress, and the findings if they are newer than the browser's."""
        # The progress is read first, so that the reply that tells of the end has all findings.
        news: dict[str, Any] = {"progress": describe_progress(self.runs.all)}
        version, suspicions, evidence = self.ranking()
        if version != known_version:
            findings = sheet.sheet_findings(
                suspicions, evidence.picture_scores, self.images is not None
            )
            news["findings"] = findings | {"version": version}
        return news
