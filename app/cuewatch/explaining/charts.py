"""The global report's charts."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from cuewatch.explaining.analysis import Analysis
from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_services.discriminator.band import Fusion, risk_of
from cuewatch_services.discriminator.features import ROW, VALUE

_BLUE, _RED, _GREY = "#3f6fb5", "#c62f2f", "#9aa5b5"
_WIDTH = 11
_GRID = 25


def _figure(height: float) -> Figure:
    return Figure(figsize=(_WIDTH, height), layout="constrained")


def strongest_pairs(analysis: Analysis) -> list[tuple[int, int]]:
    return sorted(combinations(range(len(analysis.names)), 2), key=lambda pair: -abs(analysis.interactions[pair]))


def importance(analysis: Analysis) -> Figure:
    figure, places = _figure(3.6), np.arange(len(analysis.names))
    axes = figure.subplots()
    for number, (method, weights) in enumerate(analysis.importance.items()):
        axes.bar(
            places + 0.27 * (number - 1), 100 * weights, 0.27, label=method, color=(_GREY, "#e0a23a", _BLUE)[number]
        )
    axes.set_xticks(places, analysis.names, rotation=35, ha="right")
    axes.set_ylabel("% of all importance")
    axes.legend()
    return figure


def correlations(analysis: Analysis) -> Figure:
    figure, names = _figure(5.2), [*analysis.names, "risk"]
    matrices = {"Pearson": analysis.pearson, "Spearman": analysis.spearman}
    for axes, (title, matrix) in zip(figure.subplots(1, 2), matrices.items(), strict=True):
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        axes.set_title(title)
        for row, value in enumerate(matrix[:-1, -1]):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(
                len(names) - 1, row, f"{value:.2f}".replace("0.", "."), ha="center", va="center", size=7, c=colour
            )
    figure.colorbar(image, ax=figure.axes, shrink=0.7)
    return figure


def dependence(analysis: Analysis) -> Figure:
    count = min(len(analysis.names), 8)
    rows = -(-count // 4)
    figure = _figure(2.6 * rows)
    for index, name in enumerate(analysis.names[:count]):
        others = [other for other in range(len(analysis.names)) if other != index]
        partner = max(others, key=lambda other: abs(analysis.interactions[index, other]))
        axes, values = figure.add_subplot(rows, min(count, 4), index + 1), analysis.explained_values
        axes.scatter(
            values[:, index], analysis.shares[:, index], c=values[:, partner], s=9, cmap="coolwarm", vmin=0, vmax=1
        )
        axes.set(xlabel=name, ylabel="risk added" if index % 4 == 0 else "")
        axes.set_title(f"red: {analysis.names[partner]} is high", size=9)
    return figure


def surfaces(analysis: Analysis, fusion: Fusion) -> Figure:
    figure, pairs = _figure(3.6), strongest_pairs(analysis)[:3]
    for axes, pair in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        first, second = (analysis.names[index] for index in pair)
        across, up = (_sweep(analysis.features[:, ROW[name]]) for name in (first, second))
        grid = np.zeros((len(up), len(across), *analysis.features.shape[1:]))
        grid[:, :, ROW[first]], grid[:, :, ROW[second]] = across[None], up[:, None]
        risks = risk_of(grid.reshape(-1, *grid.shape[2:]), fusion).reshape(grid.shape[:2])
        surface = across[:, VALUE], up[:, VALUE], risks
        image = axes.contourf(*surface, levels=np.linspace(0, 10, 21), cmap="YlOrRd")
        if levels := [level for level in (MEDIUM_RISK, HIGH_RISK) if risks.min() < level < risks.max()]:
            lines = axes.contour(*surface, levels=levels, colors="black", linewidths=0.8)
            axes.clabel(lines, fmt={MEDIUM_RISK: "medium", HIGH_RISK: "high"})
        axes.set(xlabel=first, ylabel=second, box_aspect=1)
    figure.colorbar(image, ax=figure.axes, label="risk", ticks=range(0, 11, 2))
    return figure


def _sweep(seen: np.ndarray) -> np.ndarray:
    """One cue's rows of features from silent up to the highest value seen, interpolated between the scenes."""
    ranked = np.maximum.accumulate(np.vstack([np.zeros(3), seen[np.argsort(seen[:, VALUE])]]))
    values = np.linspace(0, ranked[-1, VALUE], _GRID)
    return np.column_stack([np.interp(values, ranked[:, VALUE], column) for column in ranked.T])


def synergy(analysis: Analysis) -> Figure:
    figure = _figure(6)
    axes, places = figure.subplots(), np.exp(2j * np.pi * np.arange(len(analysis.names)) / len(analysis.names))
    largest = max(np.abs(analysis.interactions).max(), 1e-12)
    for pair in strongest_pairs(analysis)[:30]:
        value, ends = analysis.interactions[pair], places[list(pair)]
        axes.plot(
            ends.real, ends.imag, c=_RED if value > 0 else _BLUE, lw=7 * abs(value) / largest, alpha=0.6, zorder=1
        )
    sizes = analysis.importance["SHAP"]
    axes.scatter(places.real, places.imag, s=30 + 700 * sizes / max(sizes.max(), 1e-12), c="#1b2230", zorder=2)
    for name, place in zip(analysis.names, 1.24 * places, strict=True):
        axes.text(place.real, place.imag, name, ha="center", va="center")
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.35, 1.35), aspect="equal")
    axes.set_axis_off()
    return figure
