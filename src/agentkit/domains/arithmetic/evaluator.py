"""Arithmetic evaluator that runs simpleeval on fractions, so decimal results are exact."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, DecimalException, Overflow, Underflow
from fractions import Fraction
from typing import Any

from simpleeval import FunctionNotDefined, InvalidExpression, SimpleEval

from agentkit.errors import AgentkitError

MAX_EXPRESSION_LENGTH = 1000
MAX_EXPONENT = 300
"""Magnitudes stay within 1e-300 to 1e300, which every JSON parser can represent."""
MAX_FRACTION_BITS = 100_000
IRRATIONAL_DIGITS = 40

# Not NFKC normalisation, which would turn 2² into 22.
_SYMBOLS: dict[int, str] = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {
    ord(symbol): text for symbol, text in zip("×✕÷−–", "**/--", strict=True)
}
_NUMBER = r"(?<![\w.])(\d+\.?\d*|\.\d+)"
_CONSTANTS = {
    "pi": Fraction("3.141592653589793238462643383279502884197"),
    "e": Fraction("2.718281828459045235360287471352662497757"),
}
_SYNTAX_HINT = "Use numbers, + - * / ^ and parentheses, as in (2 + 3.5) * 4^2."
_RANGE_ERROR = f"a value is outside the range 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}."


class ExpressionError(AgentkitError):
    """Error for an invalid or ambiguous expression, with the accepted syntax in its message."""


def compute_value(expression: str) -> int | float:
    """Return the value of `expression`: an exact integer, or the nearest float."""
    try:
        return _Evaluator().compute_value(_normalize_expression(expression))
    except ExpressionError as error:
        reason = str(error)
    except ZeroDivisionError:
        reason = "division by zero is undefined."
    except Overflow, Underflow:
        reason = _RANGE_ERROR
    except DecimalException:
        reason = "the result is not a real number. Check the operands of roots and logarithms."
    except FunctionNotDefined as error:
        names = ", ".join(sorted(_Evaluator().functions))
        reason = f"{error.func_name} is not a supported function. Use one of {names}."
    except InvalidExpression, SyntaxError, TypeError, ValueError, RecursionError:
        reason = f"the syntax or a function's arguments are invalid. {_SYNTAX_HINT}"
    raise ExpressionError(f"Cannot evaluate {expression[:80]!r}: {reason}")


def _normalize_expression(expression: str) -> str:
    """Return `expression` in Python syntax. Reject notation that has two interpretations."""
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(f"it exceeds the maximum of {MAX_EXPRESSION_LENGTH} characters.")
    text = " ".join(expression.translate(_SYMBOLS).lower().split()).rstrip(" =?")
    if unsupported_match := re.search(r"[^a-z\d.,+\-*/^%()\[\] ]", text, re.ASCII):
        raise ExpressionError(f"{unsupported_match[0]!r} is not supported. {_SYNTAX_HINT}")
    if re.search(r"\d,\d{3}(?!\d)", text) or (
        re.search(r"\d,\d", text) and (", " in text or not re.search(r"[a-z]\(", text))
    ):
        raise ExpressionError(
            "a comma between digits is ambiguous. Write numbers as 1234.5, and put a space "
            "after a comma between arguments."
        )
    text = re.sub(r"(?<=[\d)])(?<!\b0) ?x ?(?=[\d(.-])", "*", text).replace("^", "**")
    return _expand_percentages(text)


def _expand_percentages(text: str) -> str:
    """Rewrite each percentage that is a factor. A `%` between two operands is the remainder."""
    if not re.search(rf"(?:/|\*\*) ?{_NUMBER} ?% ?of\b", text):
        text = re.sub(rf"{_NUMBER} ?% ?(?:of\b|\*(?!\*))", r"(\1/100)*", text)
    text = re.sub(rf"(^|[*/] ?){_NUMBER}%(?=$|[),]| [-+/] )", r"\1(\2/100)", text)
    if re.search(r"%(?! ?[\d(.])|\S% ", text):
        raise ExpressionError(
            "this use of % is ambiguous. Write a percentage as a factor (80 * 0.15, or 80 * 1.15 "
            "to add 15%), and a remainder as 80 % 15."
        )
    return text


def _flatten_arguments(arguments: tuple[Any, ...]) -> list[Fraction]:
    """Return the operands of either call form, `sum(1, 2)` or `sum([1, 2])`."""
    is_list = len(arguments) == 1 and isinstance(arguments[0], list)
    return list(arguments[0] if is_list else arguments)


def _round_half_up(value: Fraction, digit_count: Fraction = Fraction(0)) -> Fraction:
    """Round ties away from zero. Python's `round` would give 2 for 2.5."""
    if digit_count.denominator != 1 or abs(digit_count) > MAX_EXPONENT:
        raise ExpressionError(f"round takes a whole number of digits, up to {MAX_EXPONENT}.")
    scale = Fraction(10) ** int(digit_count)
    magnitude = math.floor(abs(value) * scale + Fraction(1, 2)) / scale
    return -magnitude if value < 0 else magnitude


def _count_bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


