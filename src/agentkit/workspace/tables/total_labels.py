"""Recognition of labels that name an aggregate, in the languages of common spreadsheets."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

type Function = Literal["sum", "mean", "median", "deviation", "minimum", "maximum", "count"]

_SUBTOTAL_WORDS = (
    "subtotal subtotals subtotale subtotaal zwischensumme teilergebnis delsumma välisumma"
    " mezisoučet részösszeg подытог 小计 小計 소계"
)
_WORDS_BY_FUNCTION: dict[Function, str] = {
    "sum": (
        f"{_SUBTOTAL_WORDS} total totals totale totales totali totais totaux totaal totalt"
        " eindtotaal hovedtotal totalsumma totalsum sum summe suma soma somma somme summa gesamt"
        " insgesamt gesamtsumme gesamtbetrag gesamtergebnis ergebnis result résultat resultado"
        " risultato overall ialt yhteensä razem ogółem łącznie celkem součet spolu súčet ukupno"
        " skupaj kokku összesen összeg végösszeg toplam jumlah tổng σύνολο άθροισμα итог"
        " итого всего"
        ' сумма разом всього підсумок общо المجموع الإجمالي סה״כ סה"כ कुल योग รวม ผลรวม'
        " 合计 合計 总计 總計 総計 集計 汇总 匯總 总和 共计 합계 총계 총합계 요약"
    ),
    "mean": (
        "average avg mean mittelwert durchschnitt moyenne promedio media média gemiddelde medel"
        " średnia průměr átlag ortalama среднее 平均 平均值 평균"
    ),
    "median": "median médiane mediana медиана 中位数 中央値",
    "deviation": "stdev stddev std standardabweichung 标准差",
    "minimum": "min minimum mínimo minimo минимум 最小 最小值",
    "maximum": "max maximum máximo massimo максимум 最大 最大值",
    "count": "count anzahl nombre cuenta contagem conteggio aantal antal количество 计数 個数",
}
_FUNCTIONS_BY_WORD = {
    word: function for function, words in _WORDS_BY_FUNCTION.items() for word in words.split()
}
_SUBTOTAL_QUALIFIERS = frozenset({"sub", "sous", "ara", "parcial", "parziale", "промежуточный"})
_QUALIFIERS = _SUBTOTAL_QUALIFIERS | frozenset(
    "grand général general geral generale complessivo genel celkový końcowa kaikki общий загальний"  # noqa: SIM905
    " γενικό cộng keseluruhan all dev".split()
)
_SEPARATORS = " \t\xa0:：()（）[]*.,=_-"
_SEPARATOR_TABLE = str.maketrans(dict.fromkeys(_SEPARATORS, " "))
# These scripts put no space between a group's name and the word, but may put one inside the word.
_UNSPACED_WORDS = [word for word in _FUNCTIONS_BY_WORD if word[0] >= "\u3000"]
_UNSPACED_WORD = re.compile("|".join(map(" *".join, sorted(_UNSPACED_WORDS, key=len)[::-1])))


# These are also common names and values, so they are exact labels only below another total.
_WEAK_WORDS = frozenset(
    word
    for word, function in _FUNCTIONS_BY_WORD.items()
    if function not in ("sum", "mean")
    or word in ("media", "média", "result", "résultat", "resultado", "risultato", "overall")
)
_SEPARATOR = r"[\s\pZ\x{feff}:：()（）\[\]*.,=_-]"


def _build_alternation(words: Iterable[str]) -> str:
    return "|".join((" *" if word in _UNSPACED_WORDS else "").join(word) for word in sorted(words))


_ANY_WORD = _build_alternation([*_FUNCTIONS_BY_WORD, *_QUALIFIERS])
_STRONG_WORD = _build_alternation({*_FUNCTIONS_BY_WORD, "i alt"} - _WEAK_WORDS)
EXACT_LABEL_PATTERN = (
    f"(?i)(?:{_SEPARATOR}|{_ANY_WORD})*(?:{_STRONG_WORD})(?:{_SEPARATOR}|{_ANY_WORD})*"
)
"""RE2 pattern that fully matches every exact label that is not weak."""
PARTIAL_LABEL_PATTERN = (
    f"(?i)(?:^|{_SEPARATOR})(?:{_STRONG_WORD}|result)(?:$|{_SEPARATOR})"
    f"|{_build_alternation(_UNSPACED_WORDS)}"
)
"""RE2 pattern that occurs in the label of every sum or mean."""


class TotalLabel(NamedTuple):
    function: Function
    is_exact: bool
    """False if the label has other words, as "North Total" and "Colgate Total" do."""
    is_subtotal: bool
    is_weak: bool


def may_contain_total_label(cells: list[str]) -> bool:
    """Test a whole row, several times faster than `parse_total_label` on each cell."""
    return not _FUNCTIONS_BY_WORD.keys().isdisjoint(_split_words(" ".join(cells)))


def may_start_exact_label(prefix: str) -> bool:
    """Return whether some exact label starts with `prefix`."""
    if not (prefix.isascii() and prefix[:2].isalnum()):
        return True
    prefix = prefix.lower()
    return any(
        word.startswith(prefix) or prefix.startswith(word)
        for word in (*_FUNCTIONS_BY_WORD, *_QUALIFIERS)
    )


@lru_cache(maxsize=4096)
def parse_total_label(cell: str) -> TotalLabel | None:
    """Return the aggregate that `cell` names, or None."""
    words = _split_words(cell) if len(cell) <= 100 else []
    functions = [_FUNCTIONS_BY_WORD[word] for word in words if word in _FUNCTIONS_BY_WORD]
    if not functions:
        return None
    return TotalLabel(
        next((function for function in functions if function != "sum"), "sum"),
        all(word in _FUNCTIONS_BY_WORD or word in _QUALIFIERS for word in words),
        any(word in _SUBTOTAL_QUALIFIERS or word in _SUBTOTAL_WORDS.split() for word in words),
        all(word in _WEAK_WORDS for word in words if word in _FUNCTIONS_BY_WORD),
    )


def _split_words(text: str) -> list[str]:
    text = text.lower().replace("i alt", "ialt")
    if not text.isascii():
        text = _UNSPACED_WORD.sub(lambda match: f" {match[0].replace(' ', '')} ", text)
    return text.translate(_SEPARATOR_TABLE).split()
