"""Model files, which Python and the commands share."""

from dgm_cli.files import PathName
from dgm_cli.model import model as model_file
from dgm_cli.model.model import Model
from dgm_cli.options import PATH, bad_argument
from dgm_cli.records import WARNINGS_ONLY


def load_model(path: PathName) -> Model:
    """Of a `Model`, only `labels` and `is_multi_label` are public."""
    return model_file.load_model(PATH.check("path", path), WARNINGS_ONLY)


def save_model(model: Model, path: PathName) -> None:
    """Write a file for `load_model` and `dgm predict --model`, whole or not at all."""
    check_model(model)
    destination = PATH.check("path", path)
    model_file.check_model_destination(destination)
    model_file.save_model(model, destination)


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        wanted = "what load_model or a trainer returns, or the model_ of a TextClassifier"
        raise bad_argument("model", model, wanted)
