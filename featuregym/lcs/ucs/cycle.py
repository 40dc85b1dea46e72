"""UCS's learning cycle (Bernadó-Mansilla and Garrell-Guiu, 2003): match, update, cover, discover, delete."""

from typing import NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, ZERO, lowest_bit
from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.draws import scramble, uniform
from featuregym.kernels.lanes import load, splat, store, total, where_set
from featuregym.lcs.ucs.index import match
from featuregym.lcs.ucs.population import Population, accuracy, delete, fingerprint, insert, next_slot, subsumes
from featuregym.lcs.ucs.variation import Space, cover, cross, mutate

BETA = 0.2  # The learning rate of the niche size.


class Rates(NamedTuple):
    """The numbers that steer the cycle; `UCSClassifier` explains them."""

    population_size: int
    nu: int
    p_spec: float
    theta_ga: float
    tournament_share: float
    crossover_rate: float
    mutation_rate: float
    n_coverings: int  # The first rows each get a new rule, however many match them.


class Niche(NamedTuple):
    """Room for the current row's sets."""

    match_set: np.ndarray  # a bitset
    correct_set: np.ndarray  # a bitset
    members: np.ndarray  # the correct set as a list, while the GA runs


@kernel(allocates=False)
def learn(
    population: Population, space: Space, niche: Niche, rates: Rates, rows: np.ndarray, labels: np.ndarray, start: int
) -> None:
    """Run one iteration on each of `rows`, whose classes are `labels`. `start` numbers the first."""
    for i in range(len(rows)):
        row, label, now = rows[i], labels[i], start + i
        match(population.lookup, space.rows, row, niche.match_set)
        size, last_bred = update(population, niche, label)
        if size == 0 or now < rates.n_coverings:
            rule = next_slot(population)
            cover(space, population.conditions, rule, row, label, rates.p_spec)
            if population.conditions.lengths[rule]:
                fingerprint(population, rule, space.clusters)
                if not subsume(population, niche.members[: list_members(niche)], rule):
                    insert(population, rule, label, max(size, 1.0), now)
        elif now - last_bred > rates.theta_ga:
            discover(population, space, niche, rates, row, size, now)
        while population.tally[0].size > rates.population_size:
            delete(population, rates.nu, space.stream)


@inlined
def update(population: Population, niche: Niche, label: int) -> tuple[float, float]:
    """Form the correct set and credit the match set. Return the correct set's size and mean GA time."""
    copies, times = splat(0), splat(0)
    for word in range(len(niche.match_set)):
        matched = niche.match_set[word]
        right = niche.correct_set[word] = matched & population.advocates[label, word]
        store(population.experience, word, load(population.experience, word) + where_set(matched, splat(1)))
        store(population.correct, word, load(population.correct, word) + where_set(right, splat(1)))
        numerosity = where_set(right, load(population.numerosity, word))
        copies, times = copies + numerosity, times + numerosity * load(population.last_bred, word)
    size = total(copies)
    for word in range(len(niche.match_set)):
        estimate = load(population.niche_size, word)
        change = where_set(niche.correct_set[word], splat(BETA) * (splat(size) - estimate))
        store(population.niche_size, word, estimate + change)
    return size, total(times) / size


@inlined
def list_members(niche: Niche) -> int:
    """Write the correct set to `members`, and return its length."""
    n_members = 0
    for word in range(len(niche.correct_set)):
        bits = niche.correct_set[word]
        while bits:
            niche.members[n_members] = word * 64 + lowest_bit(bits)
            n_members, bits = n_members + 1, bits & (bits - ONE)
    return n_members


@inlined
def discover(population: Population, space: Space, niche: Niche, rates: Rates, row: int, size: float, now: int) -> None:
    """Breed two rules in the correct set."""
    members, stream = niche.members[: list_members(niche)], space.stream
    for rule in members:
        population.last_bred[rule] = now
    mother = tournament(population, members, rates.tournament_share, ZERO, stream)
    familiar = population.signatures[mother] if space.mates_apart else ZERO
    father = tournament(population, members, rates.tournament_share, familiar, stream)
    swapped = scramble(~stream[0]) if uniform(stream) < rates.crossover_rate else ZERO
    for _ in range(2):
        child = next_slot(population)
        cross(space, population.conditions, child, mother, father, swapped)
        mutate(space, population.conditions, child, row, population.labels[mother], rates.mutation_rate)
        if population.conditions.lengths[child]:
            fingerprint(population, child, space.clusters)
            if not subsume(population, members, child):
                insert(population, child, population.labels[mother], size, now)
        mother, father = father, mother


@inlined
def tournament(
    population: Population, members: np.ndarray, share: float, familiar: np.uint64, stream: np.ndarray
) -> int:
    """Return the fittest of a random `share` of the correct set; each copy of a rule has its own chance.

    A rule that draws only on the `familiar` clusters counts as half as accurate.
    """
    # Many rules are perfect. Starting anywhere breaks their ties by chance; favouring the old ones costs variety.
    start = int(uniform(stream) * len(members))
    winner, best = members[start], -1.0
    for place in range(start - len(members), start):
        rule = members[place]
        merit = accuracy(population, rule) * (1.0 if population.signatures[rule] & ~familiar else 0.5)
        if merit > best and uniform(stream) > (1 - share) ** int(population.numerosity[rule]):
            winner, best = rule, merit
    return winner


@inlined
def subsume(population: Population, members: np.ndarray, child: int) -> bool:
    """Count the child as a copy of a member of the correct set that subsumes it, if there is one."""
    for elder in members:
        if subsumes(population, elder, child):
            population.numerosity[elder] += 1
            population.tally[0].size += 1
            return True
    return False
