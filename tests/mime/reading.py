"""Mails for tests, and the terms that `dgm` reads from them."""

HEAD = "From: Ann <ann@example.org>\nTo: bob@example.net\n"


def mail(body, media_type="text/plain", head=HEAD):
    return f"{head}Content-Type: {media_type}; charset=utf-8\n\n{body}\n"


def multipart(*parts, head=HEAD):
    body = "".join(f"--b\n{part}\n" for part in parts)
    return f"{head}Content-Type: multipart/mixed; boundary=b\n\n{body}--b--\n"


class Terms:
    """What `tokenize --print` shows of one mail."""

    def __init__(self, dgm, raw):
        self.all = dgm("tokenize", "--print", dgm.write("one.eml", raw)).rows[0][2].split()

    @property
    def text(self):
        return " ".join(term for term in self.all if ":" not in term)

    def __getitem__(self, field):
        return [term.partition(":")[2] for term in self.all if term.startswith(f"{field}:")]
