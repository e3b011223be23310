"""Learn Boolean functions that are hard to learn from random data, by choosing the data.

The names below are the public interface. Each is imported on first use, so that the command line
starts quickly.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "api.classifier": ("RuleClassifier",),
    "api.designing": ("design",),
    "api.fitting": ("fit",),
    "api.complexity": ("sign_rank", "threshold_degree", "verify_certificate"),
    "api.statistical": ("StatisticalOracle", "boost", "separation", "statistical_oracle"),
    "api.exporting": ("export",),
    "api.guarantees": ("excess_error", "samples_needed"),
    "api.inspecting": ("inspect",),
    "api.labelling": ("label", "label_with_command"),
    "api.searching": ("search",),
    "api.learning": ("learn",),
    "api.objects": ("distribution", "save", "target", "torch_dataset"),
    "api.studies": ("load_results", "reproduce", "sweep", "write_report"),
    "api.training": ("train",),
    "distributions.mixture": ("Mixture",),
    "distributions.primitives": ("Finite", "Product", "Slices"),
    "functions.parity": ("Parity",),
    "learners.adapters": ("FromQueries", "FromSamples"),
    "learners.base": ("Learned",),
    "learners.frameworks": (
        "AdaptiveLearner",
        "BatchLearner",
        "FixedShiftLearner",
        "PacLearner",
        "RandomShiftLearner",
        "TargetShiftLearner",
    ),
    "errors": ("InputError", "ShiftlearnError", "ShiftlearnWarning"),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'shiftlearn' has no attribute '{name}'")
    return getattr(importlib.import_module(f"shiftlearn.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
