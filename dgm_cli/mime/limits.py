"""How much of each thing a message may hold. Together they bound the time and memory it takes."""

from typing import NamedTuple

from dgm_cli.errors import DataError

MAX_MESSAGE_BYTES = 256 << 20
MAX_DEPTH = 100
TOO_LARGE = f"the message is over {MAX_MESSAGE_BYTES >> 20} MiB, the limit. Judge it by hand."
TOO_DEEP = f"the message nests over {MAX_DEPTH} levels of parts, the limit. Judge it by hand."


class MailLimitError(DataError):
    """A message is past one of the limits."""


class Limit(NamedTuple):
    most: int
    wording: str


HEADER_BYTES = Limit(8 << 20, "8 MiB of headers")
TEXT_BYTES = Limit(32 << 20, "32 MiB of text")
PARTS = Limit(100_000, "100,000 parts")
TAGS = Limit(2_000_000, "2,000,000 HTML tags and entities")
LINES = Limit(1_000_000, "1,000,000 lines of headers and text")
LINKS = Limit(1_000_000, "1,000,000 links")
# Each multipart is searched for its own boundary, so nesting multiplies the work.
NESTED_BYTES = Limit(2 << 30, "2 GiB of parts, summed over its levels of nesting")
_TOO_SMALL_FOR_ANY_COUNT = 256 << 10  # bytes


class Usage:
    """What one message has used of each limit, in all its parts together."""

    def __init__(self, message_bytes: int) -> None:
        # Counting lines, tags and links would add a tenth to the time of ordinary mail.
        self.is_worth_counting = message_bytes > _TOO_SMALL_FOR_ANY_COUNT
        # Past their limits a mail is not refused, only read less closely.
        self.attached_bytes = 0
        self.styled = 0  # tags and CSS rules
        self._used: dict[str, int] = {}

    def add(self, limit: Limit, amount: int) -> None:
        """Call this before the work that it accounts for."""
        used = self._used[limit.wording] = self._used.get(limit.wording, 0) + amount
        if used > limit.most:
            raise MailLimitError(
                f"the message has over {limit.wording}, the limit. Judge it by hand."
            )
