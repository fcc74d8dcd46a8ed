"""The Unicode Standard, section 7.1: ş has a cedilla. Lower case without Turkish rules leaves a second dot on i."""

from . import Conventions

CONVENTIONS = Conventions(("tr", "az"), encodings=lambda text: text.replace("ș", "ş").replace("i\u0307", "i"))
