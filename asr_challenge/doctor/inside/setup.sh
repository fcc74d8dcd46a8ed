#!/bin/bash
python3 model.py
