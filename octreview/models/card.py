"""A card says what a saved model is, what it learned from and how it did."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    StringConstraints,
    field_validator,
    model_validator,
)

from octreview.domain.vocabulary import OTHER
from octreview.imaging.fingerprint import SECRET_BYTES, SKETCH_BYTES
from octreview.imaging.frames.centre_crop import CentreCrop, CropMode, Interpolation
from octreview.imaging.frames.framing import FIRST_VERSION, VERSIONS, Framing, View
from octreview.models.experts import EXPERT_KERNELS, EXPERTS

FORMAT = 4  # each format only adds keys, so older cards open as they are
SEEN_DIGEST_LENGTH = 16
KEY_BYTES = 16
# With these arguments timm would read files or download, or build something other than a classifier.
REFUSED_ARGUMENTS = ("pretrained", "checkpoint_path", "cache_dir", "features_only", "model_name", "num_classes")


class Strict(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


HeadKind = Literal["mlp", "logistic", "svm", "tree", "forest", "bayes"]
# timm would take a name with a colon or slash as a place to download from.
Backbone = Annotated[str, Field(pattern=r"^\w+\.\w+$")]


class BaseSpec(Strict):
    """Every kind of network says how scans are framed for it."""

    input_size: int
    view: View = Field(default="whole", description="The whole picture, or the retina flattened and at a common scale.")
    # The default never changes, because cards and runs from before this key were all made with the first version.
    preprocessing: int = Field(default=FIRST_VERSION, description="The version of the cropping and flattening.")

    @field_validator("preprocessing")
    @classmethod
    def _version_is_known(cls, version: int) -> int:
        if version not in VERSIONS:
            raise ValueError(f"this octreview has no version {version}; its newest is {VERSIONS[-1]}")
        return version

    @property
    def framing(self) -> Framing:
        """The retina fills a frame 4/7 as high as it is wide: 128 rows at 224."""
        height = 8 * round(self.input_size / 14) if self.view == "retina" else self.input_size
        return Framing(self.view, height, self.input_size, self.preprocessing)

    @property
    def architecture(self) -> str:
        """This is the backbone's name without the tag of its weights, such as resnet18."""
        return self.backbone.partition(".")[0]  # type: ignore[attr-defined]


class MoESpec(BaseSpec):
    cost: ClassVar[int] = 1  # ranks the kinds by their time a scan
    backbone: ClassVar[str] = "resnet18.tv_in1k"
    kind: Literal["moe"] = "moe"
    input_size: int = Field(default=224, ge=64, le=1024)
    standardise_routers: bool = Field(default=False, description="Normalise what each router reads.")
    top_k: int = Field(default=1, ge=1, le=2, description="How many experts run at each stage.")
    progressive: bool = Field(default=True, description="Each router also reads the earlier routers' probabilities.")
    heterogeneous: bool = Field(default=True, description="The experts' filters differ. Otherwise all are 3×3.")

    @property
    def kernels(self) -> tuple[tuple[int, int], ...]:
        """These are the size and dilation of each expert's filter."""
        return EXPERT_KERNELS if self.heterogeneous else EXPERT_KERNELS[:1] * EXPERTS


class CascadeSpec(BaseSpec):
    cost: ClassVar[int] = 3
    kind: Literal["cascade"] = "cascade"
    input_size: int = Field(default=448, ge=64, le=2048, multiple_of=8)  # twice the largest scale
    backbone: Backbone = "densenet201.tv_in1k"
    resizer: Literal["autoencoder", "plain"] = "autoencoder"
    tuned_block: int = Field(default=0, ge=0, le=4, description="The dense block that is fine-tuned; 0 is none.")
    head: HeadKind = "mlp"
    staged: bool = Field(default=True, description="Two stages. Otherwise one head for all classes at once.")

    @model_validator(mode="after")
    def _only_densenets_are_tuned(self) -> Self:
        if self.tuned_block and not self.backbone.startswith("densenet"):
            raise ValueError("tuned_block needs a DenseNet backbone")
        return self


