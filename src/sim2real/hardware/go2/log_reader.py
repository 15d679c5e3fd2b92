"""The Go2's own messages in a bag, as the registry finds them."""

from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.unitree.logs import log_reader

READER = log_reader(Go2Codec)
