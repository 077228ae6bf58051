"""The shipped expression network: the first three stages of an ImageNet ResNet-18, on a grey face."""

import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_services.pose_fusion.expression import EXPRESSIONS
from cuewatch_training.export.timm_features import load_backbone

_PRETRAINED = NetworkSpec("timm_features", "timm/resnet18.tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807")


def face_network() -> torch.nn.Module:
    """The fourth stage is left out: it holds three quarters of the weights, and a face fills 3 by 3 of its cells."""
    resnet = load_backbone(_PRETRAINED, in_chans=1)
    stages = resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool, resnet.layer1, resnet.layer2, resnet.layer3
    head = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Dropout(0.2), torch.nn.Conv2d(256, len(EXPRESSIONS), 1)
    return torch.nn.Sequential(*stages, *head).to(memory_format=torch.channels_last)
