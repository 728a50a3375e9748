from .channels import hog_luv as hog_luv
from .sketch_tokens import SketchTokens as SketchTokens
from .tangent import tangent_covariances as tangent_covariances
from .vgg import vgg16_fc7 as vgg16_fc7
