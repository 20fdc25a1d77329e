#!/usr/bin/env python3
"""Times DINOv2-small in PyTorch and in ONNX Runtime, one picture at a time, and saves its embeddings as an oracle.

usage: torch_peer.py PICTURES.npy EMBEDDINGS_OUT.npy
PICTURES is (count, height, width, 3), from 0 to 1. An embedding is the class token, then the mean patch token.
Needs numpy, onnx, onnxruntime, torch, transformers. Prints one JSON line.
"""

import io
import json
import sys
import time

import numpy as np
import onnxruntime
import torch
from transformers import Dinov2Model

MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], dtype=np.float32)


def onnx_ms(model: Dinov2Model, pictures: torch.Tensor) -> float:
    """The mean time for a picture, in floats, with every graph optimisation."""
    graph, options = io.BytesIO(), onnxruntime.SessionOptions()
    torch.onnx.export(model, (pictures[:1],), graph, input_names=["picture"], dynamo=False)
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph.getvalue(), options)
    for _ in range(3):
        session.run(None, {"picture": pictures[:1].numpy()})
    start = time.perf_counter()
    for picture in pictures:
        session.run(None, {"picture": picture[None].numpy()})
    return 1000 * (time.perf_counter() - start) / len(pictures)


@torch.no_grad()
def main(pictures_path: str, out: str) -> None:
    model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
    pictures = torch.from_numpy((np.load(pictures_path) - MEAN) / DEVIATION).permute(0, 3, 1, 2).contiguous()
    for _ in range(3):
        model(pictures[:1])
    start = time.perf_counter()
    tokens = torch.cat([model(picture[None]).last_hidden_state for picture in pictures])
    seconds = time.perf_counter() - start
    np.save(out, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1).numpy())
    print(json.dumps({"torch_ms": 1000 * seconds / len(pictures), "onnx_ms": onnx_ms(model, pictures)}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
