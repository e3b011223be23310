"""LightGBM, q-SFT and ProxySPEX as black-box learners. They need the `bench` extra.

Each takes a noisy labeller, d, a budget and a seed, and returns a predictor.
"""

import numpy as np

NOISE = 0.05
MOST_REFINED_TERMS = 1000


def sign_of(expansion):
    """The predictor of a Fourier expansion whose keys are 0/1 rows."""
    if not expansion:
        return lambda x: np.zeros(len(x), dtype=bool)
    sets = np.array(list(expansion), dtype=np.float32)
    weights = np.real(list(expansion.values())).astype(np.float32)
    return lambda x: (1 - 2 * ((x @ sets.T).astype(np.int16) & 1)) @ weights < 0


def lightgbm(label, d, budget, seed):
    """Uniform rows; 63 leaves, rate 0.1, up to 400 rounds, stopped early on a tenth of the rows."""
    import lightgbm as lgb

    x = np.random.default_rng(seed).integers(2, size=(budget, d), dtype=np.uint8)
    options = {"objective": "binary", "num_leaves": 63}
    model = _boost(lgb, options, x, label(x), 400, seed)
    return lambda rows: model.predict(rows, num_threads=1) > 0.5


def _boost(lgb, options, x, y, rounds, seed):
    cut = len(x) // 10
    return lgb.train(
        {**options, "verbose": -1, "num_threads": 1, "seed": seed, "force_row_wise": True},
        lgb.Dataset(x[cut:], y[cut:]),
        rounds,
        valid_sets=[lgb.Dataset(x[:cut], y[:cut])],
        callbacks=[lgb.early_stopping(20, verbose=False)],
    )


def qsft(label, d, budget, seed):
    """Any degree, the soft decoder, told the true noise, with the most bins that fit the budget."""
    from sparse_transform.qsft.qsft import transform
    from sparse_transform.qsft.signals.input_signal_subsampled import SubsampledSignal

    room = budget // (d + 1)
    groups = min(3, max(1, room // 2))
    b = max(1, int(np.log2(max(1, room // groups))))
    groups = max(1, room >> b)
    np.random.seed(seed)  # noqa: NPY002 (the package draws from the global generator)
    shared = {"b": b, "num_subsample": groups, "num_repeat": 1}
    query = {
        "query_method": "complex",
        "subsampling_method": "qsft",
        "delays_method_source": "identity",
        "delays_method_channel": "nso",
        "num_to_get": groups,
    }
    signal = SubsampledSignal(
        func=lambda x: 1.0 - 2 * label(x.astype(np.uint8)), n=d, q=2, query_args=shared | query
    )
    noise_sd = 2 * np.sqrt(NOISE * (1 - NOISE))
    return sign_of(transform(signal, "identity", "nso-soft", noise_sd=noise_sd, **shared))


def proxyspex(label, d, budget, seed):
    """ProxySPEX with two shortcuts, since the stock method takes minutes a run.

    One depth-5 proxy, stopped early, stands in for a grid of 40 cross-validated fits. The terms
    that hold 95% of its energy, at most 1,000, are refitted by ridge regression at one strength.
    """
    import lightgbm as lgb
    from shapiq import ProxySPEX

    method = ProxySPEX(n=d, max_order=1, random_state=seed)
    half = np.random.default_rng(seed).integers(2, size=(budget // 2, d), dtype=np.uint8)
    x = np.stack([half, 1 - half], axis=1).reshape(-1, d)  # its sampler pairs complements
    y = 1.0 - 2 * label(x)
    proxy = _boost(lgb, {"objective": "regression", "max_depth": 5}, x, y, 500, seed)
    terms = method._lgboost_to_fourier(proxy.dump_model())
    ranked = sorted(filter(None, terms), key=lambda key: -abs(terms[key]))
    energy = np.cumsum([terms[key] ** 2 for key in ranked])
    kept = [(), *ranked[: min(MOST_REFINED_TERMS, 1 + np.searchsorted(energy, 0.95 * energy[-1]))]]
    columns = np.ascontiguousarray(1 - 2 * x.T.astype(np.int8))
    basis = np.array([columns[list(key)].prod(axis=0, dtype=np.int8) for key in kept], np.float32)
    weights = np.linalg.solve(basis @ basis.T + np.eye(len(kept)), basis @ y.astype(np.float32))
    return _predictor(dict(zip(kept, weights, strict=True)), d)


def proxyspex_stock(label, d, budget, seed):
    """shapiq's ProxySPEX as shipped, read off before it converts its expansion to an index."""
    from shapiq import ProxySPEX

    class Fitted(Exception):
        pass

    class Stopped(ProxySPEX):
        def _refine(self, *args):
            raise Fitted(super()._refine(*args))

    method = Stopped(n=d, max_order=1, random_state=seed)
    try:
        method.approximate(budget, lambda x: 1.0 - 2 * label(x.astype(np.uint8)))
    except Fitted as fitted:
        return _predictor(fitted.args[0], d)


def _predictor(terms, d):
    return sign_of({tuple(np.isin(np.arange(d), key)): value for key, value in terms.items()})


PEERS = {
    "LightGBM": lightgbm,
    "q-SFT": qsft,
    "ProxySPEX": proxyspex,
    "ProxySPEX-stock": proxyspex_stock,
}
