"""The files that `explain` leaves: runs.csv, rule.json and report.html."""

import time
from pathlib import Path

from shiftlearn.blackbox.explain.session import Session
from shiftlearn.blackbox.explain.strategy import Explanation
from shiftlearn.core.atomic import write_bytes
from shiftlearn.io.tables.writer import write_rows
from shiftlearn.plots.page import Section, render_page

LOG = "runs.jsonl"

_WRITING_SHARE = 0.2  # of the time, at most, goes to keeping runs.csv current
_RUNS_LISTED, _NAMES_LISTED = 500, 12


class Folder:
    def __init__(self, path: Path, session: Session) -> None:
        self.path, self._session = path, session
        self._due = 0.0

    def keep_up(self) -> None:
        """Write the runs so far, unless they come faster than that can be done."""
        if (start := time.monotonic()) >= self._due:
            self.write_runs()
            self._due = start + (time.monotonic() - start) / _WRITING_SHARE

    def write_runs(self) -> None:
        strategy = self._session.explainer.strategy
        if len(strategy.x):
            columns = {"label": self._labels(), "_note": self._notes()}
            write_rows(self.path / "runs.csv", strategy.brief.space, strategy.x, columns)

    def finish(self, result: Explanation) -> None:
        if not self._session.answers:
            return
        self.write_runs()
        result.save(self.path / "rule.json")
        (_, verdict), *rest = result.lines()
        answer = Section("The answer", "", [], ("Verdict", verdict), rest)
        sections = [answer, *result.sections(), self._runs()]
        page = render_page("shiftlearn explain", result.formula or verdict, sections)
        write_bytes(self.path / "report.html", page)

    def _labels(self) -> list[str]:
        values = [answer.value for answer in self._session.answers]
        for run in self._session.explainer.strategy.doubtful():
            values[run] = None
        told = values[: self._session.explainer.runs]
        return ["" if value is None else repr(float(value)).removesuffix(".0") for value in told]

    def _notes(self) -> list[str]:
        notes = [answer.note for answer in self._session.answers]
        for run in self._session.explainer.strategy.doubtful():
            notes[run] = f"set aside, since the box had stopped behaving. {notes[run]}".strip()
        return notes[: self._session.explainer.runs]

    def _runs(self) -> Section:
        strategy = self._session.explainer.strategy
        names, rows = strategy.brief.space.names, []
        labels, notes = self._labels(), self._notes()
        words = {"1": "fails", "0": "passes"} if strategy.outcome == "bit" else {}
        for run in range(len(labels))[-_RUNS_LISTED:]:
            on = [name for name, bit in zip(names, strategy.x[run], strict=True) if bit]
            listed = " ".join(on) if len(on) <= _NAMES_LISTED else f"{len(on):,} of {len(names):,}"
            rows.append((str(run + 1), words.get(labels[run], labels[run]), listed, notes[run]))
        text = "runs.csv holds every run with all of its inputs."
        return Section("Runs", text, [], ("run", "answer", "on", "note"), rows)
