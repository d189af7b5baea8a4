"""Save lessons' outputs as `cute-teach refresh` does. The tests prove their exercises.

python -m tools.refresh_notebooks [--check] [NAME ...]
"""

import argparse
import sys

from cute_teach.algebra.errors import CuteError
from cute_teach.course.lessons import lessons
from cute_teach.course.refreshing import refresh, select

MAX_BYTES = 700_000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "names", nargs="*", help="a path, or part of a lesson's name (default: all)"
    )
    parser.add_argument(
        "--check", action="store_true", help="save nothing; fail if one would change"
    )
    options = parser.parse_args()
    try:
        paths = select(options.names) or lessons()
    except CuteError as error:
        sys.exit(str(error))
    results = [refresh(path, save=not options.check) for path in paths]
    large = [path for path in paths if path.stat().st_size > MAX_BYTES]
    for path in large:
        print(f"  {path.name} is over {MAX_BYTES // 1000} kB")
    return 0 if all(results) and not large else 1


if __name__ == "__main__":
    sys.exit(main())
