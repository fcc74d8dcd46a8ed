class Model:
    def predict(self, wav_path):
        return ""
