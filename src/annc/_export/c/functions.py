"""Turns a graph's functions into C.

Elementwise operations are fused into the loop that needs them. Any other value gets an array on
the stack, and so does a named one.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..._graph.values import FLOAT, Function, Value, apply, in_order
from ..._utils.arrays import Array
from .helpers import EXPRESSIONS, HELPERS, UNROLLED, block
from .text import comment, initializer, numbers, type_of

_BLOCK_WIDTH = 16  # sums, which fit in the registers of a Cortex-M4 with room to spare
_FRAME_BYTES = 256  # what a call may take besides its arrays and temporaries
_FUSED = {*EXPRESSIONS, "Cast", "Constant", "Select", "Take"}
_REDUCTIONS = {
    "Add": "{0} += {1};",
    "Max": "if ({1} > {0}) {0} = {1};",
    "Min": "if ({1} < {0}) {0} = {1};",
}


def _specialized(template: str, dtype: np.dtype[Any]) -> str:
    return template.replace("REAL", type_of(dtype)).replace("~", "f" * (dtype == FLOAT))


def _bare(expression: str) -> str:
    """Without a pair of brackets around all of it."""
    depth = 0
    for place, character in enumerate(expression):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return expression[1:-1] if 0 < place == len(expression) - 1 else expression
    return expression


def _shifted(pointer: str, offset: int) -> str:
    return f"{pointer} + {offset}" if offset else pointer


class Written(NamedTuple):
    name: str
    stack: int  # bytes, with those of the functions that it calls


class Program:
    """The constants and the private functions of a header, each written once."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.tables: list[str] = []
        self.functions = [UNROLLED.replace("PREFIX", prefix)]
        self.constant_bytes = 0
        self._counts: Counter[str] = Counter()
        self._known: dict[Any, Any] = {}

    def new_name(self, word: str) -> str:
        self._counts[word] += 1
        return f"{self.prefix}_{word}{self._counts[word]}"

    def table(self, values: Array, word: str = "table") -> str:
        if (key := (values.dtype, values.tobytes())) not in self._known:
            self._known[key] = name = self.new_name(word)
            declaration = f"static const {type_of(values.dtype)} {name}[{len(values)}]"
            self.tables.append(f"{declaration} = {initializer(numbers(values))};")
            self.constant_bytes += values.nbytes
        return str(self._known[key])

    def helper(self, word: str, dtype: np.dtype[Any], template: str | None = None) -> str:
        if (key := (word, dtype, template)) not in self._known:
            self._known[key] = name = self.new_name(word)
            code = _specialized(template or HELPERS[word], dtype)
            self.functions.append(code.replace("PREFIX", self.prefix).replace("@", name))
        return str(self._known[key])

    def function(self, function: Function) -> Written:
        if function not in self._known:
            body, stack = Body(self, function.argument).returning(function.result)
            name, x, y = self.new_name(function.name), function.argument, function.result
            head = f"static inline void {name}(const {type_of(x.dtype)} *x, {type_of(y.dtype)} *y)"
            self.functions.append(f"{comment(function.summary)}\n{head}\n{body}")
            self._known[function] = Written(name, stack)
        written: Written = self._known[function]
        return written


