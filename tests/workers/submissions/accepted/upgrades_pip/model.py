import os

from listener import Listener


class Model(Listener):
    def predict(self, wav_path):
        assert os.path.isabs(wav_path)
        return super().predict(wav_path)
