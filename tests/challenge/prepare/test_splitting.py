"""Dividing speakers among splits."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_challenge.prepare.splitting import Recorded, divide

SHARES = {"Dev": 2, "test1": 1, "test2": 1}


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(0.1, 600), st.sampled_from("xyz")), min_size=3, max_size=12), st.integers(0, 9))
def test_every_split_gets_a_speaker_whatever_the_order_of_the_rows(speakers, seed):
    recorded = [Recorded(f"s{n}", seconds, (group,)) for n, (seconds, group) in enumerate(speakers)]
    split_of = divide(recorded, SHARES, seed)
    assert set(split_of.values()) == set(SHARES)
    assert divide(recorded[::-1], SHARES, seed) == split_of


def test_hours_are_balanced_in_all_and_in_each_group():
    chance = random.Random(1)
    groups = chance.choices(["PD", "ALS", "CP", "Stroke"], [5, 3, 2, 1], k=150)
    recorded = [Recorded(f"s{n}", 3600 * chance.lognormvariate(0, 0.6), (group,)) for n, group in enumerate(groups)]
    split_of = divide(recorded, SHARES, seed=0)
    assert divide(recorded, SHARES, seed=1) != split_of
    for group, tolerance in (None, 0.01), *((name, 0.05) for name in set(groups)):
        members = [each for each in recorded if group in (None, *each.groups)]
        for split, share in SHARES.items():
            own = sum(each.seconds for each in members if split_of[each.speaker] == split)
            assert own / sum(each.seconds for each in members) == pytest.approx(share / 4, abs=tolerance)
