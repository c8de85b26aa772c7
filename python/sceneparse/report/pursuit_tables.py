"""Tables and charts of pursuit's trials."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sceneparse.data.files import replacing
from sceneparse.pursuit.charts import line_chart
from sceneparse.pursuit.scoring import OVERLAP, Case, calibration_error, outcomes
from sceneparse.pursuit.session import QUERIES
from sceneparse.report.pursuit_trials import ALL, PURSUIT, RANDOM, Method, Trials
from sceneparse.report.tables import percent, table
from sceneparse.scene.objects import Floats
from sceneparse.scene.scores import DetectionScores, precision_recall


def _name(method: Method) -> str:
    name, budget = method
    return "all 1,036" if method == ALL else name if budget is None else f"{name}, {budget}"


class PursuitReport:
    """The scores of some trials. Means and calibration are over the categories `averaged`."""

    def __init__(self, trials: Trials, averaged: Sequence[str]) -> None:
        self._trials, self._averaged = trials, averaged
        self._scores = {method: DetectionScores((OVERLAP, 0.5)) for method in trials}
        for method, cases in trials.items():
            for case in cases:
                self._scores[method].add(*case)

    def mean_precision(self, method: Method) -> Floats:
        """The mean average precision at overlaps of 0.3 and 0.5."""
        by_class = self._scores[method].by_class()
        return np.asarray(np.mean([by_class[name] for name in self._averaged if name in by_class], 0))

    def calibration_error(self, method: Method) -> float:
        """See `scoring.calibration_error`."""
        cases: list[Case] = [
            (found[np.isin(found.labels, self._averaged)], true, ignored)
            for found, true, ignored in self._trials[method]
        ]
        return calibration_error(*outcomes(cases))

    def curve(self, name: str) -> Floats:
        """(budgets, 2) questions and mean AP for one way of asking, from the same start."""
        start = self.mean_precision((PURSUIT, 0))[0] if (PURSUIT, 0) in self._trials else 0
        methods = [method for method in self._trials if method[0] == name and method[1]]
        return np.array([[0, start], *([method[1], self.mean_precision(method)[0]] for method in methods)])

    def questions_to_reach(self, name: str, share: float) -> float:
        """Where the curve reaches that share of the AP of all the questions, by interpolation; else inf."""
        budgets, values = self.curve(name).T
        needed = share * self.mean_precision(ALL)[0]
        return float(np.interp(needed, np.maximum.accumulate(values), budgets, right=np.inf))

    def __str__(self) -> str:
        labels = list(self._scores[ALL].by_class())
        rows = [
            [
                _name(method),
                *(percent(value) for value in self.mean_precision(method)),
                *(percent(scores.by_class()[label][0]) for label in labels),
                f"{self.calibration_error(method):.3f}",
            ]
            for method, scores in self._scores.items()
        ]
        share = self.mean_precision((PURSUIT, QUERIES))[0] / self.mean_precision(ALL)[0]
        return (
            f"{table(['method, questions', 'mean AP', 'at IoU 0.5', *labels, 'calibration error'], rows)}\n\n"
            f"{len(self._trials[ALL])} scenes; means over {', '.join(self._averaged)}.\n"
            f"{QUERIES} questions reach {share:.1%} of the AP of all. "
            f"90% takes pursuit {self.questions_to_reach(PURSUIT, 0.9):.0f} questions "
            f"and random order {self.questions_to_reach(RANDOM, 0.9):.0f}."
        )

    def write_charts(self, folder: Path) -> None:
        """Writes AP against questions, and each category's precision against recall."""
        fixed = [method for method in self._trials if method[1] is None]
        lines = {name: self.curve(name) * [1, 100] for name in (PURSUIT, RANDOM)}
        lines |= {m[0]: np.column_stack([[0, ALL[1]], [100 * self.mean_precision(m)[0]] * 2]) for m in fixed}
        charts = {"questions": line_chart(lines, "Mean AP at IoU 0.3", "questions")}
        for label in self._scores[ALL].by_class():
            lines = {}
            for method in ((PURSUIT, QUERIES), (RANDOM, QUERIES), ALL, *fixed):
                scores, outcome, total = self._scores[method].ranking(label)
                precision, recall = precision_recall(scores, outcome[0], total)
                lines[_name(method)] = np.column_stack([recall, np.maximum.accumulate(precision[::-1])[::-1]])
            charts[label] = line_chart(lines, f"{label}: precision at IoU 0.3", "recall")
        for name, chart in charts.items():
            with replacing(folder / f"{name}.png") as temporary:
                chart.save(temporary, "PNG")
