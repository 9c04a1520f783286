"""Matcher for llama.cpp GBNF grammars, implemented by translation to a recursive regex."""

import regex

TOKEN_PATTERN = regex.compile(
    r'"((?:[^"\\]|\\.)*)"|(\[(?:[^]\\]|\\.)*]|{[\d,]+}|[)|?*+])|(\()|(\w+)'
)


def is_accepted_by_grammar(grammar, text):
    rules = (line.split(" ::= ", 1) for line in grammar.split("\n") if line)
    named_groups = "".join(
        f"(?<{name}>{''.join(map(translate_token, TOKEN_PATTERN.finditer(body)))})"
        for name, body in rules
    )
    return bool(regex.fullmatch(f"(?(DEFINE){named_groups})(?&root)", text))


def translate_token(token):
    literal, regex_syntax, open_parenthesis, rule_name = token.groups()
    if literal is not None:
        unescaped_text = regex.sub(
            r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], literal
        )
        return f"(?:{regex.escape(unescaped_text)})"
    return regex_syntax or ("(?:" if open_parenthesis else f"(?&{rule_name})")
