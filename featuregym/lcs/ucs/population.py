"""The rules of a running UCS, and how they join and leave: subsumption, numerosity and deletion."""

from typing import Any, NamedTuple

import numpy as np

from featuregym.kernels.bits import ZERO, bit
from featuregym.kernels.compiling import inlined
from featuregym.kernels.draws import roulette, scramble, uniform
from featuregym.kernels.lanes import WIDTH, load, splat, store, total, where_less
from featuregym.lcs.ucs.index import Conditions, Index, clean, empty_index, enter

# As in eLCS.
DELETION_EXPERIENCE = 20
DELETION_FITNESS = 0.1
SUBSUMPTION_EXPERIENCE = 20
SUBSUMPTION_ACCURACY = 0.99

_TALLY = np.dtype([("size", "i8"), ("n_free", "i8"), ("deletions_left", "i8"), ("total_vote", "f8")])


class Population(NamedTuple):
    """One slot for each distinct rule. Statistics are float32, to be updated 64 rules at a time."""

    conditions: Conditions
    lookup: Index
    labels: np.ndarray
    advocates: np.ndarray  # (classes, words): the bitset of each class's rules
    keys: np.ndarray  # a hash of the conditions
    signatures: np.ndarray  # a bit for each cluster of features in use, modulo 64
    numerosity: np.ndarray
    experience: np.ndarray  # rows matched
    correct: np.ndarray  # rows matched that were of its class
    niche_size: np.ndarray  # the running mean size of its correct sets
    last_bred: np.ndarray  # the iteration of the last GA in one of its correct sets
    votes: np.ndarray  # for deletion
    word_votes: np.ndarray  # their sums, by word
    free: np.ndarray  # a stack of clean slots
    tally: np.ndarray  # one `_TALLY`; `size` sums the numerosities


