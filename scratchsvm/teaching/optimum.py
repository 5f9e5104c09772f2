"""The second half of a worked solution: the multipliers, the model, and the proof that it is optimal."""

from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.fit import Fit
from scratchsvm.teaching.case import FEW_TERMS, Case
from scratchsvm.teaching.document import WIDTH, Block, Formulas, Heading, Table
from scratchsvm.teaching.notation import (
    LONG,
    cell,
    equals,
    equals_sum,
    factor,
    fits,
    given,
    number,
    root,
    vector,
)
from scratchsvm.teaching.posing import LISTED
from scratchsvm.teaching.words import counted
from scratchsvm.verify.certificate import ExactAnswer

#: An answer in an irrational kernel has 30 digits. What is below this share of the margin is written as 0.
NOISE = 1e-24


class Optimum:
    """The exact solver's answer, with everything that the KKT conditions speak of."""

    def __init__(self, case: Case, fit: Fit, answer: ExactAnswer) -> None:
        self.case, self.fit, self.answer = case, fit, answer
        self.scores = case.scores(answer.alpha)
        self.support = [k for k in case.terms if answer.alpha[k]]
        self.free = [k for k in self.support if answer.alpha[k] < case.cap[k]]
        self.b, self.extra = fit.formulation.decode(answer.intercepts or [Fraction(0)])
        #: What the model is divided by.
        self.scale = self.extra if fit.formulation.extra == "rho" and self.extra > 0 else 1

    def shown(self, value: Any) -> Any:
        """Return a value as the fraction that it is, or as a float if it is only close to the optimum's."""
        if self.answer.is_exact:
            return value
        return float(value) if abs(value) > NOISE * self.fit.certificate.unit else 0.0

    def alpha(self, k: int) -> Any:
        alpha = self.answer.alpha[k]
        return alpha if self.answer.is_exact or k not in self.free else float(alpha)

    def blocks(self) -> list[Block]:
        return [
            *self._multipliers(),
            *self._weights(),
            *self._intercept(),
            *self._model(),
            *self._conditions(),
        ]

    def _multipliers(self) -> list[Block]:
        case, support = self.case, self.support
        blocks: list[Block] = [Heading("The multipliers")]
        if not support:
            return [*blocks, "The dual is greatest where every `alpha_i` is 0. There are no support vectors."]
        bound = len(support) - len(self.free)
        others = ", with all others 0" * (len(support) < len(case.terms))
        words = f"The dual is greatest at the values below{others}. "
        words += f"That makes {counted(len(support), 'support vector')}"
        words += "." if case.program.hard else f": {len(self.free)} free, and {bound} bound at the cost."
        lines = [
            ("free" if k in self.free else "bound", f"{case.alpha(k)} {equals(self.alpha(k))}")
            for k in support
        ]
        more = [f"The other {len(lines) - LISTED} are in the table of conditions."] * (len(lines) > LISTED)
        if not self._independent():
            more.append(
                "Other multipliers may be as good, as where a row is repeated. All give the same `w`."
            )
        return [*blocks, words, Formulas(lines[:LISTED]), *more]

    def _reach(self, k: int) -> Any:
        """Return y f at a term."""
        b = self.answer.intercepts[self.case.program.group[k]] if self.answer.intercepts else 0
        return self.case.y[k] * (self.scores[k] + b)

    def _independent(self) -> bool:
        """Say whether the terms on their margins are affinely independent, which makes alpha unique."""
        case, program = self.case, self.case.program
        on = [k for k in case.terms if self.shown(case.m[k] - self._reach(k)) == 0]
        if not on:
            return True
        K, group = program.gram().columns(on)[on], program.group[on]
        together = (group[:, None] == group) * bool(program.groups)
        return bool(np.linalg.matrix_rank(K + (np.abs(K).max() or 1) * together) == len(on))

    def _sum(self, symbol: str, scale: Any = 1, constant: Any = 0) -> str:
        """Write a sum over the support vectors' rows; `symbol` has a place for the row."""
        rows = zip(self.fit.rows.tolist(), self.answer.coef, strict=True)
        terms = [(self._coefficient(coef / scale), symbol.format(row)) for row, coef in rows if coef]
        if len(terms) > FEW_TERMS:
            terms = [(1, "sum_i alpha_i y_i " + symbol.format("i") + " / rho" * (scale != 1))]
        return equals_sum([*terms, (constant, "")])

    def _coefficient(self, value: Fraction) -> Any:
        # Beside an irrational kernel, only a multiplier at its bound is a short fraction.
        return value if self.answer.is_exact or fits(value) else float(value)

    def _weights(self) -> list[Block]:
        lines = [("", "w " + self._sum("x_{}" if self.case.linear else "phi(x_{})"))]
        if self.answer.w is not None and len(self.answer.w) <= LISTED:
            w = [self.shown(value) for value in self.answer.w]
            each = [("", f"w_{k + 1} {equals(value)}") for k, value in enumerate(w)]
            lines += [("", f"w {vector(w)}")] if len(vector(w)) < WIDTH - len("    w ") else each
        lines.append(("", f"|w|^2 {equals(self._squared_norm())}"))
        return [Heading("The weights"), "Only the support vectors enter `w`.", Formulas(lines)]

    def _squared_norm(self) -> Any:
        value = self.answer.squared_norm[0]
        return value if self.answer.is_exact else float(value)

    def _intercept(self) -> list[Block]:
        case, answer = self.case, self.answer
        blocks: list[Block] = [Heading("The intercept")] if case.program.groups else []
        for g, members in enumerate(case.program.members):
            b, value = case.intercept(members[0]), self.shown(answer.intercepts[g])
            lines = [("", f"{b} {equals(value)}")]
            if free := [k for k in self.free if case.program.group[k] == g]:
                k, row = free[0], case.rows[free[0]]
                words = f"A free support vector lies exactly on its margin. Take `i = {case.index[k]}`."
                target = f"y_{case.index[k]}" + f" m_{case.index[k]}" * (not case.textbook)
                score, point = self.shown(self.scores[k]), f"x_{row}" if case.linear else f"phi(x_{row})"
                sum_ = (
                    f"{'=' if fits(score, LONG) else '~'} {given(case.t[k])} - {factor(number(score, LONG))}"
                )
                lines.insert(0, ("", f"{b} = {target} - w . {point} {sum_}"))
            else:
                low, high = (
                    number(self.shown(end), LONG) for end in (answer.lowest[g][0], answer.highest[g][1])
                )
                words = (
                    f"No support vector is free, so none need lie on its margin. Each term only bounds `{b}`"
                )
                if low != high:
                    ends = [end for end in (low, b, high) if "inf" not in end]
                    place = "middle" if len(ends) == 3 else "end"
                    words += f", and every `{b}` with `{' <= '.join(ends)}` is optimal. Take the {place}"
                words += "."
            blocks += [words, Formulas(lines)]
        return blocks

    def _model(self) -> list[Block]:
        case, answer, extra = self.case, self.answer, self.fit.formulation.extra
        blocks: list[Block] = [Heading("The model")]
        if extra:
            lines = [("", f"b = (b_1 + b_2) / 2 {equals(self.shown(self.b))}")]
            difference = "b_2 - b_1" if extra == "rho" else "b_1 - b_2"
            blocks.append(
                Formulas([*lines, ("", f"{extra} = ({difference}) / 2 {equals(self.shown(self.extra))}")])
            )
        b = self.shown(self.b / self.scale)
        formula = self._sum("k(x_{}, u)", self.scale, b)
        if answer.w is not None and case.x:
            terms = [(self.shown(value / self.scale), f"u_{k + 1}") for k, value in enumerate(answer.w)]
            formula = equals_sum([*terms, (b, "")])
        lines = [("", f"f(u) {formula}")]
        words = {
            "classification": "A new point `u` gets the class of the sign of `f(u)`.",
            "regression": "At a new point `u` the prediction is `f(u)`.",
            "one-class": "A new point `u` is an outlier if `f(u) < 0`.",
        }[case.problem.task] + " It is divided by `rho`, which puts the margins at 1 and -1." * (
            self.scale != 1
        )
        if case.problem.task == "classification" and self._squared_norm() and (not extra or self.extra > 0):
            width = root(4 * self.scale**2 / self._squared_norm())
            lines.append(("", f"2{' rho' * bool(extra)} / |w| {width}"))
            words += " The second line is the margin: the width of the band from `f = -1` to `f = 1`."
        return [*blocks, words, Formulas(lines)]

    def _conditions(self) -> list[Block]:
        case, answer = self.case, self.answer
        listed = case.terms if len(case.terms) <= LISTED else self.support
        rows = []
        for k in listed:
            reach = self._reach(k)
            short = self.shown(case.m[k] - reach)
            place = "on its margin" if short == 0 else "falls short" if short > 0 else "beyond its margin"
            role = "free" if k in self.free else "bound" if answer.alpha[k] else "-"
            asked = [] if case.textbook else [f"`{given(case.m[k])}`"]
            numbers = [cell(self.alpha(k)), cell(self.shown(reach)), *asked, cell(max(short, 0))]
            rows.append([f"`{case.index[k]}`", role, place, *numbers])
        header = [
            "`i`",
            "support",
            "position",
            "`alpha_i`",
            "`y_i f_i`",
            *["`m_i`"] * (not case.textbook),
            "`xi_i`",
        ]
        decision = f"w . {'x_i' if case.linear else 'phi(x_i)'}" + ("", " + b", " + b_g")[case.program.groups]
        words = f"Write `f_i = {decision}`. A term beyond its margin must have `alpha_i = 0`, and "
        words += "none may fall short." if case.program.hard else "one that falls short must be bound."
        words += " Only the support vectors are listed." * (len(listed) < len(case.terms))
        values = [value if answer.is_exact else float(value) for value in (answer.upper, answer.lower)]
        agree = "They are equal" if answer.is_exact else "They agree to 30 digits"
        return [
            Heading("The KKT conditions"),
            words,
            *([Table(header, rows, left=3)] if rows else []),
            Formulas([("primal value", f"P {equals(values[0])}"), ("dual value", f"D {equals(values[1])}")]),
            f"The optimum lies between any dual value and any primal value. {agree}, so this is the optimum.",
        ]
