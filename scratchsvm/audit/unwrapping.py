"""Find the SVM inside searches and pipelines, and the rows that it was given."""

from typing import Any

from scratchsvm.errors import InputError

#: Their fit_transform gives other values than their transform, by design.
UNREPEATABLE = ("TargetEncoder", "LocallyLinearEmbedding")


def unwrapped(model: Any, X: Any) -> tuple[Any, Any, list[str]]:
    """Open searches and pipelines, and put X through the steps before the SVM."""
    notes = []
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "refit"):
            raise InputError(f"This {type(model).__name__} holds no best model. Fit it, with refit=True.")
        elif hasattr(model, "steps"):
            for name, step in model.steps[:-1]:
                if step not in (None, "passthrough"):
                    X = _transformed(name, step, X)
                    notes.append(f'X is as the step "{name}" leaves it.')
            model = model.steps[-1][1]
        else:
            return model, X, notes


def _transformed(name: str, step: Any, X: Any) -> Any:
    # A sampler gave the SVM other rows, and has no transform.
    inner = [step, *(step.get_params().values() if hasattr(step, "get_params") else ())]
    if not hasattr(step, "transform") or any(type(part).__name__ in UNREPEATABLE for part in inner):
        raise InputError(
            f'The step "{name}" ({type(step).__name__}) cannot repeat what it did in training. '
            "Check the last step on the rows that it was given."
        )
    try:
        return step.transform(X)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f'The step "{name}" cannot transform X: {error}') from None
