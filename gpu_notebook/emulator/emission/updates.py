"""What each kind of atomic makes of the old value, for one lane or for all at once."""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Atomic
from gpu_notebook.emulator.emission.lanes import Vectors
from gpu_notebook.emulator.types import Scalar

# LLVM's names for the operations with which lanes' values may be joined in any order.
_JOINS = {
    Atomic.ADD: "add",
    Atomic.SUB: "add",
    Atomic.AND: "and",
    Atomic.OR: "or",
    Atomic.XOR: "xor",
    Atomic.MAX: "smax",
    Atomic.MIN: "smin",
    Atomic.UMAX: "umax",
    Atomic.UMIN: "umin",
}
_EXTREMES = Atomic.MAX, Atomic.MIN, Atomic.UMAX, Atomic.UMIN


class Update:
    def __init__(self, vectors: Vectors, operation: Atomic, type: Scalar) -> None:
        self._vectors, self._emit = vectors, vectors.emit
        self.operation, self._type = operation, type
        self.is_associative = operation in _JOINS
        # Then a look at the old value often saves taking its cache line from other cores.
        self.often_changes_nothing = operation in (
            *_EXTREMES,
            Atomic.AND,
            Atomic.OR,
            Atomic.CMPXCHG,
        )

    def of_lane(self, old: str, *operands: str) -> str:
        return self._next(self.operation, self._type.name, "i1", old, *operands)

    def of_vector(self, old: str, *operands: str) -> str:
        type, flag = self._vectors.type(self._type), self._vectors.type("i1")
        return self._next(self.operation, type, flag, old, *operands)

    def total(self, values: str, mask: str) -> str:
        """One operand that does as much as all active lanes' do."""
        vector = f"{self._vectors.type(self._type)} {self._padded(values, mask)}"
        name = f"@llvm.vector.reduce.{_JOINS[self.operation]}"
        return self._emit(f"call {self._type} {name}({vector})")

    def totals_before(self, values: str, mask: str) -> str:
        """For each lane, the total of the lanes before it."""
        vectors = self._vectors
        join = Atomic.ADD if self.operation is Atomic.SUB else self.operation
        types = vectors.type(self._type), vectors.type("i1")
        totals = self._shifted(self._padded(values, mask), 1)
        for step in range(vectors.count.bit_length() - 1):
            totals = self._next(join, *types, totals, self._shifted(totals, 1 << step))
        return totals

    def _neutral(self) -> str:
        sign = 1 << (self._type.bits - 1)
        numbers = {Atomic.AND: -1, Atomic.UMIN: -1, Atomic.MAX: -sign, Atomic.MIN: sign - 1}
        return self._vectors.splat(self._type, str(numbers.get(self.operation, 0)))

    def _padded(self, values: str, mask: str) -> str:
        return self._vectors.blend(mask, self._vectors.type(self._type), values, self._neutral())

    def _shifted(self, values: str, distance: int) -> str:
        vectors, count = self._vectors, self._vectors.count
        type = vectors.type(self._type)
        picks = ", ".join(f"i32 {count + lane - distance}" for lane in range(count))
        order = f"{vectors.type('i32')} <{picks}>"
        return self._emit(f"shufflevector {type} {self._neutral()}, {type} {values}, {order}")

    def _next(
        self, operation: Atomic, type: str, flag: str, old: str, value: str, expected: str = ""
    ) -> str:
        emit, zero = self._emit, "zeroinitializer"
        one = "1" if type == self._type.name else self._vectors.splat(self._type, "1")

        def choose(test: str, yes: str, no: str) -> str:
            return emit(f"select {flag} {emit(test)}, {type} {yes}, {type} {no}")

        match operation:
            case Atomic.XCHG:
                return value
            case Atomic.CMPXCHG:
                return choose(f"icmp eq {type} {old}, {expected}", value, old)
            case Atomic.UINC_WRAP:
                more = emit(f"add {type} {old}, {one}")
                return choose(f"icmp uge {type} {old}, {value}", zero, more)
            case Atomic.UDEC_WRAP:  # Zero wraps round to the largest number.
                less = emit(f"sub {type} {old}, {one}")
                return emit(f"call {type} @llvm.umin({type} {less}, {type} {value})")
            case _ if operation in _EXTREMES:
                return emit(f"call {type} @llvm.{_JOINS[operation]}({type} {old}, {type} {value})")
        return emit(f"{operation.name.lower()} {type} {old}, {value}")
