"""Every cue that the pose-fusion service reads."""

from cuewatch_services.pose_fusion.expression import EXPRESSION
from cuewatch_services.pose_fusion.faces import FACE
from cuewatch_services.pose_fusion.fall import FALL
from cuewatch_services.pose_fusion.posture import POSTURE

READERS = (FALL, POSTURE, FACE, EXPRESSION)
