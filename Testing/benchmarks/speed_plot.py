"""The picture of accuracy against time."""

import os

OURS, THEIRS = "#0b63b6", "#6b6b6b"
NAMES = {
    "default": "Default",
    "fast": "Fast preset",
    "greedy": "greedy",
    "ants": "ANTs SyN",
    "ants-cc": "ANTs SyN, correlation",
    "elastix": "elastix",
    "fireants": "FireANTs",
}


def plot(table, path):
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(7.5, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name in NAMES.keys() & table.keys():
        row, colour = table[name], OURS if name in ("default", "fast") else THEIRS
        place, folds = (row["seconds"], row["dice"]), row["folded_cells"]
        axes.plot(*place, "o", color=colour, markersize=8)
        if applied := table.get(f"{name}-apply"):
            axes.plot((applied["seconds"], place[0]), (applied["dice"], place[1]), color=colour, linewidth=1)
            axes.plot(applied["seconds"], applied["dice"], "o", color=colour, markerfacecolor="white", markersize=8)
        words = f"{NAMES[name]}\n{f'{folds:,.0f} folded cells' if folds else 'no folds'}"
        below = name in ("elastix", "fast", "greedy")  # clear of their neighbours
        axes.annotate(
            words, place, (0, -9 if below else 8), textcoords="offset points", color=colour, fontsize=9,
            ha="center", va="top" if below else "bottom",
        )  # fmt: skip
    axes.set(xscale="log", xlabel=f"Seconds on {os.cpu_count()} CPU cores", ylabel="Mean Dice")
    axes.set_title("Pairs of T1 brains at 1 mm", loc="left")
    axes.margins(0.14, 0.18)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8", which="both")
    marks = [Line2D([], [], marker="o", color=THEIRS, markerfacecolor=face, linestyle="") for face in (THEIRS, "white")]
    axes.legend(marks, ["Whole process, files to files", "Apply in the panel, warm worker"], loc="lower left")
    figure.savefig(path)
