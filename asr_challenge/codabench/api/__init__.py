"""Talks to a Codabench server.

addresses.py     a server's or a competition's URL, as a user gives it
connection.py    requests, replies and errors; what may be repeated, and where the token goes
login.py         the token
storage.py       uploads and downloads, which go to another host and carry no token
replies.py       the parts of the server's replies that we use, as types
"""
