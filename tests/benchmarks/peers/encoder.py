"""A bare onnxruntime loop at its best: all cores, and batches sorted by length."""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from huggingface_hub import try_to_load_from_cache
from tokenizers import Padding, Tokenizer

BATCH = 32

name, weights, path = sys.argv[1:]
tokenizer = Tokenizer.from_file(try_to_load_from_cache(name, "tokenizer.json")).compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(try_to_load_from_cache(name, weights), options)
with open(path, encoding="utf-8", newline="\n") as lines:
    texts = [line.rstrip("\n").partition("\t")[2] for line in lines]
order = np.argsort([len(each) for each in tokenizer.encode_batch(texts, padding=None)])

vectors = []
for start in range(0, len(texts), BATCH):
    batch = [texts[number] for number in order[start : start + BATCH]]
    encodings = tokenizer.encode_batch(batch, padding=Padding())
    ids = np.array([each.ids for each in encodings])
    mask = np.array([each.attention_mask for each in encodings])
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    tokens = session.run(None, feed)[0]
    vectors.append((tokens * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True))
print(len(np.vstack(vectors)))
