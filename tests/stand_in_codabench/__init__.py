"""A stand-in for a Codabench server, on loopback. It gives the replies that version 1.25 was seen to give.

With `later`, it differs as versions after 1.25 are known to: lists are paged, closed phases and exceeded limits get
400, hide_output also hides the results page, details are for the owner alone, only organizers see the queue and never
its password, and its worker has the later layout. Submissions are really run, by tests/worker.py, unless its
queue is a real one: then it sends their jobs there.

serving.py    HTTP, the storage, and faults on demand
site.py       the API
rabbitmq.py   a real broker
"""
