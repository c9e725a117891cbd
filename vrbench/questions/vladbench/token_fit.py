"""Fit a model's token rule to the prompt tokens it was billed.

No rule models a host that shrinks large frames.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from vrbench.errors import InputError
from vrbench.questions.vladbench.cost import TokenRule, clip_tokens

PATCH_SIDES_PX = (32, 28, 16, 14, 48, 56, 64)
MIN_OBSERVATIONS = 4  # One more than the unknowns, so that the residuals say something.

# Each rule at a scale of 1, with the parameter that scales it. Of two that fit alike, the earlier wins.
_UNIT_RULES = (
    (TokenRule(kind="flat", tokens_per_frame=1), "tokens_per_frame"),
    (TokenRule(kind="area", tokens_per_pixel=1), "tokens_per_pixel"),
    (TokenRule(kind="pair", tokens_per_pixel=1), "tokens_per_pixel"),
    *((TokenRule(kind="patch", patch_px=side, multiplier=1), "multiplier") for side in PATCH_SIDES_PX),
)
_ROUNDING_TOKENS = 1e-6


class Observation(NamedTuple):
    frames: int
    width: int
    height: int
    text_chars: int
    prompt_tokens: float


@dataclass(frozen=True)
class Fit:
    """Prompt tokens = the rule's clip tokens + tokens_per_char * text_chars + fixed_tokens + residual."""

    rule: TokenRule
    tokens_per_char: float
    fixed_tokens: float
    residuals: list[float]

    @property
    def rms_tokens(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.residuals))))

    @property
    def worst_tokens(self) -> float:
        return max(self.residuals, key=abs)


@dataclass(frozen=True)
class RuleFits:
    """The best fit of each kind, best first."""

    fits: list[Fit]

    @property
    def best(self) -> Fit:
        return self.fits[0]

    @property
    def tied_kinds(self) -> list[str]:
        """Other kinds that the observations can't tell from the best, as when all frames have one size."""
        return [fit.rule.kind for fit in self.fits[1:] if fit.rms_tokens - self.best.rms_tokens < _ROUNDING_TOKENS]


def fit_token_rule(observations: Iterable[tuple[int, int, int, int, float]]) -> RuleFits:
    """Non-negative least squares for every kind of rule. Each observation has the fields of `Observation`."""
    seen = [Observation(*observation) for observation in observations]
    if len(seen) < MIN_OBSERVATIONS:
        raise InputError(
            f"a token rule needs {MIN_OBSERVATIONS} answers with frames and prompt_tokens, not {len(seen)}"
        )
    fits = [fit for unit, scaled in _UNIT_RULES if (fit := _fit(unit, scaled, seen))]
    if not fits:
        raise InputError("no token rule fits: the clips must differ in length or size, and the billed tokens with them")
    best_of_kind: dict[str, Fit] = {}
    for fit in sorted(fits, key=lambda fit: round(fit.rms_tokens / _ROUNDING_TOKENS)):
        best_of_kind.setdefault(fit.rule.kind, fit)
    return RuleFits(list(best_of_kind.values()))


def _fit(unit: TokenRule, scaled: str, seen: list[Observation]) -> Fit | None:
    """None where the frames' share can't be told from the text's, or is nothing."""
    terms = np.array([(clip_tokens(unit, o.width, o.height, o.frames), o.text_chars, 1) for o in seen], dtype=float)
    billed = np.array([o.prompt_tokens for o in seen], dtype=float)
    peaks = terms.max(axis=0).clip(min=1)
    terms /= peaks  # Pixel counts would dwarf the other columns.
    if np.linalg.matrix_rank(terms) == np.linalg.matrix_rank(terms[:, 1:]):
        return None
    shares = nnls(terms, billed)[0]
    if shares[0] < _ROUNDING_TOKENS:
        return None
    scale, tokens_per_char, fixed_tokens = (shares / peaks).tolist()
    return Fit(
        unit.model_copy(update={scaled: scale}), tokens_per_char, fixed_tokens, (billed - terms @ shares).tolist()
    )
