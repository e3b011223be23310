import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube, seeded, signs
from shiftlearn.functions.circuit import Circuit

SPECS = [
    "parity:d=9,k=4,seed=3,negate=1",
    "junta:d=9,k=4",
    "fk:d=9,k=5,seed=1",
    "tree:d=9,depth=4",
    "dnf:d=9,terms=3,width=3",
    "parity-tree:d=9,depth=2,k=3",
    "parity-majority:d=9,terms=5,density=0.5",
    "dfa:d=9,states=4",
    "circuit:d=9,gates=20",
]
X = cube(9)


def test_a_parity_without_a_seed_is_the_xor_of_the_first_inputs():
    assert (sl.target("parity:d=9,k=4")(X) == X[:, :4].sum(axis=1) % 2).all()


def test_fk_is_the_papers_polynomial():
    s = signs(X)
    expected = s[:, :5].prod(axis=1) * (1 + s[:, 5] + s[:, 6] - s[:, 5] * s[:, 6]) / 2
    assert (signs(sl.target("fk:d=9,k=7")(X)) == expected).all()


def test_a_dnf_is_true_where_a_term_is():
    dnf = sl.target("dnf:d=9,terms=3,width=3,seed=2")
    expected = [any(all(row[i] == v for i, v in term) for term in dnf.terms) for row in X]
    assert [len(term) for term in dnf.terms] == [3, 3, 3]
    assert dnf(X).tolist() == expected


@pytest.mark.parametrize("spec", ["tree:d=9,depth=5,seed=4", "parity-tree:d=9,depth=3,k=2"])
def test_a_tree_follows_one_path_that_tests_no_input_twice(spec):
    tree = sl.target(spec)
    for row, label in zip(X, tree(X), strict=True):
        node, tested = len(tree.leaves) + len(tree.splits) - 1, []
        while node >= len(tree.leaves):
            i, *children = tree.splits[node - len(tree.leaves)]
            tested.append(i)
            node = children[row[i]]
        leaf = tree.leaves[node]
        assert label == (row[leaf.inputs].sum() + leaf.negate) % 2
        assert len({*tested, *leaf.inputs}) == 5


def test_parity_majority_is_a_majority():
    function = sl.target("parity-majority:d=9,terms=5,k=3")
    votes = sum(X[:, inputs].sum(axis=1) % 2 for inputs in function.sets)
    assert (function(X) == (votes >= 3)).all()


def test_an_automaton_reads_the_inputs_in_order():
    dfa = sl.target("dfa:d=9,states=4")
    state = np.zeros(len(X), dtype=int)
    for column in X.T:
        state = dfa.transitions[state, column]
    assert (dfa(X) == dfa.accepting[state]).all()


def test_a_relu_net_has_whole_weights_and_is_true_where_negative():
    net = sl.target("relu-net:d=9,width=4,bits=4")
    assert all((w == np.rint(w)).all() and w.min() >= -8 and w.max() <= 7 for w in net.weights)
    hidden = np.maximum(signs(X) @ net.weights[0].T + net.biases[0], 0)
    assert (net(X) == (hidden @ net.weights[1][0] + net.biases[1] < 0)).all()


@pytest.mark.parametrize(
    "spec", ["dfa:d=9,states=4", "circuit:d=9,gates=20", "relu-net:d=9,width=4"]
)
@pytest.mark.parametrize("seed", range(4))
def test_dull_draws_are_redrawn(spec, seed):
    labels = sl.target(f"{spec},seed={seed}")(X)
    relevant = sum((labels != labels[np.arange(512) ^ (1 << i)]).any() for i in range(9))
    assert 0.14 < labels.mean() < 0.86
    assert relevant >= 5


@pytest.mark.parametrize("spec", SPECS)
def test_the_netlist_computes_the_function(spec):
    function = sl.target(spec)
    assert (Circuit.of(function.to_netlist())(X) == function(X)).all()


@pytest.mark.parametrize("spec", SPECS)
def test_inputs_that_are_not_read_do_not_matter(spec):
    function, x = sl.target(spec), np.zeros_like(X)
    x[:, function.reads()] = X[:, function.reads()]
    assert (function(x) == function(X)).all()


@pytest.mark.parametrize("rows", [0, 1, 63, 64, 65, 1025, 3000])
def test_any_number_of_rows_evaluates(rows):
    x = seeded(rows).integers(2, size=(rows, 70), dtype=np.uint8)
    assert (sl.target("parity:d=70,k=70")(x) == x.sum(axis=1) % 2).all()


def test_the_seed_chooses_the_member():
    first, again, other = (sl.target(f"junta:d=9,k=4,seed={seed}")(X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    "rows", [[[0, 1]], [0, 1, 1], [[0, 1, 2]], [[0, 1, -1]], [["a", "b", "c"]]]
)
def test_inputs_must_be_rows_of_bits(rows):
    with pytest.raises(sl.InputError, match="inputs must"):
        sl.target("parity:d=3,k=2")(rows)
