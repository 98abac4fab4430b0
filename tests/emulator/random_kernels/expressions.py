"""Random expressions that are as uniform as asked."""

from tests.emulator.random_kernels.tree import (
    COMPARISONS,
    INT,
    LONG,
    NARROW,
    UINT,
    ULONG,
    Binary,
    Cast,
    Choice,
    Element,
    Level,
    Literal,
    Logical,
    Noted,
    Variable,
)

TYPES = (INT, INT, INT, UINT, UINT, LONG, ULONG, *NARROW)
EDGES = (127, 128, 250, 255, 32760, 65530, 2**31 - 9, -(2**31) + 9, -120, -32760)

TID = Variable("tid", INT, Level.THREAD)
GID = Variable("gid", UINT, Level.THREAD)
N = Variable("n", INT, Level.BLOCK)
THREADS = Variable("THREADS", INT, Level.BLOCK)
TOTAL = Variable("TOTAL", INT, Level.BLOCK)
THREAD_X = Variable("threadIdx.x", UINT, Level.THREAD)
BUILT_IN = (
    *(Variable(f"threadIdx.{axis}", UINT, Level.THREAD) for axis in "yz"),
    *(Variable(name, UINT, Level.BLOCK) for name in ("blockIdx.x", "blockIdx.y", "blockDim.x")),
    *(TID, GID, N, THREAD_X),
)


def below(value, limit):
    """An `int` from 0 up to `limit`."""
    return Cast(INT, Binary(Cast(UINT, value), "%", Literal(limit)))


class Expressions:
    """Draws on some variables and arrays. A `level` is the least uniform that a result may be."""

    def __init__(self, random, variables, pointers):
        self.random = random
        self.variables = variables
        self.pointers = pointers

    def without(self, pointer):
        others = [other for other in self.pointers if other is not pointer]
        return Expressions(self.random, self.variables, others)

    def value(self, level, depth=2):
        if self.random.random() < 0.15:
            level = Level.BLOCK
        if depth <= 0:
            return self._leaf(level)
        makers = {
            self._arithmetic: 6,
            self._division: 1.5,
            self._shift: 1,
            self._cast: 1,
            self._choice: 1,
            self._load: 3,
            self._guarded_load: 1,
            self.linear: 3,
            self.condition: 0.5,
        }
        return self.random.choices(list(makers), makers.values())[0](level, depth - 1)

    def condition(self, level, depth=1):
        random, draw = self.random, self.random.random()
        if draw < 0.25 and depth > 0:
            left, right = self.condition(level, depth - 1), self.condition(level, depth - 1)
            right = Noted(right) if random.random() < 0.5 else right
            return Logical(left, random.choice(("&&", "||")), right)
        if draw < 0.5:
            bound = random.choice((N, Literal(random.randrange(40))))
            return Binary(self.linear(level, 0), random.choice(COMPARISONS), bound)
        if draw < 0.85:
            return Binary(self.value(level, depth), "&", Literal(1 << random.randrange(5)))
        return Binary(self.value(level, depth), random.choice(COMPARISONS), self._leaf(level))

    def linear(self, level, depth=1):
        """Index arithmetic: steps from one thread to the next that are equal, or nearly so."""
        random = self.random
        value = self._position(level)
        for _ in range(random.randint(0, depth + 2)):
            amount = random.choice((self._small(), self._small(), self._leaf(Level.BLOCK)))
            power = Literal(random.choice((2, 4, 8, 16, 32, 3, 24)))
            edge = Binary(value, "+", Literal(random.choice(EDGES)))
            value = random.choice(
                (
                    Binary(value, "+", amount),
                    Binary(value, "-", amount),
                    Binary(value, "-", Literal(1)),
                    Binary(amount, "-", value),
                    Binary(value, "*", self._small()),
                    Binary(value, random.choice("/%"), power),
                    Binary(value, random.choice("&|^"), Literal(power.value - 1)),
                    Binary(value, random.choice(("<<", ">>")), Literal(random.randint(1, 5))),
                    Binary(value, "+", self._position(level)),
                    Cast(random.choice(TYPES), value),
                    Cast(random.choice(TYPES), edge),
                )
            )
        return value

    def element(self, pointer, level, depth=1):
        index = self.random.choice((self.linear, self.linear, self.value))(level, depth)
        if not pointer.is_input and self.random.random() < 0.2:
            index = Literal(self.random.randrange(pointer.size))
        return Element(pointer, index)

    def _position(self, level):
        if self.random.random() < 0.02:  # Uniform, though no compiler could know.
            return Binary(Binary(TID, "/", THREADS), "+", N)
        if self.random.random() < 0.3 or level == Level.BLOCK:
            return self._variable(level)
        if level == Level.WARP:
            return Binary(TID, *self.random.choice((("/", Literal(32)), (">>", Literal(5)))))
        return self.random.choice((TID, TID, GID, THREAD_X, THREAD_X))

    def _variable(self, level):
        pool = self.variables if self.random.random() < 0.75 else BUILT_IN
        return self.random.choice([v for v in pool if v.level <= level] or [N])

    def _small(self):
        return Literal(self.random.choice((-3, -2, -1, 1, 1, 2, 2, 3, 4, 7, 16, 33)))

    def _leaf(self, level):
        draw = self.random.random()
        if draw < 0.05:
            type = self.random.choice((UINT, LONG, ULONG))
            return Literal(type.wrap(self.random.getrandbits(64)), type)
        return self._small() if draw < 0.2 else self._variable(level)

    def _arithmetic(self, level, depth):
        operator = self.random.choice("+++--**&|^^")
        return Binary(self.value(level, depth), operator, self.value(level, depth))

    def _division(self, level, depth):
        return Binary(self.value(level, depth), self.random.choice("/%"), self._leaf(level))

    def _shift(self, level, depth):
        count = self.random.choice((Literal(self.random.randrange(32)), self._variable(level)))
        return Binary(self.value(level, depth), self.random.choice(("<<", ">>")), count)

    def _cast(self, level, depth):
        return Cast(self.random.choice(TYPES), self.value(level, depth))

    def _choice(self, level, depth):
        then, otherwise = self.value(level, depth), self.value(level, depth)
        then = Noted(then) if self.random.random() < 0.3 else then
        return Choice(self.condition(level, depth), then, otherwise)

    def _load(self, level, depth):
        pointers = [pointer for pointer in self.pointers if pointer.level <= level]
        return self.element(self.random.choice(pointers), level, depth)

    def _guarded_load(self, level, depth):
        """The threads that skip the load would have gone out of bounds."""
        element = self._load(level, depth)
        index, size = element.index, Literal(element.pointer.size)
        inside = Logical(Binary(index, ">=", Literal(0)), "&&", Binary(index, "<", size))
        return Choice(inside, element, self._leaf(level))
