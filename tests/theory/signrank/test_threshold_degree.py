import pytest

from shiftlearn.core.errors import InputError
from shiftlearn.theory.signrank.bounds import threshold_degree, verify_certificate


@pytest.mark.parametrize(
    ("m", "width", "degree"),
    [(1, 5, 1), (2, 4, 2), (3, 3, 2), (4, 2, 2), (3, 4, 3), (4, 6, 3), (4, 8, 4), (5, 12, 5)],
)
def test_and_of_ors(m, width, degree):
    assert threshold_degree(f"and-or:m={m},width={width}").degree == degree


@pytest.mark.parametrize(
    ("function", "degree"),
    [
        (lambda x: x[:, 0] * 0, 0),
        (lambda x: x[:, :7].sum(axis=1) > 3, 1),
        (lambda x: x[:, 2:8].sum(axis=1) % 2, 6),
        (lambda x: x[:, :8].sum(axis=1) // 3 % 2, 2),
        (lambda x: x[:, :9].reshape(-1, 3, 3).any(axis=2).all(axis=1), 2),
    ],
)
def test_truth_tables(function, degree):
    result = threshold_degree(function, d=12)
    assert verify_certificate(result.certificate, function, d=12) == (degree, degree)


def test_a_dual_witness_with_large_numbers_is_made_exact():
    measure = threshold_degree("junta:d=20,k=8").certificate["measure"]
    assert sum(mass for _, mass in measure) == 0
    assert min(abs(mass) for _, mass in measure) > 1000


def test_too_many_inputs():
    with pytest.raises(InputError, match="limit of 10"):
        threshold_degree("parity:d=30,k=11")
    with pytest.raises(InputError, match="reads 21 inputs"):
        threshold_degree(lambda x: x[:, 0], d=21)
