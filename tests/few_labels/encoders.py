"""A small real ONNX encoder whose vectors a test can work out, and a hub that serves it."""

import base64
import hashlib
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.few_labels.sheets import COMMON, VOCABULARY

DIMENSIONS = 8
TOKENS = ["[UNK]", "[CLS]", *COMMON, *(word for words in VOCABULARY for word in words)]
HUB_NAME = "example/encoder"


def token_vectors(seed=0):
    """The words of a topic lie close together, as a real encoder's would."""
    table = np.random.default_rng(seed).normal(0, 0.3, (len(TOKENS), DIMENSIONS))
    for topic, words in enumerate(VOCABULARY):
        table[[TOKENS.index(word) for word in words], topic] += 1
    return table.astype(np.float32)


def vectors_of_tokens(text, most=None):
    numbers = [TOKENS.index(word) if word in TOKENS else 0 for word in text.split()]
    return token_vectors()[[1, *numbers][:most]]


def write_encoder(folder, table=None, settings=(), depends_on_batch=False):
    """`settings` has the content of further JSON files, by name."""
    table = token_vectors() if table is None else table
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])]
    if depends_on_batch:  # as a quantised model does
        nodes.append(helper.make_node("Slice", ["tokens", "zero", "one"], ["first"]))
        nodes.append(helper.make_node("ReduceMax", ["tokens"], ["most"], axes=[0]))
        nodes.append(helper.make_node("Sum", ["tokens", "first", "most"], ["last_hidden_state"]))
    else:
        nodes.append(helper.make_node("Identity", ["tokens"], ["last_hidden_state"]))
    constants = {"table": table, "zero": np.array([0]), "one": np.array([1])}
    graph = helper.make_graph(
        nodes,
        "encoder",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [None] * 3)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    files = {"tokenizer.json": _tokenizer(), **dict(settings)}
    contents = {name: json.dumps(content).encode() for name, content in files.items()}
    for name, content in {**contents, "onnx/model.onnx": model.SerializeToString()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def _tokenizer():
    start = {"SpecialToken": {"id": "[CLS]", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}},
        },
        "model": {
            "type": "WordLevel",
            "vocab": {token: number for number, token in enumerate(TOKENS)},
            "unk_token": "[UNK]",
        },
    }


def stored_vectors(dgm, *options):
    """By document id, from the export."""
    lines = dgm("store", "export", "-", *options).records[1:]
    return {line["id"]: np.frombuffer(base64.b64decode(line["vector"]), "<f2") for line in lines}


@contextmanager
def hub_with(folder):
    """Yields the address of a hub that has the folder as `HUB_NAME`, and the paths asked of it."""
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    listing = {"id": HUB_NAME, "siblings": [{"rfilename": name} for name in files]}
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            body = files.get(self.path.partition(f"{HUB_NAME}/resolve/")[2].partition("/")[2])
            if self.path.startswith(f"/api/models/{HUB_NAME}"):
                body = json.dumps(listing).encode()
            self.send_response(404 if body is None else 200)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
