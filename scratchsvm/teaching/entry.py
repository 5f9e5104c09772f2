"""One solver's line in a comparison, over all pairs of classes or any of them."""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from scratchsvm.fit import Fit
from scratchsvm.result import Certificates, Result
from scratchsvm.rounding import Interval
from scratchsvm.teaching.entrants import PEER


@dataclass(frozen=True, eq=False)
class Entry:
    """Objectives, steps and times add up over the pairs; of the other figures the worst counts.

    A solver that declined has a `reason` and no fits.
    """

    name: str
    fits: tuple[Fit, ...] = ()
    distances: tuple[float, ...] = ()  # Per pair: a proved bound on |w - w*| / |w*|.
    result: Result | None = None
    reason: str | None = None

    def pair(self, index: int) -> "Entry":
        part = slice(index, index + 1)
        return Entry(self.name, self.fits[part], self.distances[part], reason=self.reason)

    @property
    def status(self) -> str:
        return Certificates(fit.certificate for fit in self.fits).status if self.fits else "declined"

    @property
    def objective(self) -> Interval | None:
        """Holds the optimal value, as proved from this solver's answer alone."""
        if self.status not in ("optimal", "approximate"):
            return None
        return reduce(operator.add, (fit.objective for fit in self.fits))

    def figures(self) -> dict[str, Any]:
        """Return the entry's figures by name. One that does not exist here is None."""
        fits, objective = self.fits, self.objective
        has_model = self.status not in ("declined", "infeasible")
        margins = [fit.margin for fit in fits if fit.margin is not None]
        efforts = [fit.effort for fit in fits]
        support, bound = self._rows("support"), self._rows("bound")
        return {
            "status": self.status,
            "objective": objective and {"lower": float(objective.lower), "upper": float(objective.upper)},
            "proved_gap": objective and max(fit.objective.relative_width for fit in fits),
            "gap": max(fit.certificate.gap for fit in fits) if has_model else None,
            "dual_value": sum(fit.certificate.dual for fit in fits) if has_model else None,
            "relative_distance": max(self.distances) if fits and max(self.distances) < math.inf else None,
            "kkt_violation": max(fit.certificate.kkt.worst for fit in fits) if has_model else None,
            "margin": min(margins, default=None),
            "support_vectors": support if has_model else None,
            "bound_support_vectors": bound if has_model else None,
            "steps": sum(effort.steps for effort in efforts) if fits else None,
            "stop": next((e.stop for e in efforts if e.stop != "converged"), "converged") if fits else None,
            "kernel_evaluations": sum(effort.evaluations for effort in efforts) or None,
            "seconds": sum(effort.seconds for effort in efforts) if fits else None,
        }

    def _rows(self, kind: str) -> int:
        """Count the rows that have such a term in any pair."""
        terms = ((fit.rows, np.flatnonzero(getattr(fit.certificate.kkt, kind))) for fit in self.fits)
        return len({row for rows, found in terms for row in rows[found % len(rows)].tolist()})

    def to_dict(self) -> dict[str, Any]:
        entry = {"name": self.name, "peer": self.name == PEER, "reason": self.reason} | self.figures()
        if len(self.fits) > 1:
            entry["pairs"] = [
                {"classes": fit.classes} | self.pair(k).figures() for k, fit in enumerate(self.fits)
            ]
        return entry
