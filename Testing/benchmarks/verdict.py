"""Whether the verdict and the map of likely error can be trusted: on real results, and on spoiled copies of them.

    python Testing/benchmarks/verdict.py FOLDER [--kinds NAME ...] [--anew]

Each pair with a truth in ../shared/data is registered with default settings, and judged without its labels or
landmarks. FOLDER keeps the results and the figures, and a second call goes on from there.

A result is **wrong** if a bump of 10 mm or more was planted in it; if its moving image is mirrored or is another one;
or if its Dice is 0.1 lower, or its landmark error 2 mm higher, than the default's. The default's own result is wrong if
it lies that far behind the median of its kind. A result is **sound** if it is within 0.01 Dice or 0.3 mm of a default
result that is not wrong. What lies between is not counted.
"""

import argparse
import pickle
import runpy
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from processes import SHARED
from scipy.stats import spearmanr
from spoiling import Site, mirrored, shifted, smoothed, with_bump
from wide import kind_of

import attgan
from attgan import io
from attgan.geometry import Mapping, transform_points
from attgan.images.metrics import dice_by_label, distances, mean_dice
from attgan.inspection.findings import findings_of
from attgan.inspection.sample import values_at
from attgan.inspection.score import score
from attgan.inspection.subject import Known, Subject
from attgan.inspection.verdict import verdict_of

BUMPS = (10, 10, 15, 20)  # mm
SHIFTS = (4, 8)
WRONG = {"dice": 0.1, "tre": 2.0}
SOUND = {"dice": 0.01, "tre": 0.3}
AT_THE_BUMP = 1.67  # sigmas; there it has a quarter of its height
IMAGES = ("fixed", "moving", "fixed_labels", "moving_labels", "fixed_points", "moving_points")
MASKS = ("fixed_mask", "moving_mask")


def load_cases():
    load = runpy.run_path(str(SHARED / "score.py"))["load_cases"]
    cases = {**load(SHARED / "data"), **load(SHARED / "data/wide")}
    return {name: case for name, case in sorted(cases.items()) if "fixed" in case}


def people_of(case):
    """A file's name begins with its person, except in a folder that holds only one."""
    paths = [Path(case[side]) for side in ("fixed", "moving")]
    if paths[0].parent.name in ("lung4d", "lung", "histology", "rescan"):
        return {paths[0].parent.name}
    return {(path.parent.name, path.name.split(".")[0].split("_")[0]) for path in paths}


def held_out(cases):
    """The limits were set on every other pair of each kind. These pairs share no person with those."""
    by_kind = defaultdict(list)
    for name in cases:
        by_kind[kind_of(name)].append(name)
    seen = set().union(*(people_of(cases[name]) for names in by_kind.values() for name in names[::2]))
    return {name for name, case in cases.items() if not people_of(case) & seen}


