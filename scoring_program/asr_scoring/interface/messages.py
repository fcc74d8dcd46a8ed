"""What is said to a user: errors, notices, and how figures and names are worded."""

from ..api import noting_assumptions
from ..errors import InputError, Report, first_few, quoted
from ..report.pages import clip, number, span
from ..summary import in_words
