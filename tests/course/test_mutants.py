"""A sample of the mutants of each kind, whose advice is followed. `mutants.py` tries them all."""

import collections
import random

import numpy as np
import pytest

from tests.course import test_reductions as reductions
from tests.course.mutants import ACCIDENTS, MISLED, attempt, judge, mutants

TESTS = {
    "reduce_2_strided": lambda *given: reductions.test_tree(*given, "2_strided", 1, 64),
    "reduce_3_sequential": lambda *given: reductions.test_tree(*given, "3_sequential", 1, 64),
    "dot_product": reductions.test_dot_product,
}
BY_KIND = collections.defaultdict(list)
for each in (mutant for lesson in TESTS for mutant in mutants(lesson)):
    BY_KIND[each.kind].append(each)


@pytest.mark.parametrize("kind", BY_KIND)
def test_advice_mends_a_mutant_or_there_is_none(kind):
    for mutant in random.Random(0).sample(BY_KIND[kind], min(2, len(BY_KIND[kind]))):

        def run(source, test=TESTS[mutant.lesson]):
            return attempt(lambda module: test(lambda _: module, np.random.default_rng(0)), source)

        outcome, report = run(mutant.source)
        verdict = judge(mutant, report, run) if report else outcome
        assert verdict != MISLED, report
        assert kind in ACCIDENTS or verdict == "the advice mends it", (mutant, report)
