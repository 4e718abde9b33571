"""SSL-Net (Sun et al. 2019): one RGB picture in, 2048 points out."""

__version__ = "0.1.0"
