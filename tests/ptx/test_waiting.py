"""Warps that wait for each other: right kernels, and each with one mistake."""

import pytest

from tests.ptx.kernels import arrays, build, found

NAMED = """\
  for (int n = 0; n < 4; ++n)
    if (t >= 32) {{
      SYNC(1, {count}); {at_full}
      out[32 * n + t - 32] = s[t - 32];
      if (n < 3) ARRIVE(2, 64);
    }} else {{
      if (n > 0) {emptied};
      s[t] = in[32 * n + t]; {at_write}
      ARRIVE(1, {count});
    }}"""
PIPELINE = """\
  if (t == 0) for (int i = 0; i < 2; ++i) {{ INIT(full[i], 1); INIT(empty[i], {arrivals}); }}
  FENCE; __syncthreads();
  if (t >= 32) for (int n = 0; n < 4; ++n) {{
    {wait}; {at_wait}
    out[32 * n + t - 32] = s[32 * (n % 2) + t - 32]; {at_read}
    SIGNAL(empty[n % 2]); {at_signal}
  }} else if (t == 0) for (int n = 0; n < 4; ++n) {{
    {emptied}; {at_empty}
    EXPECT(full[n % 2], {nbytes});
    FETCH(s + 32 * (n % 2), in + 32 * n, 128, full[n % 2]); {at_fetch}
  }}"""
STORE = """\
  for (int n = 0; n < 2; ++n) {{
    s[t] = in[64 * n + t]; {at_write}
    {fence}; __syncthreads();
    if (t == 0) {{ SEND(out + 64 * n, s, 256); {sent}; }} {at_send}
    __syncthreads();
  }}"""
UNWAITED = "// unwaited-async"
RIGHT = {
    NAMED: {"count": 64, "emptied": "SYNC(2, 64)"},
    PIPELINE: {
        "arrivals": 32,
        "wait": "WAIT(full[n % 2], n / 2)",
        "emptied": "WAIT(empty[n % 2], n / 2 ^ 1)",
        "nbytes": 128,
    },
    STORE: {"fence": "FENCE", "sent": 'SENT(".read")'},
}


class Parts(dict):
    def __missing__(self, _):
        return ""


def filled(template, **changes):
    return template.format_map(Parts(RIGHT[template] | changes))


RIGHT_BODIES = {
    "named barriers": filled(NAMED),
    "mbarriers": filled(PIPELINE),
    "bulk store": filled(STORE),
    "early return": """\
      s[t] = in[t]; s[t + 64] = in[t + 64];
      if (t >= 40) { out[t] = in[t]; return; }
      __syncthreads();
      for (int i = t; i < 128; i += 40) if (i < 40 || i >= 64) out[i] = s[i];""",
    "syncwarp on two lines": """\
      if (t & 1) { s[t] = in[t]; __syncwarp(); out[t + 64] = in[t + 64]; }
      else { s[t] = in[t]; out[t + 64] = in[t + 64]; __syncwarp(); }
      out[t ^ 1] = s[t ^ 1];""",
    "cp.async on an mbarrier": """\
      if (t == 0) INIT(full[0], 32);
      __syncthreads();
      if (t < 32) {
        CP(s + 4 * t, in + 4 * t, 16);
        PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(at(full)));
      }
      WAIT(full[0], 0);
      out[t] = s[t]; out[t + 64] = s[t + 64];""",
    "one waits for all": """\
      if (t == 0) { INIT(full[0], 1); FENCE; EXPECT(full[0], 512); FETCH(s, in, 512, full[0]); }
      if (t == 0) WAIT(full[0], 0);
      __syncthreads();
      out[t] = s[t]; out[t + 64] = s[t + 64];""",
}


@pytest.mark.parametrize("name", RIGHT_BODIES)
def test_a_right_kernel_copies_and_has_no_finding(name, go):
    source, copy = arrays(128)
    run = go(build(RIGHT_BODIES[name])[0], source, copy, block=64)
    assert run.findings == [] and (copy == source[:128]).all()


@pytest.mark.parametrize(
    ("template", "changes", "says"),
    [
        (NAMED, {"count": 96, "at_full": "// deadlock"}, "64 of its 96 threads"),
        (NAMED, {"emptied": "", "at_write": "// race"}, "arrive at a barrier after"),
        (PIPELINE, {"nbytes": 256, "at_wait": "// deadlock"}, "still expects 128 bytes"),
        (PIPELINE, {"nbytes": 64, "at_read": UNWAITED}, "64 bytes, and its copies bring 128"),
        (PIPELINE, {"arrivals": 64, "at_empty": "// deadlock"}, "phase 0, which has 32 of its 64"),
        (PIPELINE, {"arrivals": 1, "at_signal": "// race"}, "empty[0] after a phase has had its 1"),
        (PIPELINE, {"emptied": "WAIT(empty[n % 2], n / 2)", "at_wait": "// deadlock"}, "parity"),
        (PIPELINE, {"emptied": "", "at_fetch": UNWAITED}, "filled again"),
        (PIPELINE, {"wait": "", "at_read": UNWAITED}, "Only a wait on the mbarrier full[0]"),
        (PIPELINE, {"wait": "WAIT(full[n % 2], 0)", "at_read": UNWAITED}, "parity"),
        (PIPELINE, {"wait": "WAIT(full[n % 2], 1)", "at_read": UNWAITED}, "parity"),
        (STORE, {"fence": "", "at_send": "// missing-fence"}, "no proxy fence follows"),
        (STORE, {"sent": "", "at_write": "// unwaited-async"}, "bulk store from it"),
        (STORE, {"sent": 'if (!n) SENT("")', "at_send": UNWAITED}, "ends with no wait"),
        (PIPELINE, {"wait": "if (n < 2) s[t - 32] = 0", "at_wait": UNWAITED}, "Only a wait"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_on_its_line(template, changes, says):
    kernel, expected = build(filled(template, **changes))
    run = kernel.simulate(*arrays(128), block=64)
    named = [
        finding.message for finding in run.findings if (finding.kind, finding.line) in expected
    ]
    assert named and says in named[0], run
    assert bool(run.must_not_launch) == (template is not STORE)


@pytest.mark.parametrize(
    "body",
    [
        "if (t < 32) __syncthreads(); // divergent-barrier\n out[t] = in[t];",
        "for (int i = t; i < in[99]; i += 64) __syncthreads(); // divergent-barrier\n out[t] = 1;",
        "if (t < 32) { out[t] = 1; __syncthreads(); } // divergent-barrier\n"
        "else { __syncthreads(); out[t] = in[t]; }",
        "SYNC(1, 48); // divergent-barrier\n out[t] = 1;",
        "__syncwarp(0xffff); // divergent-barrier\n out[t] = 1;",
        "if (t == 0) INIT(full[0], 64);\n SIGNAL(full[0]); // race\n out[t] = 1;",
        "WAIT(full[0], 0); // deadlock uninitialized",
        "if (t & 1) __syncwarp(); // deadlock\n else SYNC(1, 64);",
    ],
)
def test_a_barrier_that_is_misused_is_never_launched(body):
    kernel, expected = build(body)
    run = kernel.simulate(*arrays(64), block=64)
    assert found(run) == expected and run.must_not_launch
