"""Control to paint in real JupyterLab, for a 128x128 tile, and memory over 1,000 slider moves.

    uv run python -m benchmarks.views_live

A time runs from the control's change in the page, through the kernel and back, to the frame after
the canvas was painted. Every change is to a setting that wasn't drawn just before.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from tests.views.lab import find_chromium, open_lab

TILE = "(128,128):(128,1)"
SETUP = f"""
atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
tiled = cute.make_tiled_copy(atom, cute.Layout((16, 8), (8, 1)), cute.Layout((1, 4)))
tile = cute.parse("{TILE}")
swizzled = cute.composition(cute.Swizzle(3, 2, 5), tile)
"""
THREADS = [
    f"({rows},{columns}):({columns},1)" for rows in (4, 8, 16, 32) for columns in (8, 16, 32)
]
PASTES = [f"Sw<{b},{m},5> o _0 o (_128,_128):(_128,_1)" for b in (1, 2, 3, 4) for m in (2, 3, 4)]
BASES = [1, 3, 0, 4, 5, 2] * 2
RUN = """
from cute_teach.views.widgets.trial_kernels import run_through_shared
run_through_shared(tiled, tile, swizzled, 128)
"""
CASES = {
    "explore, a layout": (
        "cute.explore(lambda pad=9: cute.Layout((128, 128), (128 + pad, 1)), pad=(0, 9))",
        "pad",
        BASES,
    ),
    "explore, a divide": (
        "cute.explore(lambda k=6: cute.show(cute.logical_divide, tile, (2**k, 16)), k=(0, 6))",
        "k",
        BASES,
    ),
    **{
        f"explore_swizzle, {view}": (f"cute.explore_swizzle(swizzled, view='{view}')", "M", BASES)
        for view in ("values", "offsets", "banks")
    },
    **{
        f"explore_copy, {view}": (
            f"cute.explore_copy(tiled, tile, swizzled, view='{view}')",
            "threads",
            THREADS,
        )
        for view in ("owners", "sectors", "banks")
    },
    "a run, step by step": (RUN, "step", [1, 2, 3, 4, 5, 0] * 2),
    "playground": (f"cute.playground('{TILE}')", "paste", PASTES),
}
CHANGE = """async (control, value) => {
  const painted = new Promise((done) => addEventListener("ct-painted", done, { once: true }));
  const text = control.querySelector("textarea, input");
  const start = performance.now();
  if (text) {
    text.value = value;
    text.dispatchEvent(new Event("input", { bubbles: true }));
  } else {
    const readout = control.querySelector(".widget-readout");
    readout.textContent = value;
    readout.dispatchEvent(new KeyboardEvent("keydown", { keyCode: 13, bubbles: true }));
  }
  await painted;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
KERNEL_MEMORY = "import gc, psutil; gc.collect(); kernel_bytes = psutil.Process().memory_info().rss"


def time_changes(lab, source, name, values):
    lab.show(source)
    control = lab.control(name)
    times = []
    for value in values:
        lab.page.wait_for_timeout(300)
        times.append(control.evaluate(CHANGE, value))
    return times


def memory_over_moves(lab):
    """(kernel, page) megabytes after 100 moves, and after 1,000 more."""
    lab.show(f"{KERNEL_MEMORY}\nexplorer = cute.explore_swizzle(swizzled)\nexplorer")
    devtools, control = lab.page.context.new_cdp_session(lab.page), lab.control("M")
    for moves in 100, 1000:
        for move in range(moves):
            control.evaluate(CHANGE, 3 + move % 4)
        devtools.send("HeapProfiler.collectGarbage")
        heap = devtools.send("Runtime.getHeapUsage")
        kernel = int(lab.value(KERNEL_MEMORY, "kernel_bytes"))
        yield kernel / 1e6, (heap["usedSize"] + heap.get("backingStorageSize", 0)) / 1e6


def main():
    if not (chromium := find_chromium()):
        sys.exit("This needs Chromium: run `playwright install chromium`.")
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder), chromium) as lab:
        lab.page.set_viewport_size({"width": 1280, "height": 900})
        lab.run(SETUP)
        print(f"{'control to paint, ms':28}{'median':>8}{'worst':>8}")
        for name, case in CASES.items():
            times = time_changes(lab, *case)
            print(f"{name:28}{statistics.median(times):8.0f}{max(times):8.0f}", flush=True)
        if "--no-memory" not in sys.argv:
            before, after = memory_over_moves(lab)
            for part, old, new in zip(("kernel", "page"), before, after, strict=True):
                print(f"{part}: {old:.1f} MB, and {new:.1f} MB after 1,000 more slider moves")


if __name__ == "__main__":
    main()
