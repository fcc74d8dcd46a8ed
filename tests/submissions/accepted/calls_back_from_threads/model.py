import threading

from listener import Listener


class Model(Listener):
    def show(self):
        threads = [
            threading.Thread(target=self.callback, args=[self.word + " x" * 5000 * bool(self.word)]) for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def answer(self, word):
        self.callback(word)
        return word
