"""Mail drawn from a seed, whose two kinds overlap a little, in English or Chinese."""

import numpy as np

from tests.corpora import deliver

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VOCABULARIES = {
    "english": [first + second for first in _SYLLABLES[:30] for second in _SYLLABLES],
    "chinese": [chr(0x4E00 + 7 * number) for number in range(2_100)],
}


class Post:
    """Each call gives mail that no earlier call gave."""

    def __init__(self, seed=0, language="english"):
        self._words = _VOCABULARIES[language]
        self._joiner = "，" if language == "chinese" else " "
        common, ham, spam = np.random.default_rng(1).dirichlet(np.full(len(self._words), 0.1), 3)
        self._common, self._own = common, {"ham": ham, "spam": spam}
        self._random = np.random.default_rng(seed)
        self._serial = seed * 1_000_000

    def text(self, kind):
        plainness = self._random.uniform(0.3, 0.6)
        chances = plainness * self._own[kind] + (1 - plainness) * self._common
        return self._joiner.join(self._random.choice(self._words, 50, p=chances))

    def mail(self, text):
        self._serial += 1
        return (
            f"From: sender{self._serial}@example.org\nSubject: note {self._serial}\n"
            f"Content-Type: text/plain; charset=utf-8\n\n{text}\n"
        ).encode()

    def send(self, maildir, kind, count):
        """Deliver that many mails, and give their paths."""
        return [self.send_text(maildir, self.text(kind)) for _ in range(count)]

    def send_text(self, maildir, text):
        content = self.mail(text)
        deliver(maildir, self._serial, content)
        return maildir / "cur" / f"{self._serial}:2,S"


def account(dgm, post, good=400, junk=80):
    """Fill the folders ham and spam."""
    post.send(dgm.folder / "ham", "ham", good)
    post.send(dgm.folder / "spam", "spam", junk)


def learn(dgm):
    return dgm("tokenize", "-q", "ham=ham", "spam=spam")
