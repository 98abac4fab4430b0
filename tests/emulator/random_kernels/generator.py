"""A whole random kernel: its launch shape, memory and functions."""

import math
from random import Random

from tests.emulator.random_kernels.expressions import TOTAL, TYPES
from tests.emulator.random_kernels.statements import Place, Statements
from tests.emulator.random_kernels.tree import (
    BINS,
    INT,
    OWN,
    REACH,
    UINT,
    ULONG,
    Binary,
    Call,
    Function,
    If,
    Kernel,
    Level,
    Literal,
    Pointer,
    Record,
    Return,
    Variable,
)

BLOCKS = (
    *((x, 1, 1) for x in (5, 32, 33, 48, 64, 64, 77, 96, 128)),
    *((x, y, 1) for x, y in ((16, 4), (32, 2), (8, 8), (16, 3), (7, 9), (24, 3), (1, 40), (40, 2))),
    *((4, 4, 4), (16, 2, 2), (5, 3, 3), (8, 1, 5), (2, 3, 11)),
)
GRIDS = ((1, 1, 1), (2, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (1, 1, 2))
# How often a kernel has each. Leaving some out keeps the compiler's fastest paths in play.
FEATURES = {
    "barriers": 0.7,
    "warps": 0.5,
    "split warps": 0.15,
    "exits": 0.4,
    "gotos": 0.5,
    "atomics": 0.5,
    "pointers": 0.6,
    "gotos into loops": 0.08,
    "recursion": 0.08,
}


def generate(seed, without=()):
    random = Random(seed)
    features = {name for name, share in FEATURES.items() if random.random() < share} - {*without}
    grid, block = random.choice(GRIDS), random.choice(BLOCKS)
    memory = _memory(random, math.prod(block))
    functions = []
    for number in range(random.randint(0, 2)):
        functions.append(_function(random, f"f{number}", memory, functions[:], features))
    if "recursion" in features:
        functions.append(_recursive_function(random, memory, features))
    main = Function("kernel", INT, Level.BLOCK, [])
    writer = Statements(random, main, memory, functions, features)
    main.body = writer.start() + writer.block(Place(Level.BLOCK, 3), random.randint(4, 12))
    main.body += writer.finish()
    return Kernel(
        grid,
        block,
        n=random.randint(10, 50),
        memory=memory,
        own_arrays=tuple(random.sample(("left", "right", "row", "stash"), 2)),
        reversed_columns=random.random() < 0.3,
        has_barriers="barriers" in features,
        dynamic_shared=random.random() < 0.5,
        functions=functions,
        main=main,
    )


def _memory(random, threads):
    given, own, shared = (random.choice(TYPES) for _ in range(3))
    moving = random.choice((Level.BLOCK, Level.THREAD))
    pointers = [
        Pointer("fixed", given, REACH, Level.BLOCK, is_input=True),
        *(Pointer(name, given, REACH, moving, is_input=True) for name in ("p", "q")),
        *(Pointer(name, shared, threads, Level.BLOCK) for name in ("front", "back")),
        *(Pointer(name, own, OWN, Level.THREAD) for name in ("near", "far", "left")),
        Pointer("column", UINT, OWN, Level.THREAD, stride=TOTAL),
        Pointer("sums", ULONG, BINS, Level.THREAD),
        Pointer("peaks", INT, BINS, Level.THREAD),
        Pointer("tally", UINT, BINS, Level.THREAD),
    ]
    return {pointer.name: pointer for pointer in pointers}


def _function(random, name, memory, callees, features):
    level = random.choice((Level.BLOCK, Level.WARP, Level.THREAD, Level.THREAD))
    parameters = [
        Variable("a", random.choice(TYPES), level),
        Variable("b", random.choice(TYPES), Level.THREAD),
    ]
    function = Function(name, random.choice(TYPES), level, parameters)
    function.attribute = random.choice(("", "", "__noinline__ ", "__forceinline__ "))
    writer = Statements(random, function, memory, callees, features - {"exits"})
    body = writer.start() + writer.block(Place(level, 2, {"return": level}), 3)
    function.body = [*body, Return(writer.draw.value(Level.THREAD))]
    return function


def _recursive_function(random, memory, features):
    """It calls itself while the low bits of `a` count down, and uses its variables afterwards."""
    function = _function(random, "descend", memory, [], features & {"gotos", "atomics", "pointers"})
    function.level, function.attribute = Level.THREAD, ""
    (a, b), result = function.parameters, function.variables[2]
    remaining = Binary(a, "&", Literal(3))
    again = Call(function, [Binary(remaining, "-", Literal(1)), Binary(b, "^", result)], result)
    function.body[-1:-1] = [If(remaining, [again]), Record(result), Record(b)]
    return function
