command: python3 model.py