def empty_population(size: int, max_conditions: int, counts: np.ndarray, n_classes: int) -> Population:
    """Return room for `size` rules, with spare slots so that the index is seldom cleaned."""
    index = empty_index(counts, size + 16 + size // 50)
    n_words = len(index.alive)
    n = n_words * WIDTH
    conditions = Conditions(
        np.zeros((n, max_conditions), np.int32), np.zeros((n, max_conditions), np.uint64), np.zeros(n, np.int32)
    )
    keys, signatures = np.zeros((2, n), np.uint64)
    numerosity, experience, correct, niche_size, last_bred, votes = (np.zeros(n, np.float32) for _ in range(6))
    return Population(
        conditions=conditions,
        lookup=index,
        labels=np.zeros(n, np.int32),
        advocates=np.zeros((n_classes, n_words), np.uint64),
        keys=keys,
        signatures=signatures,
        numerosity=numerosity,
        experience=experience,
        correct=correct,
        niche_size=niche_size,
        last_bred=last_bred,
        votes=votes,
        word_votes=np.zeros(n_words),
        free=np.zeros(n, np.int64),
        tally=np.zeros(1, _TALLY),
    )


@inlined
def accuracy(population: Population, rule: int) -> float:
    """Return the share of its matches that a rule got right."""
    return population.correct[rule] / population.experience[rule]


@inlined
def next_slot(population: Population) -> int:
    """Return the slot in which to draft a rule. It stays free until `insert`."""
    tally = population.tally[0]
    if tally.n_free == 0:
        clean(population.lookup)
        for slot in range(len(population.free) - 1, -1, -1):
            population.free[tally.n_free] = slot
            tally.n_free += population.numerosity[slot] == 0
    return population.free[tally.n_free - 1]


@inlined
def fingerprint(population: Population, rule: int, clusters: np.ndarray) -> None:
    """Set a draft's key and signature."""
    conditions, key, signature = population.conditions, ZERO, ZERO
    for i in range(conditions.lengths[rule]):
        feature = conditions.features[rule, i]
        key = scramble(key + np.uint64(feature)) ^ conditions.masks[rule, i]
        signature |= bit(clusters[feature])
    population.keys[rule], population.signatures[rule] = key, signature


@inlined
def subsumes(population: Population, elder: int, rule: int) -> bool:
    """Return whether `elder` is the same as `rule`, or is proven accurate and matches all that `rule` does."""
    if population.signatures[elder] & ~population.signatures[rule]:
        return False
    experience = population.experience[elder]
    proven = experience > SUBSUMPTION_EXPERIENCE and population.correct[elder] > SUBSUMPTION_ACCURACY * experience
    if not proven and population.keys[elder] != population.keys[rule]:
        return False
    features, masks, lengths = population.conditions
    j = 0
    for i in range(lengths[elder]):
        while j < lengths[rule] and features[rule, j] < features[elder, i]:
            j += 1
        if j == lengths[rule] or features[rule, j] != features[elder, i] or masks[rule, j] & ~masks[elder, i]:
            return False
    return True


@inlined
def insert(population: Population, rule: int, label: int, niche_size: float, now: int) -> None:
    """Admit the draft in `next_slot`, credited with the row that it was made for."""
    population.tally[0].n_free -= 1
    population.tally[0].size += 1
    enter(population.lookup, population.conditions, rule, rule)
    population.advocates[label, rule >> 6] |= bit(rule)
    population.labels[rule] = label
    population.numerosity[rule] = population.experience[rule] = population.correct[rule] = 1
    population.niche_size[rule], population.last_bred[rule] = niche_size, now


@inlined
def delete(population: Population, nu: int, stream: np.ndarray) -> None:
    """Remove one copy of a rule by roulette, favouring crowded niches and proven weaklings."""
    tally, votes, word_votes = population.tally[0], population.votes, population.word_votes
    while True:
        # Votes change slowly, so one count serves until a fiftieth of the population has gone.
        if tally.deletions_left <= 0:
            _count_votes(population, nu)
            tally.deletions_left = 1 + tally.size // 50
        tally.deletions_left -= 1
        rule = roulette(votes, word_votes, uniform(stream) * tally.total_vote)
        if votes[rule] > 0:
            break
    word, share = rule >> 6, votes[rule] / population.numerosity[rule]
    votes[rule] -= share
    word_votes[word] -= share
    tally.total_vote -= share
    tally.size -= 1
    population.numerosity[rule] -= 1
    if population.numerosity[rule] == 0:
        votes[rule] = 0
        population.lookup.alive[word] &= ~bit(rule)
        population.advocates[population.labels[rule], word] &= ~bit(rule)


@inlined
def _fitness(population: Population, word: int, nu: int) -> Any:
    """Return accuracy to the power `nu`, for 64 slots. One imagined miss keeps an empty slot from dividing by zero."""
    base, fitness = load(population.correct, word) / (load(population.experience, word) + splat(1)), splat(1)
    base = where_less(base, splat(0.1), splat(0.1), base)  # Arithmetic on subnormal numbers is slow.
    while nu:
        if nu & 1:
            fitness = fitness * base
        base, nu = base * base, nu >> 1
    return fitness


@inlined
def _count_votes(population: Population, nu: int) -> None:
    tally, fitness_sum = population.tally[0], splat(0)
    for word in range(len(population.word_votes)):
        fitness = _fitness(population, word, nu)
        store(population.votes, word, fitness)
        fitness_sum = fitness_sum + fitness * load(population.numerosity, word)
    mean = splat(total(fitness_sum) / tally.size)
    tally.total_vote = 0
    for word in range(len(population.word_votes)):
        fitness = load(population.votes, word)
        # The cap keeps the roulette's sums within float32's precision.
        weakness = where_less(fitness, mean * splat(DELETION_FITNESS), mean / (fitness + mean * splat(1e-3)), splat(1))
        weakness = where_less(splat(DELETION_EXPERIENCE), load(population.experience, word), weakness, splat(1))
        votes = load(population.niche_size, word) * load(population.numerosity, word) * weakness
        store(population.votes, word, votes)
        population.word_votes[word] = total(votes)
        tally.total_vote += population.word_votes[word]
