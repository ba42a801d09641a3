#!/usr/bin/env python3
"""Programs of the example's dialect. As a command, it prints a chain of the given number of its ops."""

import random
import sys

WHOLE, HALF = "tensor<8xf32>", "tensor<4xf32>"


def add(name: str, source: str, target: str, ty: str = WHOLE) -> str:
    return f'{name} = "npu.add"({source}, {target}) : ({ty}, {ty}) -> {ty}'


def window(name: str, source: str, offset: int) -> str:
    return f'{name} = "npu.window"({source}) {{offset = {offset}}} : ({WHOLE}) -> {HALF}'


def launch(name: str, operand: str, argument: str, body: list[str], yielded: str) -> list[str]:
    start = [f'{name} = "npu.launch"({operand}) ({{', f"^bb0({argument}: {WHOLE}):"]
    return [*start, *body, f'"npu.yield"({yielded}) : ({WHOLE}) -> ()', f"}}) : ({WHOLE}) -> {WHOLE}"]


def chain(ops: int) -> str:
    """Updates of one tensor, some in regions, between which windows of it are added up."""
    lines = [f"func.func @chain(%x: {WHOLE}, %t0: {WHOLE}, %s0: {HALF}) -> ({WHOLE}, {HALF}) {{"]
    steps = ops // 6
    for n in range(steps):
        lines += [add(f"%a{n}", "%x", f"%t{n}"), window(f"%w{n}", f"%a{n}", n % 5)]
        lines += [add(f"%s{n + 1}", f"%w{n}", f"%s{n}", HALF)]
        lines += launch(f"%t{n + 1}", f"%a{n}", "%in", [add("%out", "%x", "%in")], "%out")
    return "\n".join([*lines, f"return %t{steps}, %s{steps} : {WHOLE}, {HALF}", "}", ""])


class RandomFunction:
    """The dialect's ops among MLIR's, each on any tensors that are in scope."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.count = 0
        scope = {WHOLE: ["%a", "%b", "%k"], HALF: ["%h"]}
        body = self.block(scope, self.random.randint(2, 9), 0)
        results = ", ".join(self.pick(scope, ty) for ty in (WHOLE, WHOLE, HALF))
        types = f"{WHOLE}, {WHOLE}, {HALF}"
        start = [
            f"func.func @f{seed}(%a: {WHOLE}, %b: {WHOLE}, %h: {HALF}, %c: i1, %x: f32) -> ({types}) {{",
            *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
            f"%k = arith.constant dense<[1., 2., 3., 4., 5., 6., 7., 8.]> : {WHOLE}",
        ]
        self.text = "\n".join([*start, *body, f"return {results} : {types}", "}", ""])

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def pick(self, scope: dict[str, list[str]], ty: str) -> str:
        return self.random.choice(scope[ty][-4:])

    def block(self, scope: dict[str, list[str]], length: int, depth: int) -> list[str]:
        return [line for _ in range(length) for line in self.statement(scope, depth)]

    def region(self, scope: dict[str, list[str]], arguments: list[str], depth: int) -> tuple[list[str], str]:
        inner = {WHOLE: scope[WHOLE] + arguments, HALF: list(scope[HALF])}
        return self.block(inner, self.random.randint(0, 3), depth + 1), self.pick(inner, WHOLE)

    def statement(self, scope: dict[str, list[str]], depth: int) -> list[str]:
        name, argument, ty = self.name(), self.name(), WHOLE
        whole, half, offset = self.pick(scope, WHOLE), self.pick(scope, HALF), self.random.randint(0, 4)
        kinds = ["add", "add_half", "window", "insert", "put"] + ["launch", "launch", "for", "if"] * (depth < 2)
        match self.random.choice(kinds):
            case "add":
                lines = [add(name, self.pick(scope, WHOLE), whole)]
            case "add_half":
                lines, ty = [add(name, self.pick(scope, HALF), half, HALF)], HALF
            case "window":
                lines, ty = [window(name, whole, offset)], HALF
            case "insert":
                lines = [f"{name} = tensor.insert %x into {whole}[%c{offset % 4}] : {WHOLE}"]
            case "put":
                lines = [f"{name} = tensor.insert_slice {half} into {whole}[{offset}] [4] [1] : {HALF} into {WHOLE}"]
            case "launch":
                lines = launch(name, whole, argument, *self.region(scope, [argument], depth))
            case "for":
                body, last = self.region(scope, [argument], depth)
                head = f"scf.for {self.name()} = %c0 to %c3 step %c1 iter_args({argument} = {whole})"
                lines = [f"{name} = {head} -> {WHOLE} {{", *body, f"scf.yield {last} : {WHOLE}", "}"]
            case _:
                body, last = self.region(scope, [], depth)
                lines = [f"{name} = scf.if %c -> {WHOLE} {{", *body, f"scf.yield {last} : {WHOLE}"]
                lines += ["} else {", f"scf.yield {whole} : {WHOLE}", "}"]
        scope[ty].append(name)
        return lines


if __name__ == "__main__":
    sys.stdout.write(chain(int(sys.argv[1])))