def kept(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def registered(**images):
    result = attgan.register(**images)
    return result.inputs, result.volumes.transform, result.report


def truth_of(inputs, random):
    """From a mapping, its Dice on a sample of voxels, or its landmarks' errors."""
    if inputs.fixed_points:
        return lambda forward: distances(forward(inputs.fixed_points.positions), inputs.moving_points.positions)
    labels = inputs.fixed_labels
    drawn = np.argwhere(labels.array)
    indices = random.integers(np.maximum(drawn.min(0) - 12, 0), drawn.max(0) + 12, (200_000, 3))
    points = transform_points(labels.grid.index_to_world, indices)
    true = values_at(labels, points, 0, 0)
    return lambda it: mean_dice(dice_by_label(true, values_at(inputs.moving_labels, it(points), 0, 0)).values())


def judged(subject):
    """Folds are left out, so that no spoiled copy gives itself away by them."""
    blind = replace(subject, fixed_structures=(), moving_structures=(), fixed_points=None, moving_points=None)
    scored = score(blind, Known(fold_free=True))
    return {"figures": scored.figures}, scored.likely_error


def told(likely_error, points, true):
    """The map and the truth, at the points where the map tells."""
    found = values_at(likely_error, points, 0, -1)
    return np.stack([found, true])[:, found >= 0]


def spoiled_copies(name, result, other):
    inputs, transform, report = result
    random = np.random.default_rng(zlib.crc32(name.encode()))
    subject = Subject.of(inputs, transform, report["settings"]["method"])
    subject = replace(subject, inverse=Mapping(np.eye(4)))  # which spares computing one for each copy
    site, forward, truth = Site(subject), transform.forward, truth_of(inputs, random)
    in_slices = report["settings"]["method"] == "fcnet"
    copies = [("default", lambda: forward, None)]
    for size in BUMPS:
        bump = site.bump(random, size, in_slices)
        copies.append(("bump", lambda bump=bump: with_bump(forward, subject.grid, bump), bump))
    for size in SHIFTS:
        move = size * site.scale * site.direction(random, in_slices)
        copies.append(("shift", lambda move=move: shifted(forward, move), None))
    if forward.field:
        copies.append(("too smooth", lambda: smoothed(forward, 0.06 * site.width), None))
        copies.append(("linear", lambda: Mapping(forward.linear), None))
    rows = []
    for how, make, bump in copies:
        mapping = make()
        row, likely_error = judged(replace(subject, forward=mapping))
        row |= {"how": how, "bump": bump, "truth": truth(mapping)}
        if inputs.fixed_points:
            row["landmarks"] = told(likely_error, inputs.fixed_points.positions, row["truth"])
        if bump:
            near = site.points[distances(site.points, bump.centre) < 3 * bump.sigma]
            row["planted"] = told(likely_error, near, np.linalg.norm(bump(near), axis=1))
        rows.append(row)
    for how, moving in (("mirrored", mirrored(subject.moving)), ("wrong pair", other)):
        rows.append(judged(replace(subject, moving=moving, unmasked=None))[0] | {"how": how})
    return rows


def registered_anew(inputs, other):
    """The registration bends the wrong image until it fits, which is far harder to tell."""
    rows = []
    for how, moving in (("mirrored, registered", mirrored(inputs.moving)), ("wrong anatomy, registered", other)):
        found, transform, report = registered(fixed=inputs.fixed, moving=moving)
        subject = Subject.of(found, transform, report["settings"]["method"])
        rows.append(judged(subject)[0] | {"how": how})
    return rows


def badness(row):
    """The measure's name, and a figure that grows with the error."""
    return ("dice", -row["truth"]) if np.isscalar(row["truth"]) else ("tre", row["truth"].mean())


def classify(rows_by_case):
    """Gives each row its case, its level, and whether it is wrong, sound or neither."""
    usual = defaultdict(list)
    for name, rows in rows_by_case.items():
        usual[kind_of(name)].append(badness(rows[0])[1])
    for name, rows in rows_by_case.items():
        measure, default = badness(rows[0])
        default_is_wrong = default - np.median(usual[kind_of(name)]) >= WRONG[measure]
        for row in rows:
            # The copies have no inverse of their own.
            figures = {key: value for key, value in row["figures"].items() if not key.startswith("inverse")}
            row |= {"case": name, "level": verdict_of(findings_of(figures))["level"], "class": "wrong"}
            if "truth" in row and not default_is_wrong and not is_large(row["bump"]):
                loss = badness(row)[1] - default
                is_sound = loss <= SOUND[measure] and row["how"] != "bump"
                row["class"] = "wrong" if loss >= WRONG[measure] else "sound" if is_sound else "neither"
            yield row


def is_large(bump):
    return bump is not None and np.linalg.norm(bump.move) > 9.99


def is_first(row):
    places = row["figures"]["worst_places"]
    return bool(places) and distances(np.array(places[0]["ras"]), row["bump"].centre) < AT_THE_BUMP * row["bump"].sigma


def share(title, flags):
    if flags:
        print(f"  {title}: {sum(flags)} of {len(flags)} ({np.mean(flags):.0%})")


def summarise(title, rows):
    print(f"{title}: {len({row['case'] for row in rows})} pairs")
    wrong = [row for row in rows if row["class"] == "wrong"]
    share("Wrong, and not green", [row["level"] != "good" for row in wrong])
    for how in dict.fromkeys(row["how"] for row in wrong):
        share(f"  {how}", [row["level"] != "good" for row in wrong if row["how"] == how])
    share("Sound, and green", [row["level"] == "good" for row in rows if row["class"] == "sound"])
    share("The bump is the first worst place", [is_first(row) for row in rows if is_large(row.get("bump"))])
    planted = [spearmanr(*row["planted"])[0] for row in rows if "planted" in row and row["planted"].shape[1] > 9]
    print(f"  Rank correlation around planted bumps, mean: {np.mean(np.nan_to_num(planted)):.2f}")
    for words, hows in (("all results", None), ("default results alone", ("default",))):
        pairs = [row["landmarks"] for row in rows if "landmarks" in row and (not hows or row["how"] in hows)]
        if pairs:
            print(f"  Rank correlation on the landmarks of {words}: {spearmanr(*np.concatenate(pairs, 1))[0]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kinds", nargs="+", help="only these")
    parser.add_argument("--anew", action="store_true", help="also register each pair mirrored, and to other anatomy")
    arguments = parser.parse_args()
    cases = load_cases()
    rows = {}
    for name in cases:
        if not arguments.kinds or kind_of(name) in arguments.kinds:
            rows[name] = rows_of(name, cases, arguments.folder, arguments.anew)
    classified = list(classify(rows))
    unseen = held_out(cases)
    summarise("People on whom the limits were set", [row for row in classified if row["case"] not in unseen])
    summarise("Other people", [row for row in classified if row["case"] in unseen])


def rows_of(name, cases, folder, anew):
    case = cases[name]

    def result():
        images = {role: case[role] for role in (*IMAGES, *MASKS) if role in case}
        return kept(folder / "results" / f"{name}.pk", lambda: registered(**images))

    def image_of(names):
        return io.read_volume(cases[names[zlib.crc32(name.encode()) % len(names)]]["moving"])

    strangers = [other for other in cases if not people_of(cases[other]) & people_of(case)]
    alike = [other for other in strangers if kind_of(other) == kind_of(name)] or strangers
    rows = kept(folder / "spoiled" / f"{name}.pk", lambda: spoiled_copies(name, result(), image_of(alike)))
    if anew and kind_of(name) not in ("mouse", "histology", "hippocampus"):  # far smaller than any other anatomy
        in_the_head = name.startswith(("brain", "head", "rescan"))
        unlike = [it for it in cases if it.startswith(("abdomen", "lung") if in_the_head else ("brain", "head"))]
        rows += kept(folder / "anew" / f"{name}.pk", lambda: registered_anew(result()[0], image_of(unlike)))
    return rows


if __name__ == "__main__":
    main()
