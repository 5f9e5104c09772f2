"""The options that several commands share.

A command takes a whole group by naming its class, as in `def solve(data: Data, model: ModelOptions)`,
and is registered through `grouped`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON object; all else goes to standard error.")]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="Seed of the split and of random solvers.")
]
Jobs = Annotated[int, Option(min=-1, metavar="N", help="Processes to work in; 0 or -1 for one a core.")]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table, LIBSVM data, a problem file, or a bundled set: iris, wine, cancer, digits, moons, "
        "circles, blobs, xor, diabetes, sine.",
    ),
]


def file_option(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def _columns(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


class Missing(StrEnum):
    error = "error"
    drop = "drop"
    mean = "mean"


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table where the file itself leaves doubt."""

    label: Annotated[
        str | None, _columns("The column to predict, by name or number.  [default: the last]")
    ] = None
    missing: Annotated[Missing, Option(help="Refuse rows with gaps, drop them, or fill in the mean.")] = (
        Missing.error
    )
    decimal: Annotated[Decimal | None, Option(help="The decimal mark, where 1,234 could be either.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether columns have names.")] = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(TableOptions):
    """Which rows and columns to use, and how to scale them."""

    drop: Annotated[list[str] | None, _columns("Leave out columns. Repeat it, or use commas.")] = None
    features: Annotated[list[str] | None, _columns("Use only these columns.")] = None
    keep: Annotated[list[str] | None, _columns("Use a column that looks like an identifier.")] = None
    text: Annotated[list[str] | None, _columns("Take a column as categories, exactly as written.")] = None
    classes: Annotated[list[str] | None, Option(metavar="A,B", help="Use only rows with these labels.")] = (
        None
    )
    scale: Annotated[bool, Option("--scale", help="Standardise features on the training rows.")] = False
    scale_range: Annotated[
        bool, Option("--scale-range", help="Scale them to [-1, 1], as svm-scale does.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class FormulationOptions:
    """The problem to pose, but for C and gamma. What is not given comes from a problem file, or is the default."""

    formulation: Annotated[
        str | None, Option(metavar="NAME", help="c-svc (default), nu-svc, epsilon-svr, nu-svr or one-class.")
    ] = None
    kernel: Annotated[
        str | None,
        Option(metavar="NAME", help="rbf (default), linear, poly, sigmoid, laplacian or precomputed."),
    ] = None
    degree: Annotated[int | None, Option(metavar="N", help="Of the poly kernel.  [default: 3]")] = None
    coef0: Annotated[float | None, Option(metavar="X", help="Of poly and sigmoid.  [default: 0]")] = None
    nu: Annotated[
        float | None, Option(metavar="X", help="Of the nu forms and one-class.  [default: 0.5]")
    ] = None
    epsilon: Annotated[float | None, Option(metavar="X", help="Of epsilon-svr.  [default: 0.1]")] = None
    class_weight: Annotated[
        list[str] | None, Option(metavar="LABEL=W", help='Multiply C for a class; or "balanced".')
    ] = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions(FormulationOptions):
    """The whole problem to pose."""

    C: Annotated[
        float | None, Option("-C", "--C", metavar="X", help="The cost; inf for a hard margin.  [default: 1]")
    ] = None
    gamma: Annotated[
        str | None, Option(metavar="X", help="A number, a fraction, scale (default) or auto.")
    ] = None
    sigma: Annotated[float | None, Option(metavar="X", help="For rbf: gamma = 1 / (2 sigma^2).")] = None


@dataclass(frozen=True, kw_only=True)
class HoldoutOptions:
    """Which rows to score the model on."""

    test: Annotated[str | None, file_option("Score the model on this file.")] = None
    test_size: Annotated[
        float | None, Option(metavar="X", help="Hold out this share, or number, of the rows.")
    ] = None
    stratify: Annotated[bool, Option("--stratify", help="Keep the shares of the classes in both parts.")] = (
        False
    )
    seed: Seed = 0


def grouped(command: Callable[..., Any]) -> Callable[..., Any]:
    """Return the command with each dataclass parameter spread into its fields, which is what typer can read."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def spread(**given: Any) -> Any:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in group.__dataclass_fields__})
        return command(**given)

    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
