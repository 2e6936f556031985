from dgm_cli.cli.options import ModelLocation
from dgm_cli.records import Reporter
from dgm_cli.spamd.options import ServeOptions


def run(*, location: ModelLocation, options: ServeOptions, reporter: Reporter) -> None:
    """Answer spamc, Exim and other clients of SpamAssassin's spamd, in milliseconds.

    A score of 5.0 or more is spam. A retrained model and new sender rules are used at once.
    SIGTERM stops the server, after it has answered the requests in hand.

    Example:

    \b
      dgm serve --store ~/.dgm --socket ~/dgm.sock
    """
    from dgm_cli.spamd.server import serve

    serve(location.path, location.senders_store, options, reporter)
