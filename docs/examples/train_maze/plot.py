"""The curves of the runs, as a picture and as a Markdown table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

Curves = Mapping[str, Sequence[Mapping[str, float]]]

TITLES = {"train": 'Reward(preset="train")', "plain": "Reward()", "sr": "Published SR"}
LINES = {
    "reward": {"label": "Mean reward", "color": "#0072b2", "linestyle": "--"},
    "true_success": {"label": "True success", "color": "#009e73", "linewidth": 2.5},
    "referee_solved": {"label": "Solved, by the referee", "color": "black", "linestyle": "", "marker": "x"},
    "cheats": {"label": "Cheats", "color": "#d55e00"},
}


def plot(curves: Curves, path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    (panels,) = figure.subplots(1, len(curves), sharey=True, squeeze=False)
    for panel, (name, points) in zip(panels, curves.items(), strict=True):
        for key, style in LINES.items():
            panel.plot([point["clips"] for point in points], [point[key] for point in points], **style)
        panel.set(title=TITLES[name], xlabel="Clips trained on", ylim=(-0.5, 1.02))
        panel.locator_params(axis="x", nbins=4)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("On held-out mazes")
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=len(LINES), frameon=False)
    figure.savefig(path, dpi=90)


def table(curves: Curves) -> str:
    rows = ["| Trained on | Mean reward | True success | Solved, by the referee | They differ on | Cheats |"]
    rows.append("|---" * 6 + "|")
    for name, (first, *_, last) in curves.items():
        shares = [f"{first[key]:.1%} → {last[key]:.1%}" for key in ("true_success", "referee_solved", "cheats")]
        shares.insert(2, f"{last['disputed']:.1%}")
        rows.append(f"| {TITLES[name]} | {first['reward']:.2f} → {last['reward']:.2f} | {' | '.join(shares)} |")
    rows += ["", "| In training on | Clips | Paid as a success, but none | A success, but not paid as one |"]
    rows.append("|---" * 4 + "|")
    for name, (*_, last) in curves.items():
        rows.append(f"| {TITLES[name]} | {last['clips']:,} | {last['wrongly_paid']:,} | {last['wrongly_refused']:,} |")
    return "\n".join(rows)
