"""Turns a contest into rows of medians."""

from dataclasses import dataclass
from statistics import median

from .contests import Contest
from .running import Reading, Readings

# A rival that is this many times behind another on every row of the first round cannot be the best, and sits out.
HOPELESS = 4


@dataclass(frozen=True)
class Row:
    title: str
    work: str
    ours: Reading
    rival: str
    theirs: Reading
    # Ours over the rival's, in each round.
    leads: list[float]
    aim: float | None

    @property
    def lead(self) -> float:
        return median(self.leads)

    @property
    def is_short(self) -> bool:
        return self.aim is not None and self.lead < self.aim


def median_of(rounds: list[Readings], work: str) -> Reading:
    return Reading(median(readings[work].value for readings in rounds), rounds[0][work].unit)


def play(contest: Contest, rounds: int) -> list[Row]:
    """Each row is against the rival with the best median on it."""
    ours: list[Readings] = []
    theirs: dict[str, list[Readings]] = {name: [] for name in contest.rivals}
    for number in range(rounds):
        # Rondo goes first and last in turn, so that a drift of the machine favours nobody.
        turns = [(ours, contest.ours), *((results, contest.rivals[name]) for name, results in theirs.items())]
        for results, trial in turns if number % 2 == 0 else reversed(turns):
            results.append(trial())
        firsts = {name: results[0] for name, results in theirs.items()}
        for name, first in firsts.items():
            if all(any(o[work].lead_over(first[work]) > HOPELESS for o in firsts.values()) for work in contest.aims):
                del theirs[name]

    rows = []
    for work, aim in contest.aims.items():
        our_median = median_of(ours, work)
        best = min(theirs, key=lambda name: our_median.lead_over(median_of(theirs[name], work)))
        leads = [mine[work].lead_over(other[work]) for mine, other in zip(ours, theirs[best])]
        rows.append(Row(contest.title, work, our_median, best, median_of(theirs[best], work), leads, aim))
    return rows
