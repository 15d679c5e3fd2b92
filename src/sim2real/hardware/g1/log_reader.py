"""The G1's own messages in a bag, as the registry finds them."""

from sim2real.hardware.g1.codec import G1Codec
from sim2real.hardware.unitree.logs import log_reader

READER = log_reader(G1Codec)
