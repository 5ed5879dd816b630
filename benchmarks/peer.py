"""Time a tuned ResNet18 from timm: in mixed precision and channels-last on a GPU, under ONNX Runtime on a CPU.

python benchmarks/peer.py FOLDER PLAIN.py
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path

import timm
import torch
from torch import Tensor, nn


class OnGpu(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cuda"):
            return self.network(x.contiguous(memory_format=torch.channels_last))


class UnderOnnx(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        import onnxruntime

        super().__init__()
        onnxruntime.disable_telemetry_events()
        with tempfile.TemporaryDirectory() as scratch:
            path = f"{scratch}/peer.onnx"
            example = (torch.zeros(1, 3, 224, 224),)
            torch.onnx.export(network, example, path, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
            self.session = onnxruntime.InferenceSession(path)

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self.session.run(None, {"x": x.numpy()})[0])


if __name__ == "__main__":
    plain = runpy.run_path(sys.argv[2])
    network = timm.create_model("resnet18", num_classes=4).eval()
    if torch.cuda.is_available():
        rate = plain["predict_rate"](OnGpu(network), Path(sys.argv[1]), 12800)
    else:
        rate = plain["predict_rate"](UnderOnnx(network), Path(sys.argv[1]), 768)
    print(json.dumps({"images_per_s": rate}))
