"""From the shared options to data and a problem. This needs NumPy: import it inside a command."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from scratchsvm.cli.options import ColumnOptions, FormulationOptions, HoldoutOptions, TableOptions
from scratchsvm.cli.output import say
from scratchsvm.errors import InputError
from scratchsvm.formats.dataset import Dataset, ReadOptions
from scratchsvm.formats.files import quote
from scratchsvm.formats.labels import find_class
from scratchsvm.formats.load import load_data, load_like, task_of
from scratchsvm.formats.recipe import Scaling
from scratchsvm.problem import Problem


@dataclass(frozen=True)
class Inputs:
    problem: Problem
    #: The problem's rows, filled in and scaled, with the fitted recipe.
    train: Dataset
    test: Dataset | None
    #: The same training rows as they were read.
    unscaled: Dataset
    #: What was read and what was left out, line by line.
    account: list[str]


def read_inputs(
    data: str,
    columns: ColumnOptions,
    model: FormulationOptions,
    holdout: HoldoutOptions | None = None,
    *,
    aside: bool = False,
    **settings: Any,
) -> Inputs:
    """Read DATA, split and scale it, print what was read, and pose the problem.

    `aside` prints to standard error, as --json needs. `settings` are arguments of `Problem` that win.
    """
    holdout = holdout or HoldoutOptions()
    if holdout.test is not None and holdout.test_size is not None:
        raise InputError("Give --test or --test-size, not both.")
    if holdout.stratify and holdout.test_size is None:
        raise InputError("--stratify needs --test-size.")
    options = replace(
        read_options(columns),
        task=task_of(model.formulation) if model.formulation else None,
        precomputed=(model.kernel or "").lower() == "precomputed",
    )
    whole = load_data(data, options)
    text = [str(whole)]
    say(text[0], aside=aside)
    arguments = _problem_arguments(whole, model) | settings
    if str(arguments.get("kernel")).lower() == "precomputed" and (
        holdout.test_size or options.classes or scaling_of(columns) != "none"
    ):
        raise InputError(
            "A precomputed kernel is used as it is: leave out --test-size, --classes and --scale."
        )

    unscaled, test = whole, None
    if holdout.test_size is not None:
        unscaled, test = whole.split(holdout.test_size, holdout.seed, holdout.stratify)
        text.append(
            f"  Split with seed {holdout.seed}: {len(unscaled.lines):,} rows to train, {len(test.lines):,} to test."
        )
    train = unscaled.prepared(scaling_of(columns))
    text += [f"  {note}" for note in train.notes[len(whole.notes) :]]
    if test is not None:
        test = test.following(train.recipe)
    elif holdout.test is not None:
        classes = np.unique(train.y) if train.task == "classification" and train.y is not None else None
        options = replace(options, task=train.task, label=None)  # The recipe finds it by name.
        test = load_like(
            holdout.test, train.recipe, options, classes=classes, need_labels=train.task != "one-class"
        )
        text.append(str(test))
    for part in text[1:]:
        say(part, aside=aside)
    if "sample_weight" in train.settings:
        arguments["sample_weight"] = train.settings["sample_weight"]
    account = [line.strip() for part in text for line in part.split("\n")]
    return Inputs(Problem(train.X, train.y, **arguments), train, test, unscaled, account)


def read_options(given: TableOptions) -> ReadOptions:
    """Return the options as the readers take them."""
    lists = {
        name: tuple(getattr(given, name, None) or ())
        for name in ("drop", "features", "keep", "text", "classes")
    }
    return ReadOptions(
        label=given.label,
        missing=given.missing.value,
        decimal=None if given.decimal is None else "." if given.decimal == "point" else ",",
        header=given.header,
        **lists,  # type: ignore[arg-type]
    )


def scaling_of(columns: ColumnOptions) -> Scaling:
    if columns.scale and columns.scale_range:
        raise InputError("Give --scale or --scale-range, not both.")
    return "standard" if columns.scale else "range" if columns.scale_range else "none"


def parse_number(option: str, text: str) -> float:
    """Read a number, a fraction such as 1/13, or a power such as 2^-5."""
    try:
        if "^" in text:
            return math.pow(*map(float, text.split("^", 1)))
        numerator, slash, denominator = text.partition("/")
        return float(numerator) / float(denominator if slash else 1)
    except (ValueError, ArithmeticError):
        raise InputError(f"{option}: {quote(text)} is not a number such as 0.5, 1/13 or 2^-5.") from None


def parse_numbers(option: str, given: list[str] | None) -> list[float] | None:
    """Read the values of an option that is repeated, or holds several separated by commas."""
    return [parse_number(option, text) for entry in given for text in entry.split(",")] if given else None


def _problem_arguments(dataset: Dataset, model: FormulationOptions) -> dict[str, Any]:
    """Return the source's own settings, overridden by the options that were given."""
    given = {
        field.name: value for field in fields(model) if (value := getattr(model, field.name)) is not None
    }
    arguments = dict(dataset.settings)
    if dataset.task == "regression":
        arguments.setdefault("formulation", "epsilon-svr")
    for name, example in {"nu": "nu-svc", "epsilon": "epsilon-svr"}.items():
        if name in given and "formulation" not in arguments | given:
            raise InputError(f"--{name} means nothing to c-svc, the default. Add --formulation {example}.")
    if "gamma" in given or "sigma" in given:
        arguments = {name: value for name, value in arguments.items() if name not in ("gamma", "sigma")}
    if given.get("gamma", "scale") not in ("scale", "auto"):
        given["gamma"] = parse_number("--gamma", given["gamma"])
    if weights := given.pop("class_weight", None):
        given["class_weight"] = _class_weights(weights, dataset)
    return arguments | given


def _class_weights(entries: list[str], dataset: Dataset) -> Any:
    if entries == ["balanced"] or dataset.y is None or dataset.task != "classification":
        return "balanced"  # Which `Problem` refuses for the other tasks.
    weights = {}
    for entry in (part for text in entries for part in (text.split(",") if text.count("=") > 1 else [text])):
        name, equals, weight = entry.rpartition("=")
        if not equals:
            raise InputError(f'--class-weight takes "balanced" or LABEL=WEIGHT; got {quote(entry)}.')
        weights[find_class(dataset.y, name, "--class-weight")] = parse_number("--class-weight", weight)
    return weights
