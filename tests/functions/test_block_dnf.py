import pytest

from shiftlearn.core.bits import cube
from shiftlearn.core.errors import InputError
from shiftlearn.functions.block_dnf import block_dnf


@pytest.mark.parametrize("seed", range(3))
def test_each_term_keeps_to_its_block_and_padding_changes_nothing(seed):
    plain, padded = block_dnf(m=3, seed=seed), block_dnf(m=3, d=100, seed=seed)
    assert (plain.d, padded.d, padded.terms) == (27, 100, plain.terms)
    for block, term in enumerate(plain.terms):
        assert len(term) >= 5
        assert {i // 9 for i, _ in term} == {block}


def test_an_empty_term_is_true():
    assert block_dnf(m=2, width=3, longest=0)(cube(6)).all()


@pytest.mark.parametrize("keys", [{"m": 0}, {"m": 50}, {"m": 3, "d": 26}, {"m": 2, "shortest": 5}])
def test_bad_sizes(keys):
    with pytest.raises(InputError):
        block_dnf(**keys)
