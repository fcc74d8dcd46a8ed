pip install numpy==2.3.5
