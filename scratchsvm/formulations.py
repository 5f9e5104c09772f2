"""The five formulations, each a translation to the one program and back (proofs/reductions.md)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from scratchsvm.arrays import Data, Index, Vector
from scratchsvm.kernels import Kernel
from scratchsvm.program import Program
from scratchsvm.solution import Solution

Task = Literal["classification", "regression", "one-class"]


@dataclass(frozen=True)
class Formulation(ABC):
    """The model is f(x) = (<w, phi(x)> + b) / scale, where the scale is 1 for all but nu-SVC."""

    name: ClassVar[str]
    task: ClassVar[Task]
    #: The name of the variable that the two nu forms find by themselves, beside b.
    extra: ClassVar[str | None] = None

    def translate(self, kernel: Kernel, data: Data, origin: Index, target: Vector, weight: Vector) -> Program:
        """Pose the program on data[origin]. Targets are +1 and -1 for classification."""
        row = np.arange(len(origin))
        y = target
        if self.task == "regression":  # One term keeps f above the tube's floor, one below its ceiling.
            row, y = np.tile(row, 2), np.repeat([1.0, -1.0], len(origin))
        return self._pose(partial(Program, kernel, data, origin, row, y, weight=weight[row]), target[row])

    @abstractmethod
    def _pose(self, program: partial[Program], target: Vector) -> Program: ...

    def decode(self, intercepts: Any) -> tuple[Any, Any]:
        """Return (b, extra) from the program's intercepts: floats, rationals or intervals alike."""
        return intercepts[0], None

    def solution(self, program: Program, alpha: Vector | None, w: Vector | None, b: float | None) -> Solution:
        """The inverse of decoding: the program's point for a model, whose alpha has one entry a row."""
        if alpha is not None and self.task == "regression":
            alpha = np.maximum(program.y * alpha[program.row], 0)
        return Solution(
            alpha, np.array([b], dtype=float) if b is not None and program.groups == 1 else None, w
        )


@dataclass(frozen=True)
class CSVC(Formulation):
    """eq:c-svc. With C infinite, the hard margin."""

    name = "c-svc"
    task = "classification"
    C: float = 1.0
    intercept: bool = True
    squared: bool = False

    def _pose(self, program: partial[Program], target: Vector) -> Program:
        squared = self.squared and self.C < np.inf
        return program(z=target, C=self.C, groups=int(self.intercept), squared=squared)


@dataclass(frozen=True)
class EpsilonSVR(Formulation):
    """eq:epsilon-svr"""

    name = "epsilon-svr"
    task = "regression"
    C: float = 1.0
    epsilon: float = 0.1
    intercept: bool = True
    squared: bool = False

    def _pose(self, program: partial[Program], target: Vector) -> Program:
        squared = self.squared and self.C < np.inf
        return program(z=target, C=self.C, epsilon=self.epsilon, groups=int(self.intercept), squared=squared)


@dataclass(frozen=True)
class OneClass(Formulation):
    """eq:one-class. Its rho is -b."""

    name = "one-class"
    task = "one-class"
    nu: float | Fraction = 0.5

    def _pose(self, program: partial[Program], target: Vector) -> Program:
        return program(z=np.zeros_like(target), nu=self.nu)


@dataclass(frozen=True)
class NuSVC(Formulation):
    """eq:nu-svc. The model is divided by rho, which puts its margins at +1 and -1."""

    name = "nu-svc"
    task = "classification"
    extra = "rho"
    nu: float | Fraction = 0.5

    def _pose(self, program: partial[Program], target: Vector) -> Program:
        return program(z=np.zeros_like(target), nu=self.nu, groups=2)

    def decode(self, intercepts: Any) -> tuple[Any, Any]:
        return (intercepts[0] + intercepts[1]) / 2, (intercepts[1] - intercepts[0]) / 2

    def solution(self, program: Program, alpha: Vector | None, w: Vector | None, b: float | None) -> Solution:
        if (
            alpha is None or not 0 < alpha.sum() < np.inf
        ):  # Then rho is unknown, and any scale is a candidate.
            return Solution(alpha, w=w)
        rho = 2 * program.d[0] / alpha.sum()
        intercepts = None if b is None else rho * np.array([b - 1, b + 1])
        # An alpha that was at its cap must be so again, whatever dividing and multiplying by rho did to it.
        alpha = np.where(np.isclose(rho * alpha, program.cap, rtol=1e-13, atol=0), program.cap, rho * alpha)
        return Solution(alpha, intercepts, None if w is None else rho * w)


@dataclass(frozen=True)
class NuSVR(Formulation):
    """eq:nu-svr. The tube's half-width epsilon is part of the answer."""

    name = "nu-svr"
    task = "regression"
    extra = "epsilon"
    C: float = 1.0
    nu: float | Fraction = 0.5

    def _pose(self, program: partial[Program], target: Vector) -> Program:
        return program(z=target, C=self.C, nu=self.nu, groups=2)

    def decode(self, intercepts: Any) -> tuple[Any, Any]:
        return (intercepts[0] + intercepts[1]) / 2, (intercepts[0] - intercepts[1]) / 2

    def solution(self, program: Program, alpha: Vector | None, w: Vector | None, b: float | None) -> Solution:
        point = super().solution(program, alpha, w, b)
        if (split := point.alpha) is None:
            return point
        # With a tube of width zero both terms of a row can carry weight, which their difference does not show.
        room = program.cap - np.tile(np.abs(program.coef(split)), 2)
        missing = 2 * program.d[0] - split.sum()
        if missing > 1e-9 * program.d[0] and room.sum() > 0:
            point = replace(point, alpha=split + room * min(1, missing / room.sum()))
        if b is None:
            return point
        g = program.gram().product(program.y * split) if w is None else (program.X @ w)[program.row]
        epsilon = self.decode(program.best_intercepts(g))[1]
        return replace(point, intercepts=np.array([b + epsilon, b - epsilon]))


FORMULATIONS: dict[str, type[Formulation]] = {
    kind.name: kind for kind in (CSVC, NuSVC, EpsilonSVR, NuSVR, OneClass)
}
