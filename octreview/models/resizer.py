"""A resizer gives a scan at the cascade's three scales, by the scale-adaptation autoencoder or by plain resizing."""

import torch.nn.functional as F
from torch import Tensor, nn

SCALES = 3
HIDDEN_CHANNELS = 8


def scale_sizes(height: int, width: int) -> list[tuple[int, int]]:
    """The scales have a half, a quarter and an eighth of each side."""
    return [(height // 2**step, width // 2**step) for step in range(1, SCALES + 1)]


class PlainResizer(nn.Module):
    def forward(self, grey: Tensor) -> list[Tensor]:
        return [F.interpolate(grey, size, mode="bilinear", antialias=True) for size in scale_sizes(*grey.shape[2:])]


class _Halve(nn.Module):
    """It adds a learned correction to average pooling, so that the result stays a picture that a backbone can read."""

    def __init__(self) -> None:
        super().__init__()
        self.correction = nn.Sequential(
            nn.Conv2d(1, HIDDEN_CHANNELS, 6, stride=2, padding=2, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv2d(HIDDEN_CHANNELS, 1, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(x, 2) + self.correction(x - 0.5)


class _Double(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            nn.Conv2d(1, HIDDEN_CHANNELS, 3, padding=1, padding_mode="replicate"),
            nn.ReLU(),
            nn.ConvTranspose2d(HIDDEN_CHANNELS, 1, 4, stride=2, padding=1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(x, scale_factor=2, mode="bilinear") + self.detail(x - 0.5)


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_Halve() for _ in range(SCALES))
        self.decoders = nn.ModuleList(_Double() for _ in range(SCALES))

    def forward(self, grey: Tensor) -> list[Tensor]:
        """Return the scans at a half, a quarter and an eighth of their size."""
        pictures = [grey]
        for encoder in self.encoders:
            pictures.append(encoder(pictures[-1]))
        return pictures[1:]

    def reconstruct(self, picture: Tensor, scale: int) -> Tensor:
        """Rebuild the input from the picture at index `scale`. Only training needs this."""
        for step in reversed(range(scale + 1)):
            picture = self.decoders[step](picture)
        return picture
