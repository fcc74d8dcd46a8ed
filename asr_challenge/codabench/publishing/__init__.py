"""`asr-challenge publish`. It brings the server in line with the file, so it can always be given again.

command.py         the steps, in order
wanted.py          the competition as its bundle has it
identity.py        which competition on the server is this file's, and importing it if none is
changes.py         what differs on the server, and the requests that change it
workers.py         the queue, and what to do on each worker
exposure.py        whether a visitor can see the queue's password
result_pages.py    whether participants can be shown their results pages
kit_test.py        the starting kit as a first submission
"""
