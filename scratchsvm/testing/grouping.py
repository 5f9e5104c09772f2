"""Sort failures by cause. A diagnosis takes many times longer than a verdict, so only a sample gets one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from scratchsvm.testing.case import Case, weighted
from scratchsvm.testing.outcome import Examiner, Outcome
from scratchsvm.testing.shrink import complexity

#: The cause of a wrong answer for which no diagnosis was confirmed.
UNEXPLAINED = "unexplained"
#: Diagnoses that say what is wrong and not why. They name a group only if nothing deeper was confirmed.
SYMPTOMS = ("box", "equality", "weight_vector", "decision_values", "probe_values")
#: Diagnoses that many other faults bring with them, and that give way to those where both explain as much.
BROAD = ("intercept", "normalisation", "stalled", "early_stop")
#: So many failures are diagnosed, and more if it takes more to have one of every likeness.
SAMPLE = 10
#: On fewer rows, different faults often give the same answer; on more, a diagnosis is slow.
TELLING_ROWS = range(8, 61)


@dataclass(frozen=True, eq=False)
class Finding:
    """Failures with one cause, and the simplest input found that shows it."""

    #: A diagnosis of `check`; a mishap such as "hang"; "state", "unrepeatable" or "unexplained".
    cause: str
    #: Those in which the cause was confirmed come first, and are so many. The others fail in the same way.
    failures: tuple[Outcome, ...]
    confirmed: int
    example: Outcome
    #: The cases that have to be fitted first, where the example passes on its own.
    after: tuple[Case, ...] = ()
    remarks: tuple[str, ...] = ()


def causes(failure: Outcome) -> list[str]:
    codes = [diagnosis.code for diagnosis in failure.diagnoses]
    return _deep(failure) or codes or [UNEXPLAINED if failure.judged else failure.verdict]


def _deep(failure: Outcome) -> list[str]:
    return [diagnosis.code for diagnosis in failure.diagnoses if diagnosis.code not in SYMPTOMS]


def _likeness(failure: Outcome) -> tuple[object, ...]:
    problem = failure.case.problem
    return failure.verdict, problem.formulation.name, problem.kernel.name, weighted(problem)


def _difficulty(failure: Outcome) -> tuple[float, ...]:
    return failure.case.problem.formulation.name != "c-svc", *complexity(failure.case)


def group(examiner: Examiner, failures: Sequence[Outcome], deadline: float) -> list[Finding]:
    """Return the findings, commonest cause first, each with its simplest failure as the example."""
    left = list(failures)
    for number, failure in enumerate(_sample([failure for failure in failures if failure.judged])):
        if number and examiner.clock() > deadline:
            break
        left[left.index(failure)] = examiner.diagnosed(failure)

    explained: dict[str, list[Outcome]] = {}
    for cause, members in _cover([failure for failure in left if _deep(failure)]).items():
        # A cause seen once, among failures that a commoner cause explains, is most likely a coincidence.
        depth = 1 if cause in BROAD else None
        seen = {_likeness(member)[:depth] for others in explained.values() for member in others}
        if len(members) > 1 or _likeness(members[0])[:depth] not in seen:
            explained[cause] = members
    alike: dict[str, list[Outcome]] = {cause: [] for cause in explained}
    apart: list[Outcome] = []
    for failure in (failure for failure in left if not explained.keys() & set(_deep(failure))):
        nearest = _nearest(failure, explained)
        (alike[nearest] if nearest else apart).append(failure)
    findings = [
        Finding(cause, (*members, *alike.get(cause, ())), len(members), min(members, key=_difficulty))
        for groups in (explained, _cover(apart))
        for cause, members in groups.items()
    ]
    return sorted(findings, key=lambda finding: -len(finding.failures))


def _nearest(failure: Outcome, explained: dict[str, list[Outcome]]) -> str | None:
    """Return the cause of the failures most like this one, preferring a cause that was seen more than once."""
    if failure.case.extreme:  # Each extreme fails in a way of its own.
        return None
    # One that was searched in vain joins only its very like; for the others, the same verdict will do.
    depths = (None,) if failure.searched and not _deep(failure) else (None, 1)
    for least, depth in product((2, 1), depths):
        votes = Counter(
            cause
            for cause, members in explained.items()
            for member in members
            if len(members) >= least and _likeness(member)[:depth] == _likeness(failure)[:depth]
        )
        if votes:
            return votes.most_common(1)[0][0]
    return None


def _sample(failures: list[Outcome]) -> list[Outcome]:
    """Take one of each likeness, then a second of each, and so on, each time from another kind of case."""
    kinds: dict[object, dict[str, Outcome]] = {}
    for failure in sorted(failures, key=lambda o: o.case.problem.n_samples not in TELLING_ROWS):
        kinds.setdefault(_likeness(failure), {}).setdefault(failure.case.point or failure.case.name, failure)
    queues = sorted((list(kind.values()) for kind in kinds.values()), key=len, reverse=True)
    turns = [queue[turn] for turn in range(SAMPLE) for queue in queues if turn < len(queue)]
    return turns[: max(SAMPLE, len(queues))]


def _cover(failures: list[Outcome]) -> dict[str, list[Outcome]]:
    """Take the cause that explains most failures, then the one that explains most of the rest, and so on."""
    groups = {}
    while failures:
        counts = Counter(cause for failure in failures for cause in causes(failure))
        cause = max(counts, key=lambda cause: (counts[cause], cause not in BROAD))
        groups[cause] = [failure for failure in failures if cause in causes(failure)]
        failures = [failure for failure in failures if cause not in causes(failure)]
    return groups
