"""Kernels by name: the built-in ones and users' own."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.kernels import RBF, Custom, Kernel, Laplacian, Linear, Polynomial, Precomputed, Sigmoid

_BUILT_IN: dict[str, Any] = {
    kind.name: kind for kind in (Linear, Polynomial, RBF, Sigmoid, Laplacian, Precomputed)
}
_REGISTERED: dict[str, Custom] = {}
_SHARED_PARAMETERS = ("gamma", "degree", "coef0")


def register_kernel(name: str, function: Callable[..., Any], *, psd: bool = False) -> None:
    """Make `function(X, Z) -> matrix` available to every solver as `kernel=name`.

    It receives `gamma`, `degree` and `coef0` if it names them. Its Gram matrix is always tested; `psd=True`
    adds your word that it is a kernel everywhere, which bounds at new points need.
    """
    if name.lower() in _BUILT_IN:
        raise InputError(f'"{name}" is a built-in kernel; choose another name.')
    if not callable(function):
        raise InputError(f"A kernel must be a function of two sets of rows; got {function!r}.")
    _REGISTERED[name.lower()] = Custom(function, name, psd)


def kernel_names() -> list[str]:
    return [*_BUILT_IN, *_REGISTERED]


def parameter_names(name: str) -> list[str]:
    """Return the parameters that the kernel of this name takes."""
    key = name.lower()
    if key in _REGISTERED:
        named = inspect.signature(_REGISTERED[key].function).parameters
        return [parameter for parameter in _SHARED_PARAMETERS if parameter in named]
    if key not in _BUILT_IN:
        raise InputError(f'There is no kernel "{name}". Choose from {", ".join(kernel_names())}.')
    return [parameter.name for parameter in fields(_BUILT_IN[key])]


def make_kernel(name: str, **parameters: Any) -> Kernel:
    """Build the kernel of this name from those parameters that it takes."""
    taken = {key: parameters[key] for key in parameter_names(name) if key in parameters}
    if own := _REGISTERED.get(name.lower()):
        return Custom(own.function, own.label, own.declared_psd, taken)
    kernel: Kernel = _BUILT_IN[name.lower()](**taken)
    return kernel
