from dgm_cli.cli.options import ModelLocation
from dgm_cli.cli.output import Format, Output
from dgm_cli.options import COUNT_OR_ZERO, FLAG, option
from dgm_cli.records import Reporter


def run(
    *,
    location: ModelLocation,
    top: int | None = option(
        None, COUNT_OR_ZERO, "Features and support vectors to name; 0 for all. Default: 10.", "K"
    ),
    set_aside: bool = option(False, FLAG, "List only the mail that training took for mislabelled."),
    output: Output,
    reporter: Reporter,
) -> None:
    """Say what a model is: its recipe, classes, margin, support vectors and strongest features.

    Example:

    \b
      dgm inspect --top 5
    """
    from dgm_cli.cli.views.model import model_summary
    from dgm_cli.model.describe import describe_model, list_set_aside
    from dgm_cli.model.model import load_model

    model = load_model(location.path)
    if set_aside and top is not None:
        reporter.warn("--top has no effect: --set-aside lists all such mail. Leave it out.")
    top = 10 if top is None else top
    if set_aside:
        output.write(("id", "label", "text"), list_set_aside(model))
    elif output.chosen is Format.TABLE:
        print(*model_summary(describe_model(model, top)), sep="\n")
    else:
        output.write_facts(describe_model(model, top))
