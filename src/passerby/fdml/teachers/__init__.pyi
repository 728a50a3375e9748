from .channels import hog_luv as hog_luv
