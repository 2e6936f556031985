"""The Python API: the main job, with plain arguments and nothing printed."""

from dgm_cli.api.classifier import TextClassifier as TextClassifier
from dgm_cli.api.models import load_model as load_model
from dgm_cli.api.models import save_model as save_model
from dgm_cli.api.predictions import Prediction as Prediction
from dgm_cli.api.predictions import predict as predict
from dgm_cli.api.predictions import predict_frame as predict_frame
from dgm_cli.api.predictions import predict_texts as predict_texts
from dgm_cli.api.stores import tokenize as tokenize
from dgm_cli.api.stores import train_nb as train_nb
from dgm_cli.api.stores import train_nn as train_nn
from dgm_cli.api.stores import train_svm as train_svm
from dgm_cli.api.training import train as train
from dgm_cli.model.model import Model as Model
