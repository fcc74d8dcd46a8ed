"""Repeats what it is asked, as a server such as llama.cpp's would answer."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Repeat(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path[1:].encode())


server = HTTPServer(("127.0.0.1", 0), Repeat)
print(server.server_port)
server.serve_forever()
