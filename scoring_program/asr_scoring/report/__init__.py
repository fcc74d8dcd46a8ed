"""The outputs. private.py has all that quotes test text or names a speaker; the rest may be published."""
