from .augmentation.ranges import AUGMENTATIONS as AUGMENTATIONS
from .augmentation.ranges import AugmentationRanges as AugmentationRanges
from .augmentation.transform import Augmentation as Augmentation
from .augmentation.transform import augment as augment
from .export import export_onnx as export_onnx
from .loop import Training as Training
from .loop import best_device as best_device
from .unet import UNet as UNet
