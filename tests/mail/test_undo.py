from tests.mail.maildirs import mail


def test_undo_reverses_the_last_sort_that_moved_anything_and_no_more(dgm, inbox, junk):
    first, second, ham = mail("spam"), mail("spam"), mail("ham")
    for message in (first, second, ham):
        inbox.deliver(message)
        dgm("sort", inbox)
    assert len(dgm("undo", inbox).rows) == 1
    assert dgm("undo", inbox).rows == []
    assert junk.contents() == [first]
    dgm("undo", inbox, "--since", "2d")
    assert inbox.contents() == sorted([first, second, ham])


def test_undone_mail_stays_until_it_is_rescored(dgm, inbox):
    inbox.deliver(spam := mail("spam"))
    dgm("sort", inbox, "--to", ".Wrong")
    dgm("undo", inbox)
    assert dgm("sort", inbox).rows == []
    dgm("sort", inbox, "--to", ".Right", "--rescore")
    assert (inbox / ".Right").contents() == [spam]


def test_undo_follows_what_happened_to_the_mail_since(dgm, inbox, junk):
    read, refetched, deleted, trashed, filed = messages = [mail("spam") for _ in range(5)]
    for message in messages:
        inbox.deliver(message)
    dgm("sort", inbox)
    junk.mark(read, "FS")
    junk.find(refetched).unlink()
    junk.deliver(refetched := b"X-UID: 4\r\n" + refetched.replace(b"\n", b"\r\n"), "S", ",U=4")
    junk.find(deleted).unlink()
    junk.mark(trashed, "T")
    junk.move(filed, inbox / ".Archive")
    junk.deliver(stranger := mail("spam"))
    assert "3 had been moved or deleted" in dgm("undo", inbox).stderr
    assert inbox.contents() == sorted([read, refetched])
    assert inbox.find(read).name.endswith(":2,FS")
    assert junk.contents() == sorted([trashed, stranger])


def test_undo_works_after_the_maildir_has_moved_and_without_a_model(dgm, inbox):
    inbox.deliver(spam := mail("spam"))
    dgm("sort", inbox)
    dgm.model.unlink()
    inbox.path = inbox.path.rename(dgm.folder / "Restored")
    dgm("undo", inbox)
    assert inbox.contents() == [spam]


def test_undo_before_any_sort_does_nothing(dgm, inbox):
    assert "Nothing to put back" in dgm("undo", inbox).stderr