class CnnSpec(BaseSpec):
    cost: ClassVar[int] = 2
    kind: Literal["cnn"] = "cnn"
    input_size: int = Field(default=224, ge=64, le=1024)
    backbone: Backbone = "resnet18.tv_in1k"
    dropout: float = Field(default=0, ge=0, lt=1)


class TimmSpec(BaseSpec):
    """This is a network that was trained elsewhere and imported, with timm's settings for its preprocessing."""

    cost: ClassVar[int] = 2
    kind: Literal["timm"] = "timm"
    view: Literal["whole"] = "whole"
    backbone: str = Field(pattern=r"^\w+(\.\w+)?$")  # the tag matters only to a recipe that fine-tunes it
    arguments: dict[str, JsonValue] = {}  # further ones of `timm.create_model`
    single_logit: bool = False  # its one output is the log-odds of the second of two classes
    input_size: int = Field(ge=32, le=2048)  # the width
    input_height: int = Field(ge=32, le=2048)
    mean: list[float]  # for each channel
    std: list[Annotated[float, Field(gt=0)]]
    crop_pct: float = Field(ge=0.25, le=2)
    crop_mode: CropMode
    interpolation: Interpolation

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if len(self.mean) not in (1, 3) or len(self.std) != len(self.mean):
            raise ValueError("mean and std need one value for each of 1 or 3 channels")
        if self.crop_mode == "border" and len(set(self.mean)) > 1:
            raise ValueError("the crop mode border pads with the mean, which must be grey")
        for name in self.arguments:
            if name.startswith(REFUSED_ARGUMENTS):
                raise ValueError(f"a network may not have the argument {name}")
        return self

    @property
    def has_usual_layers(self) -> bool:
        """This is false if an argument may have changed more than the pooling and the dropout."""
        return self.arguments.keys() <= {"global_pool", "drop_rate", "drop_path_rate"}

    @property
    def framing(self) -> Framing:
        padding = round(255 * self.mean[0]) if self.crop_mode == "border" else 0
        centre_crop = CentreCrop(self.crop_pct, self.crop_mode, self.interpolation, padding)
        return Framing(self.view, self.input_height, self.input_size, self.preprocessing, centre_crop)


