import pytest


@pytest.fixture(scope="session")
def rhyme(dgm_in, samples):
    """mary <unk> little lamb ×3 mary <unk> little lamb <unk> fleece <unk> white snow. Read only."""
    dgm, folder = dgm_in("rhyme"), samples / "rhyme"
    lists = "--stop-words", folder / "stop-words.txt", "--vocabulary", folder / "dictionary.txt"
    dgm("tokenize", folder / "rhyme.txt", *lists)
    return dgm


@pytest.fixture(scope="session")
def five(dgm_in):
    """Five labelled documents over seven words. Read only."""
    dgm = dgm_in("five")
    spam = ["cheap pills cheap", "Cheap loan!"]
    ham = ["lunch today?", "loan meeting today", "meeting notes"]
    rows = [f"spam\t{text}\n" for text in spam] + [f"ham\t{text}\n" for text in ham]
    dgm("tokenize", dgm.write("five.tsv", "".join(rows)))
    return dgm
