"""Write the API reference from the docstrings:  python docs/api.py"""

import dataclasses
import inspect
from functools import cached_property
from importlib import import_module
from pathlib import Path

#: Module: its public names, or None for those in its `__all__`.
MODULES = {
    "scratchsvm": None,
    "scratchsvm.fit": ["Fit"],
    "scratchsvm.model": ["Model"],
    "scratchsvm.rounding": ["Interval"],
    "scratchsvm.testing": None,
    "scratchsvm.testing.strategies": [
        "points",
        "labels",
        "convex_kernels",
        "problems",
        "hard_margin_problems",
    ],
    "scratchsvm.teaching.plots": [
        "plot_model",
        "plot_margins",
        "plot_confusion",
        "plot_convergence",
        "plot_lift",
    ],
    "scratchsvm.tuning": ["tune", "Tuning"],
    "scratchsvm.formats.load": ["load_data"],
    "scratchsvm.formats.problem_file": ["read_problem_file", "write_problem_file"],
    "scratchsvm.formats.saved_model": ["save_model", "load_model"],
    "scratchsvm.formats.libsvm_export": ["export_libsvm"],
    "scratchsvm.formats.proof": ["proof_document"],
}


def signature(item):
    if inspect.isabstract(item) or (inspect.isclass(item) and issubclass(item, Exception)):
        return ""
    parameters = inspect.signature(item).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def members(kind):
    """List a class's own public methods and properties that have a docstring."""
    for name, member in vars(kind).items():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_property or inspect.isfunction(member)) and member.__doc__:
            summary = " ".join(member.__doc__.split("\n\n")[0].split())
            yield f"- `{name}{'' if is_property else signature(member)}`: {summary}"


def entry(name, item):
    parts = [f"### `{name}`", f"```text\n{name}{signature(item)}\n```"]
    if item.__doc__ and not (dataclasses.is_dataclass(item) and item.__doc__.startswith(f"{name}(")):
        parts.append(inspect.cleandoc(item.__doc__))
    if inspect.isclass(item) and (listed := "\n".join(members(item))):
        parts.append(listed)
    return "\n\n".join(parts).replace("<", "\\<")


def reference():
    parts = ["# API reference", "Written from the docstrings by `python docs/api.py`."]
    for path, names in MODULES.items():
        module = import_module(path)
        parts.append(f"## `{path}`")
        parts += [
            entry(name, getattr(module, name)) for name in sorted(names or module.__all__, key=str.lower)
        ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference())
