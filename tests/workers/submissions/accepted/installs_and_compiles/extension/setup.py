"""A package with no wheel, which needs a C++ compiler and Python's headers."""

from setuptools import Extension, setup

setup(name="compiled", version="1", ext_modules=[Extension("compiled", ["compiled.cpp"])])
