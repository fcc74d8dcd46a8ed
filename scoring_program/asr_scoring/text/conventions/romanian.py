"""The Unicode Standard, section 7.1: older Romanian text has a cedilla where the letters have a comma below."""

from . import Conventions, replacing

CONVENTIONS = Conventions(("ro",), encodings=replacing("şţ", "șț"))