class Body:
    """The statements of a function from x to y."""

    def __init__(self, program: Program, argument: Value) -> None:
        self.program = program
        self.lines: list[str] = []
        self.arrays = {argument: "x"}
        self.names: Counter[str] = Counter()
        self.uses: Counter[Value] = Counter()
        self.stack, self.deepest_call = _FRAME_BYTES, _FRAME_BYTES

    def returning(self, result: Value) -> tuple[str, int]:
        """The block, and the most stack that it needs."""
        result = result.operands[0] if result.op == "Alias" else result
        values = list(in_order(result))
        self.uses.update(operand for value in values for operand in value.operands)
        for value in values:  # in order, so that nothing recurses far
            if value.op == "Alias":
                self.array(value)
        self.store(result, "y")
        body = "\n".join(f"    {line}" for line in self.lines)
        return f"{{\n{body}\n}}", self.stack + self.deepest_call

    def array(self, value: Value) -> str:
        """The name of an array that holds the value."""
        if value not in self.arrays:
            word, source = "t", value
            if value.op == "Alias":
                word, source = value.word, value.operands[0]
            if source not in self.arrays:
                self.names[word] += 1
                name = f"{word}{self.names[word]}"
                remark = f" {comment(value.data)}" if source is not value and value.data else ""
                self.store(source, name, f"{type_of(value.dtype)} {name}[{value.size}];{remark}")
                self.stack += -(-value.size * max(4, value.dtype.itemsize) // 32) * 32 + 32
                self.arrays[source] = name
            self.arrays[value] = self.arrays[source]
        return self.arrays[value]

    def store(self, value: Value, target: str, declaration: str = "", offset: int = 0) -> None:
        """Writes it to `target` from `offset` on. The declaration comes as late as it can."""
        statements = self.statements(value, target, offset)
        self.lines += [*filter(None, [declaration]), *statements]

    def part(self, value: Value, target: str, offset: int) -> list[str]:
        """As `statements`, for a value that something else may need too."""
        if self.uses[value] > 1 and value.op not in _FUSED:
            self.array(value)
        return self.statements(value, target, offset)

    def statements(self, value: Value, target: str, offset: int) -> list[str]:
        """The arrays that they read are written first."""
        if value in self.arrays or value.op in _FUSED:
            return self.loop(value, target, offset)
        program, data, first = self.program, value.data, value.operands[0]
        pointer, size = _shifted(target, offset), value.size
        each = f"for (int32_t i = 0; i < {size}; i++) {target}[{_shifted('i', offset)}]"
        match value.op:
            case "Concat":
                starts = np.cumsum([offset, *(part.size for part in value.operands)]).tolist()
                pairs = zip(value.operands, starts, strict=False)
                return [line for part, start in pairs for line in self.part(part, target, start)]
            case "Gemm":
                return self.linear(self.array(first), data[0], data[1], pointer)
            case "Activation" if data.kernel == "softmax":
                softmax = program.helper("softmax", value.dtype)
                return [*self.part(first, target, offset), f"{softmax}({pointer}, {size});"]
            case "Activation":
                net_inputs = Value("Input", (), value.dtype, size)
                self.arrays[net_inputs] = f"({pointer})" if offset else pointer
                outputs = data.formula(apply, net_inputs)
                return self.part(first, target, offset) + self.loop(outputs, target, offset)
            case "Sort":
                sort = program.helper("sort", value.dtype)
                loop = (
                    f"for (int32_t i = 0; i < {size}; i += {data}) {sort}({pointer} + i, {data});"
                )
                return [*self.part(first, target, offset), loop]
            case "Call":
                name, stack = program.function(data)
                self.deepest_call = max(self.deepest_call, stack)
                call = f"{name}({self.array(first)}, {pointer});"
                if len(value.operands) == 1:
                    return [call]
                return [f"if ({self.array(value.operands[1])}[0]) {call}", f"else {each} = 0;"]
            case "ArgMax":
                argmax = program.helper("argmax", first.dtype)
                return [f"{target}[{offset}] = {argmax}({self.array(first)}, {first.size});"]
            case "Reduce":
                terms, place = self.array(first), _shifted(f"i % {size}", offset)
                step = _REDUCTIONS[data].format(
                    f"{target}[{place if size > 1 else offset}]", f"{terms}[i]"
                )
                return [
                    *self.loop(first[np.arange(size)], target, offset),
                    f"for (int32_t i = {size}; i < {first.size}; i++) {step}",
                ]
            case "Search":
                search, x = program.helper("search", first.dtype), self.array(first)
                words = "knots", "firsts", "counts"
                table, firsts, counts = map(program.table, data, words, strict=True)
                return [f"{each} = {search}({x}[i], {table}, {firsts}[i], {counts}[i]);"]
        raise AssertionError(value.op)

    def linear(self, x: str, weights: Array, biases: Array, pointer: str) -> list[str]:
        """Outputs go in blocks of sixteen, then one of fours, and then singly."""
        matrix, inputs, lines, done = np.vstack([biases, weights]), len(weights), [], 0
        for width in _BLOCK_WIDTH, len(biases) % _BLOCK_WIDTH // 4 * 4, 1:
            if not (width and (count := (len(biases) - done) // width)):
                continue
            own = matrix[:, done : done + count * width].reshape(-1, count, width)
            table = self.program.table(own.transpose(1, 0, 2).ravel(), "weights")
            template = block(width) if width > 1 else None
            helper = self.program.helper("block" if template else "dot", matrix.dtype, template)
            target = _shifted(pointer, done)
            lines += (
                [f"{helper}({x}, {inputs}, {table}, {target});"]
                if count == 1
                else [
                    f"for (int32_t i = 0; i < {count * width}; i += {width})",
                    f"    {helper}({x}, {inputs}, {table} + i * {inputs + 1}, {target} + i);",
                ]
            )
            done += count * width
        return lines

    def loop(self, result: Value, target: str, offset: int) -> list[str]:
        """Whatever the loop needs twice gets a temporary."""
        index = "i" if result.size > 1 else "0"
        texts, temporaries = self.leaves(result, index), list[str]()
        values = list(in_order(result, texts))
        needs: Counter[Value] = Counter()
        for value in values:
            template = EXPRESSIONS.get(value.op, "{0}")
            for place, operand in enumerate(value.operands):
                needs[operand] += template.count(f"{{{place}}}")
        for value in values:
            text = self.expression(value, [texts[each] for each in value.operands])
            if needs[value] > 1 or (len(text) > 60 and value is not result):
                temporaries.append(
                    f"const {type_of(value.dtype)} v{len(temporaries)} = {_bare(text)};"
                )
                text = f"v{len(temporaries) - 1}"
            texts[value] = text
        self.stack += 8 * len(temporaries)
        entry = _shifted("i", offset) if result.size > 1 else offset
        lines = [*temporaries, f"{target}[{entry}] = {_bare(texts[result])};"]
        head = f"for (int32_t i = 0; i < {result.size}; i++) " * (result.size > 1)
        return (
            [head + "{", *(f"    {line}" for line in lines), "}"]
            if temporaries
            else [head + lines[0]]
        )

    def leaves(self, result: Value, index: str) -> dict[Value, str]:
        """How a loop reads each of the constants and arrays that it needs."""
        texts, seen, waiting = dict[Value, str](), set[Value](), [result]
        while waiting:
            if (value := waiting.pop()) in seen:
                continue
            seen.add(value)
            if value in self.arrays or value.op not in _FUSED:
                texts[value] = f"{self.array(value)}[{index if value.size > 1 else 0}]"
            elif value.op == "Constant":
                texts[value] = self.constant(value)
            elif value.op == "Select":
                source, places = value.operands[0], value.data
                place = str(places[0])
                if value.size > 1:
                    is_run = (np.diff(places) == 1).all()
                    place = _shifted("i", places[0]) if is_run else self.constant(value)
                texts[value] = f"{self.array(source)}[{place}]"
            else:
                waiting += reversed(value.operands)
        return texts

    def constant(self, value: Value) -> str:
        values = value.data
        if values.tobytes() != values[:1].tobytes() * len(values):
            return f"{self.program.table(values, value.word)}[i]"
        (text,) = numbers(values[:1])
        return f"({text})" if text.startswith("-") else text

    def expression(self, value: Value, operands: list[str]) -> str:
        if value.op == "Cast":
            return f"({type_of(value.dtype)}){operands[0]}"
        if value.op == "Take":
            return f"{self.program.table(value.data, value.word)}[{_bare(operands[0])}]"
        if value.op == "Tanh" and value.dtype == FLOAT:
            return f"{self.program.helper('tanh', FLOAT)}({_bare(operands[0])})"
        return _specialized(EXPRESSIONS[value.op], value.dtype).format(*operands)
