"""Finding a title column and the body column that goes with it, by their names."""

import re
from collections.abc import Sequence
from itertools import product

# Names are compared without spaces and punctuation. The earlier a name, the surer it is.
_TITLES = (
    *("title", "summary", "headline", "subject", "subjectline", "heading", "shortdescription"),
    *("标题", "標題", "主题", "主題", "主旨", "概要", "摘要", "题目", "題目", "タイトル", "件名"),
)
_BODIES = (  # in groups, within which none is surer than another
    ("text", "selftext", "文本", "テキスト"),
    ("body", "content", "contents", "message", "review", "正文", "内容", "內容", "本文"),
    ("description", "abstract", "article", "描述", "说明", "說明"),
    ("details", "shortdescription", "question", "post", "summary", "摘要", "详情", "詳情", "詳細"),
    ("comment", "comments", "评论", "評論"),
)
# What either name may begin with, while the other does not: Amazon has `summary` and `reviewText`.
_KINDS = (
    *("", "issue", "ticket", "case", "review", "post", "article", "news", "email", "message"),
    *("question", "工单", "问题", "問題", "评论", "評論", "新闻", "新聞", "文章", "邮件", "郵件"),
)


def title_and_body(names: Sequence[str]) -> tuple[str, str] | None:
    """Such as `summary` and `description`, or `review_headline` and `review_body`.

    `job title` is the title of a `job description`, but not of a `comment`.
    """
    by_letters: dict[str, list[str]] = {}
    for name in names:
        by_letters.setdefault(re.sub(r"[\W_]+", "", name), []).append(name)
    titles = [
        (by_letters[letters][0], letters.removesuffix(word))
        for word in _TITLES
        for letters in sorted((each for each in by_letters if each.endswith(word)), key=len)
    ]
    for group, (title, prefix) in product(_BODIES, titles):
        for prefixes in ([prefix], _KINDS if prefix in _KINDS else []):
            spellings = map("".join, product(prefixes, group))
            bodies = [
                name for each in spellings for name in by_letters.get(each, ()) if name != title
            ]
            if bodies:
                return (title, bodies[0]) if len(bodies) == 1 else None
    return None


def lone_title(names: Sequence[str]) -> str | None:
    """For a sheet that has no body, such as Jira's list of issues."""
    return next((word for word in _TITLES if word in names), None)
