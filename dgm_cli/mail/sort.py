"""`dgm sort`: classify a Maildir's new mail, plan the moves, journal them, and make them."""

import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from dgm_cli.mail.correspondents import follow_user_moves
from dgm_cli.mail.earlier_junk import rescued_earlier_junk
from dgm_cli.mail.options import SortOptions
from dgm_cli.mail.plan import Judgement, SortPlan
from dgm_cli.mail.routes import folders_by_verdict
from dgm_cli.mail.scan import InboxScanner
from dgm_cli.maildir.destinations import doubt_about
from dgm_cli.maildir.folders import prepare_folder, require_maildir
from dgm_cli.maildir.history import prune_journal
from dgm_cli.maildir.journal import locked_journal
from dgm_cli.maildir.moves import MoveResults, make_moves, recover
from dgm_cli.model.model import load_single_label_model
from dgm_cli.parallel.workers import ALONE, Workers
from dgm_cli.records import SILENT, Reporter, counted
from dgm_cli.store.senders import read_senders


def sort_maildir(
    maildir: Path,
    model_path: Path,
    store: Path,
    options: SortOptions,
    workers: Workers = ALONE,
    reporter: Reporter = SILENT,
) -> MoveResults:
    """`store` has the sender rules, and knows the junk that the journal does not."""
    require_maildir(maildir)
    model = load_single_label_model(model_path, "sort", reporter)
    folders = folders_by_verdict(options, model, maildir, reporter)
    with locked_journal(maildir, dry_run=options.dry_run) as journal:
        now = time.time()
        recover(journal, now)
        prune_journal(journal)
        plan = SortPlan(journal, model, folders, options.rescore, now)
        scanner = InboxScanner(maildir, model, plan, options, workers, reporter)
        for judgement in _judge(scanner, store):
            plan.add(judgement)
        if not options.dry_run:
            _prepare_folders(plan, reporter)
        journal.record(plan.entries)
        results = make_moves(journal, plan.moves)
    reporter.note(_summary(plan, results, options.dry_run))
    return results


def _judge(scanner: InboxScanner, store: Path) -> list[Judgement]:
    """Only reading a file shows that it was rescued, which may change the verdict on the others."""
    files = list(scanner.unjudged())
    senders = read_senders(store) if files and scanner.model.positive else None
    judgements = scanner.judge(files, senders)
    scanner.plan.earlier_junk = rescued_earlier_junk(store, scanner.plan, judgements)
    if senders and follow_user_moves(senders, store, scanner.plan, judgements, scanner.reporter):
        judged = {judgement.path for judgement in judgements}
        again = replace(scanner, reporter=SILENT)
        return again.judge([file for file in files if file.path in judged], senders)
    return judgements


def _prepare_folders(plan: SortPlan, reporter: Reporter) -> None:
    """An existing folder that gets no mail is prepared too, as the user may move some there."""
    needed = {plan.folders[move.entry.verdict] for move in plan.moves}
    for folder in dict.fromkeys(plan.folders.values()):
        if folder in needed and (doubt := doubt_about(folder, plan.journal.maildir)):
            reporter.warn(doubt)
        is_wanted = folder in needed or (plan.entries and folder.exists())
        if is_wanted and prepare_folder(folder, plan.journal.maildir):
            reporter.note(f"Created {folder}. Your mail client may need to subscribe to it.")


def _summary(plan: SortPlan, results: MoveResults, dry_run: bool) -> str:
    verb = "would move" if dry_run else "moved"
    destinations = Counter(move.folder for move in results.done)
    moves = ", ".join(f"{number:,} to {folder}" for folder, number in destinations.items())
    left = {
        "flagged, answered or trashed": plan.protected,
        "that you moved back": plan.rescued,
        "whose sender is allowed": plan.allowed,
        "unreadable": plan.deferred,
    }
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left.items() if number)
    summary = f"Judged {counted(plan.judged, 'mail')}; {verb} {moves or 'none'}"
    return f"{summary}; left {reasons}." if reasons else f"{summary}."
