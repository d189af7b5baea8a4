"""A saved picture of a layout, against tensor-layouts' draw_layout.

    uv run --with tensor-layouts python -m benchmarks.views_saved

Each side writes a PNG with its own defaults. Times are CPU seconds, the best of three, each on a
different layout, after one small picture to load the libraries. Both label every cell of 32x32.
At 64x64 the peer still does, and we label only what the lens enlarges.
"""

import tempfile
import time
from pathlib import Path

import matplotlib
import tensor_layouts
from tensor_layouts.viz import draw_layout

import cute_teach as cute


def ours(shape, stride, path):
    cute.show(cute.Layout(shape, stride)).savefig(path)


def peer(shape, stride, path):
    draw_layout(tensor_layouts.Layout(shape, stride), filename=str(path))


def best(draw, side, path):
    times = []
    for stride in (side, 1), (1, side), (side + 1, 1):
        start = time.process_time()
        draw((side, side), stride, path)
        times.append(time.process_time() - start)
    return min(times), path.stat().st_size / 1000


def main():
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "layout.png")
        for draw in ours, peer:
            draw((2, 2), (1, 2), path)
        print(f"{'layout':8}{'ours':>18}{'tensor-layouts':>22}{'ratio':>8}")
        for side in 8, 32, 64:
            (mine, my_size), (theirs, their_size) = (
                best(draw, side, path) for draw in (ours, peer)
            )
            print(
                f"{f'{side}x{side}':8}{mine:8.3f} s{my_size:5.0f} kB"
                f"{theirs:12.3f} s{their_size:5.0f} kB{theirs / mine:7.1f}x"
            )


if __name__ == "__main__":
    main()
