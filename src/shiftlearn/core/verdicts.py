"""What an audit can say of a rule."""

from typing import Literal

Verdict = Literal["consistent", "approximate", "too-few-positives", "none"]
