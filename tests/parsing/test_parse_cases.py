"""`parse` against what real CuTe printed."""

import json
import re
from pathlib import Path

import pytest

import cute_teach as cute

FOLDER = Path(__file__).parents[1] / "cases" / "cute"
TOPICS = sorted(path.stem for path in FOLDER.glob("*.jsonl") if path.stem != "pasted")

pytestmark = pytest.mark.filterwarnings("ignore::cute_teach.CommaWarning")


def cases(topic):
    return [json.loads(line) for line in (FOLDER / f"{topic}.jsonl").read_text().splitlines()]


def printed(value):
    return cute.to_text(value.layout if isinstance(value, cute.Tensor) else value)


DISGUISES = {
    "as it is": lambda text: text,
    "CRLF": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n",
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "byte order mark": lambda text: "\ufeff" + text,
    "fenced": lambda text: f"```cpp\n{text}\n```",
    "fenced in prose": lambda text: f"Here's mine (it fails):\n```c++\n{text}\n```\nAny idea?",
    "backticks": lambda text: f"`{text}`",
    "line comments": lambda text: f"// don't touch (2,2):(1,2)\n{text} // tile<4>{{}};\n",
    "block comments": lambda text: f"/* auto a = 1;\n */ {text}\n/* (8):(1) */",
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "indented": lambda text: "".join(f"\t{line}  \n" for line in text.splitlines()),
    "HTML": lambda text: text.replace("<", "&lt;").replace(">", "&gt;"),
    "full-width": lambda text: text.replace(",", "\uff0c").replace("(", "\uff08"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_pasted_text(disguise):
    for case in cases("pasted"):
        assert cute.to_text(cute.parse(DISGUISES[disguise](case["text"]))) == case["prints"]


@pytest.mark.parametrize("language", ["cpp", "python"])
@pytest.mark.parametrize("topic", TOPICS)
def test_recorded_expressions(topic, language):
    for case in cases(topic):
        # Python that is also C++, such as make_layout(4, 2), is read as C++ unless it says `cute.`.
        text = ("cute." if language == "python" else "") + case[language]
        if "rejects" in case or case.get("unsound"):
            with pytest.raises(cute.CuteError) as refusal:
                cute.parse(text)
            assert case.get("rejects", "gets it wrong" if "Sw" in text else "") in str(
                refusal.value
            )
            assert isinstance(refusal.value, cute.UnsoundError) == ("unsound" in case)
        else:
            assert printed(cute.parse(text)) == case.get("prints", case.get("layout")), text


@pytest.mark.parametrize("topic", TOPICS)
def test_round_trips(topic):
    for case in cases(topic):
        if "rejects" in case or case.get("unsound"):
            continue
        value = cute.parse(case["cpp"])
        text = printed(value)
        whole = cute.to_text(value)
        static = re.sub(r"(?<![@\d])(?=-?\d)(?<!-)", "_", text)  # nothing shows who printed it
        shows_cpp = re.search(r"_-?\d|\[\d+b\]|ArithTuple|Sw<", whole)
        assert cute.to_text(cute.parse(whole)) == (text if shows_cpp else static)
        if not isinstance(value, cute.Tensor):
            # Python has no spelling for which bits of an offset are static, only for its value.
            in_python = re.sub(r"M_\d+\|\(\d+&\d+\)=", "", text)
            assert cute.to_text(cute.parse(cute.to_python(value))) == in_python
            if "_" in cute.to_cpp(value):  # a lone number reads as a print, and so as static
                assert cute.to_text(cute.parse(cute.to_cpp(value))) == text
