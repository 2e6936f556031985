"""What the receiving server found out about a mail's sender: Authentication-Results (RFC 8601)."""

import re
from typing import NamedTuple

from dgm_cli.mime.values import without_comments
from dgm_cli.records import HeaderValues

_MOST_FIELDS, _LONGEST_FIELD = 40, 4_000
_CLAUSE = re.compile(r'(?:[^;"]++|"(?:[^"\\]++|\\.)*+"?)++', re.DOTALL)
_RESULT = re.compile(r"\s*+([a-z0-9-]++)\s*+(?:/\s*+\d++\s*+)?=\s*+([a-z]++)(.*)", re.DOTALL)
# iCloud names itself after each check, as `dmarc.icloud.com` and `spf.icloud.com`.
_CHECKER = re.compile(r"\A(?:arc|bimi|dkim(?:-verifier)?|dmarc|spf)\.(?=.*\.)")
_SENDER_CHECKS = ("spf", "dkim", "auth")  # `iprev` and `arc` pass for anybody


class CheckResult(NamedTuple):
    method: str  # such as `dkim`
    result: str  # such as `pass`
    properties: str  # such as `header.d=example.org`


def check_results(headers: HeaderValues) -> list[CheckResult]:
    """From the fields of the topmost field's server, which may write one for each check.

    The sender may have written a field in that server's name, but only below the real ones. So
    the first field to report a method has the last word on it.
    """
    fields = [_parse(value) for value in headers.get("authentication-results", ())[:_MOST_FIELDS]]
    results: list[CheckResult] = []
    for server, found in fields:
        if server == fields[0][0]:
            reported = {each.method for each in results}
            results += [each for each in found if each.method not in reported]
    return results


def failed_authentication(headers: HeaderValues) -> bool:
    """Whether DMARC failed or, without a DMARC result, nothing passed. False if nobody checked."""
    if "authentication-results" not in headers:
        return False
    results = check_results(headers)
    dmarc = {each.result for each in results if each.method == "dmarc"}
    if "pass" in dmarc and _is_contradicted(headers, results):
        dmarc.remove("pass")
    if dmarc & {"pass", "fail"}:
        return "fail" in dmarc
    return not any(each.result == "pass" and each.method in _SENDER_CHECKS for each in results)


def _is_contradicted(headers: HeaderValues, results: list[CheckResult]) -> bool:
    """Whether a DMARC pass is the sender's addition. A real one needs SPF or DKIM to pass."""
    _, topmost = _parse(headers["authentication-results"][0])
    checks = [each for each in results if each.method in ("spf", "dkim")]
    is_lower = all(each.method != "dmarc" for each in topmost)
    both_ran = len({each.method for each in checks}) == 2
    return is_lower and both_ran and all(each.result != "pass" for each in checks)


def _parse(value: str) -> tuple[str, list[CheckResult]]:
    """The server's name and its results. Microsoft's servers leave the name out."""
    clauses = _CLAUSE.findall(without_comments(value[:_LONGEST_FIELD]).lower())
    results = [CheckResult(*found.groups()) for found in map(_RESULT.match, clauses) if found]
    is_named = clauses and not _RESULT.match(clauses[0])
    name = "".join(clauses[0].split()[:1]).strip('"') if is_named else ""
    return _CHECKER.sub("", name), results
