"""Grids of runs: study files, local and Dask execution, and the papers' figures."""