class _Evaluator:
    """Single-use simpleeval wrapper that tracks whether any operation was approximate."""

    def __init__(self) -> None:
        self._is_approximate = False
        self.functions: dict[str, Callable[..., Any]] = {
            "abs": abs,
            "round": _round_half_up,
            "floor": lambda value: Fraction(math.floor(self._drop_guard_digits(value))),
            "ceil": lambda value: Fraction(math.ceil(self._drop_guard_digits(value))),
            "min": lambda *values: min(_flatten_arguments(values)),
            "max": lambda *values: max(_flatten_arguments(values)),
            "sum": lambda *values: sum(_flatten_arguments(values), Fraction(0)),
            "mean": self._compute_mean,
            "pow": self._compute_power,
            "sqrt": lambda value: self._compute_approximation(Context.sqrt, value),
            "exp": lambda value: self._compute_approximation(Context.exp, value),
            "ln": lambda value: self._compute_approximation(Context.ln, value),
            "log10": lambda value: self._compute_approximation(Context.log10, value),
        }

    def compute_value(self, text: str) -> int | float:
        operators = {
            ast.Add: operator.add,
            ast.Sub: operator.sub,
            ast.Mult: operator.mul,
            ast.Div: operator.truediv,
            ast.FloorDiv: lambda left, right: Fraction(left // right),
            ast.Mod: operator.mod,
            ast.Pow: self._compute_power,
            ast.USub: operator.neg,
            ast.UAdd: operator.pos,
        }
        evaluator = SimpleEval(operators, self.functions, names={})
        handlers: dict[type, Callable[[Any], object]] = {
            node_type: evaluator.nodes[node_type]
            for node_type in (ast.BinOp, ast.UnaryOp, ast.Call)
        }
        handlers[ast.Constant] = lambda node: self._parse_literal(text, node)
        handlers[ast.Name] = self._get_constant
        evaluator.nodes = dict.fromkeys(
            handlers, lambda node: self._check_number(handlers[type(node)](node))
        )
        evaluator.nodes[ast.List] = lambda node: [evaluator.eval(text, item) for item in node.elts]
        value = self._check_number(evaluator.eval(text, ast.parse(text, mode="eval").body))
        if value.denominator == 1 and not self._is_approximate:
            return int(value)
        nearest_float = float(value)
        return (
            int(nearest_float)
            if nearest_float.is_integer() and abs(nearest_float) < 2**53
            else nearest_float
        )

    @staticmethod
    def _check_number(value: object) -> Fraction:
        if not isinstance(value, Fraction):
            raise TypeError(f"expected a number, not {type(value).__name__}")
        limit = 10**MAX_EXPONENT
        if value and not Fraction(1, limit) <= abs(value) <= limit:
            raise ExpressionError(_RANGE_ERROR)
        if _count_bits(value) > MAX_FRACTION_BITS:
            raise ExpressionError("an intermediate value has too many digits. Round it first.")
        return value

    @staticmethod
    def _parse_literal(text: str, node: ast.Constant) -> Fraction:
        """Parse the source text of `node`, because its float value is already rounded."""
        literal = text[node.col_offset : node.end_col_offset]
        if not re.fullmatch(r"[\d.]+(?:e[+-]?\d+)?", literal):
            raise ValueError(f"{literal} is not a decimal number")
        if abs(Decimal(literal).adjusted()) > MAX_EXPONENT:
            raise ExpressionError(_RANGE_ERROR)
        return Fraction(literal)

    def _get_constant(self, node: ast.Name) -> Fraction:
        if node.id not in _CONSTANTS:
            raise ExpressionError(f"the name {node.id!r} is not defined. Replace it with a number.")
        self._is_approximate = True
        return _CONSTANTS[node.id]

    def _drop_guard_digits(self, value: Fraction) -> Fraction:
        """Remove approximation error, so that floor(sqrt(2)^2) is 2."""
        return round(value, IRRATIONAL_DIGITS - 15) if self._is_approximate else value

    @staticmethod
    def _compute_mean(*arguments: Any) -> Fraction:
        values = _flatten_arguments(arguments)
        return sum(values, Fraction(0)) / len(values)

    def _compute_power(self, base: Fraction, exponent: Fraction) -> Fraction:
        is_integer = exponent.denominator == 1
        if is_integer and _count_bits(base) * abs(exponent) <= MAX_FRACTION_BITS // 10:
            return base ** int(exponent)
        return self._compute_approximation(Context.power, base, exponent)

    def _compute_approximation(
        self, function: Callable[..., Decimal], *operands: Fraction
    ) -> Fraction:
        """Apply a `decimal` function, and round its result to `IRRATIONAL_DIGITS` digits."""
        # Enough precision to hold any operand in range, such as 1 + 1e-300.
        context = Context(prec=MAX_EXPONENT + 100, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT)
        context.traps[Underflow] = True
        decimals = [context.divide(value.numerator, value.denominator) for value in operands]
        result = function(context, *decimals)
        if not result.is_finite():
            raise ExpressionError("the result is undefined for an operand of zero.")
        self._is_approximate = True
        return Fraction(Context(prec=IRRATIONAL_DIGITS).plus(result))
