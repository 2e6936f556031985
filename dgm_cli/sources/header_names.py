"""The header names by which mail is told from other text."""

# People and logs write the first kind of name too; only mail software writes the second.
EVERYDAY_NAMES = frozenset({"from", "to", "cc", "bcc", "subject", "date", "sender", "received"})
TECHNICAL_NAMES = frozenset(
    {"return-path", "delivered-to", "message-id", "mime-version", "content-type", "reply-to"}
    | {"content-transfer-encoding", "in-reply-to", "dkim-signature", "authentication-results"}
    | {"envelope-to", "x-original-to", "x-mailer", "x-mozilla-status", "x-dgm-status", "list-id"}
)