class SegmenterSpec(BaseSpec):
    cost: ClassVar[int] = 2
    backbone: ClassVar[str] = "resnet18.tv_in1k"
    kind: Literal["segmenter"] = "segmenter"
    input_size: int = Field(default=320, ge=64, le=1024, multiple_of=32)
    view: Literal["retina"] = "retina"
    preprocessing: Literal[1] = 1  # the only version that lines can be carried back from

    @property
    def framing(self) -> Framing:
        """The retina fills a frame half as high as it is wide."""
        return Framing(self.view, self.input_size // 2, self.input_size, self.preprocessing)


Spec = Annotated[MoESpec | CascadeSpec | CnnSpec | SegmenterSpec | TimmSpec, Field(discriminator="kind")]
TrainableSpec = Annotated[MoESpec | CascadeSpec | CnnSpec | SegmenterSpec, Field(discriminator="kind")]
SPECS = (MoESpec, CascadeSpec, CnnSpec, SegmenterSpec)


class Estimate(Strict):
    """This is a figure with its 95% interval from resampling patients. None is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Subset(Strict):
    scans: dict[str, int]  # by class
    patients: int | None  # None where the scans name no patient


def _hex_of(length: int) -> StringConstraints:
    """Constrain a string to the hexadecimal digits of so many bytes."""
    return StringConstraints(pattern="^[0-9a-f]+$", min_length=2 * length, max_length=2 * length)


class CopyLock(Strict):
    """It holds a source's key, locked so that any near-copy of one training scan opens it."""

    mask: Annotated[str, _hex_of(SECRET_BYTES)]  # which of the fingerprint's secret bits it is locked with
    locked_key: Annotated[str, _hex_of(KEY_BYTES)]
    check: str  # shows that the right bits were tried


class Source(Strict):
    """It describes one set of training scans and their patients. `models.seen` says how they are hidden."""

    locks: dict[str, Annotated[str, Field(pattern="^[0-9a-f]+$")]]  # by `seen_key` of the file that opens each
    patients: list[str]
    sketches: list[Annotated[str, _hex_of(SKETCH_BYTES)]] = []
    copy_locks: list[CopyLock] = []  # for the first sketches, in their order


class Calibration(Strict):
    """These settings turn the network's output into what is shown."""

    temperature: float = Field(default=1, ge=0.1)
    unsure_below: float = 0.6  # the probability of the call
    familiar_above: float = 0  # the gate's score
    fitted_on: str = ""
    bm_offset: float = Field(default=0, ge=-4, le=4)  # the frame's rows that a segmenter adds to Bruch's membrane
    # Each adaptation adds one: a matrix that takes the embedding and a constant to what is added to each logit.
    corrections: list[list[list[float]]] = []


class Robustness(Strict):
    """These are the figures of the test scans under one distortion."""

    unfamiliar: float  # the share of scans that got no class
    balanced_accuracy: float | None = None
    normal_against_abnormal: float | None = None


class Card(Strict):
    format: int = FORMAT
    name: str
    network: Spec
    classes: list[str] = Field(min_length=2)  # a segmenter's are its lesions
    knows_other: bool = False  # its network has one more output, for a disease that is none of the classes
    files_digest: str = ""  # of the weights and the gate, which would load and answer even if damaged
    borrowed_digest: str = ""  # of the ImageNet weights that the model uses unchanged and does not store
    recipe: str = ""
    started_from: str = ""  # the name of the model that it was fine-tuned from
    stopped_early: bool = False
    trained_on: str = ""
    limits: str = ""
    subsets: dict[str, Subset] = {}
    patients_may_overlap: bool = False
    calibration: Calibration = Calibration()
    test: dict[str, Estimate] = {}
    test_without_class: int = 0  # test scans that got no class, or from a segmenter no outline
    robustness: dict[str, Robustness] = {}
    outside: dict[str, str] = {}  # results in words, by the other sources' scans and volumes that gave them
    # The scans it was trained or selected on, as `seen_key` gives them.
    seen: Annotated[frozenset[str], PlainSerializer(sorted, list[str])] = frozenset()
    sources: list[Source] = []  # its own, and those of the models that it was fine-tuned from

    def has_seen(self, digest: str, frame: int) -> bool:
        """Tell whether it learned from this very file. `models.seen` also knows near-copies and patients."""
        return seen_key(digest) in self.seen or seen_key(digest, frame) in self.seen

    @property
    def outputs(self) -> list[str]:
        """These name the network's outputs, in their order."""
        return sorted([*self.classes, OTHER]) if self.knows_other else self.classes

    @property
    def other_output(self) -> int | None:
        return self.outputs.index(OTHER) if self.knows_other else None

    @property
    def is_segmenter(self) -> bool:
        return isinstance(self.network, SegmenterSpec)

    @property
    def routed(self) -> bool:
        """This is true of a mixture of experts, whose answers include a path through them."""
        return isinstance(self.network, MoESpec)

    @property
    def staged(self) -> bool:
        """This is true of a cascade that first tells normal from abnormal, and then which disease."""
        return isinstance(self.network, CascadeSpec) and self.network.staged


def seen_key(digest: str, frame: int | None = None) -> str:
    """Return enough of a file's digest to recognise it, or one frame of it. This says nothing about the patient."""
    key = digest[:SEEN_DIGEST_LENGTH]
    return key if frame is None else f"{key}:{frame}"
