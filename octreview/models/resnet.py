"""This is the ResNet18 under the MoE and the segmenter, with timm's names for its tensors.

They do not take timm's own, because importing timm would double the time to a first answer.
"""

from typing import Any, ClassVar

from torch import Tensor, nn

FEATURES = 512


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        nn.init.zeros_(self.bn2.weight)  # so that an untrained block passes its input on
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn1(self.conv1(x)).relu_()
        residual = self.bn2(self.conv2(residual))
        return residual.add_(self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """It has no forward pass, since each network puts layers of its own between the stages."""

    pretrained_cfg: ClassVar[dict[str, Any]] = {
        "architecture": "resnet18",
        "mean": (0.485, 0.456, 0.406),
        "std": (0.229, 0.224, 0.225),
        "first_conv": "conv1",
        "classifier": "fc",
    }

    def __init__(self, classes: int = 0) -> None:
        """Without classes, it ends with the first block of its third stage."""
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(BasicBlock(64, 128, stride=2), BasicBlock(128, 128))
        self.layer3 = nn.Sequential(BasicBlock(128, 256, stride=2))
        if classes:
            self.layer3.append(BasicBlock(256, 256))
            self.layer4 = nn.Sequential(BasicBlock(256, FEATURES, stride=2), BasicBlock(FEATURES, FEATURES))
            self.fc = nn.Linear(FEATURES, classes)
