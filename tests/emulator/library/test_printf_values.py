"""A GPU's printf takes only 32 values."""

import re

import pytest

import gpu_notebook as gn


def call(function, count):
    return f'{function}("{"%d " * count}\\n", {", ".join(f"a + {n}" for n in range(count))});'


def test_more_than_32_values_warn_at_their_line(capsys):
    source = f"""#include <cstdio>
    #define LOG(...) printf(__VA_ARGS__)
    template <class... T> __device__ void say(const char* how, T... all) {{ printf(how, all...); }}
    __global__ void k(int a) {{
      {call("printf", 32)} {call("LOG", 32)} {call("say", 32)}
      {call("printf", 33)}
      {call("LOG", 33)}
      {call("std::printf", 40)}
      {call("say", 33)}
    }}"""
    with pytest.warns(gn.CompileWarning) as said:
        gn.compile(source, device="cpu")["k"][1, 1](0)
    pattern = r"line (\d+): a kernel's printf takes at most 32 values"
    assert sorted(int(re.match(pattern, str(each.message))[1]) for each in said) == [3, 6, 7, 8]
    assert capsys.readouterr().out.splitlines()[-1].split() == [str(n) for n in range(33)]
