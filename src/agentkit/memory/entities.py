"""Entity extraction from facts, which links them for retrieval."""

import re

_FILLER_WORDS = re.compile(
    r"\b(?:from now on|these days|now|actually|currently|any ?more|instead)\b,?|现在|目前|已经|改"
    r"|了\W*$|[.!。！]+$",
    re.IGNORECASE,
)
_RELATION = re.compile(
    r"(.{1,60}?)(?: (?:manages|owns|leads|heads|is responsible for|is in charge of|is on call for"
    r"|runs on|runs|maintains|operates|supports|uses|needs|hosts"
    r"|depends on|reports to|belongs to|works (?:in|on|at|for|with)|sits in|lives in|manage|own"
    r"|(?:is|are) (?:\w+ed by|run by|part of|in|on|(?:the|an?) \w+ (?:of|for))|is|are) "
    r"|负责|管理|拥有|属于|依赖|维护|领导|使用|是)(.{1,60})"
)
_ENTITY_AFFIXES = re.compile(
    r"^(?:the|an?|our) | (?:team|service|project|group)$|团队$|服务$|项目$"
)


def extract_entities(fact: str) -> set[str]:
    """Return the entities of a relation such as "Platform owns api", or an empty set."""
    match = _RELATION.fullmatch(" ".join(_FILLER_WORDS.sub("", fact).split()).lower())
    entity_names = (
        {_ENTITY_AFFIXES.sub("", entity_name.strip()) for entity_name in match.groups()}
        if match
        else set()
    )
    return entity_names - {"", "i", "we", "it", "user", "我", "我们"}
