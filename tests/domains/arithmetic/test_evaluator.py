import pytest

EXPECTED_VALUES = {
    "0.1 + 0.2": 0.3,
    "19.99 * 3": 59.97,
    "1 / 3 * 3": 1,
    "2 / 3": 2 / 3,
    "2^10": 1024,
    "1 + 2^3^2": 513,
    "-2^2": -4,
    "2^-2": 0.25,
    "2^100": 2**100,
    "10^200 + 1 - 10^200": 1,
    "1000^(1/3)": 10,
    "round(1000 * (1 + 0.05/365)^3650, 2)": 1648.66,
    "6 × 7 ÷ 4": 10.5,
    "（１＋２）×３＝？": 9,
    "10 x 3": 30,
    "1.5e3 + .5": 1500.5,
    "17 % 5": 2,
    "17 // 5": 3,
    "15% of 80": 12,
    "80 * 15%": 12,
    "80 + 15% * 80": 92,
    "round(2.5)": 3,
    "round(-2.675, 2)": -2.68,
    "round(1250, -2)": 1300,
    "sqrt(144) + abs(-1)": 13,
    "floor(sqrt(2)^2)": 2,
    "exp(200)": 7.225973768125749e86,
    "round(pi * 2^2, 3)": 12.566,
    "min(3, 1.5)": 1.5,
    "max(1,2)": 2,
    "sum([0.1, 0.2]) + sum(100, 200) + mean(1, 2)": 301.8,
}
EXPECTED_ERRORS = {
    "1,234 + 5": "Write numbers as 1234.5",
    "1,5 * 2": "comma",
    "sum(1,200, 300)": "comma",
    "80 + 15%": "80 * 1.15",
    "15% 80": "ambiguous",
    "6 / 15% of 80": "ambiguous",
    "price * 2": "'price' is not defined",
    "log(100)": "ln, log10",
    "1 / 0": "division by zero",
    "0^-1": "division by zero",
    "ln(0)": "undefined",
    "sqrt(-1)": "not a real number",
    "9^9^9^9": "outside the range",
    "0.1^99999999": "outside the range",
    "1e999999999": "outside the range",
    "round(1, 10^9)": "digits",
    "2²": "not supported",
    "2 # 3": "not supported",
    "1 < 2": "not supported",
    "1+" * 600 + "1": "maximum of 1000",
    **dict.fromkeys(
        ["", "2(3)", "1 000", "0x10", "2j", "[1] * 3", "sum([1] + [2], 3)", "[1]", "1 or 2"],
        "as in (2 + 3.5) * 4^2",
    ),
}


def test_values_are_exact(harness):
    for expression, expected_value in EXPECTED_VALUES.items():
        result = harness.expect_result("evaluate_expression", expression=expression)
        assert result == {"value": expected_value}, expression
        assert type(result["value"]) is type(expected_value), expression


def test_invalid_or_ambiguous_input_is_an_error_with_a_hint(harness):
    for expression, expected_message in EXPECTED_ERRORS.items():
        assert expected_message in harness.expect_error(
            "evaluate_expression", expression=expression
        ), expression


@pytest.mark.parametrize("expression", ["17 * 23", "17 * 23 = ?"])
def test_view_shows_expression_and_value(harness, expression):
    assert (
        harness.call_tool("evaluate_expression", expression=expression).view.text == "17 * 23 = 391"
    )
