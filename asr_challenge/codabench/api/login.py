"""The token comes from the environment, or in exchange for a password. It is never shown or written down."""

import os
import re
import sys
from getpass import getpass

from asr_scoring.interface.messages import InputError

from ... import TOKEN_VARIABLE
from .addresses import Address
from .connection import Connection, Refused, Say
from .replies import LiveCompetition, Profile, Token


def log_in(server: str, say: Say) -> tuple[Connection, str]:
    """Also returns the user's name."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or _ask_for_password(server, say)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{TOKEN_VARIABLE} must hold the token alone, with no spaces or quotes around it.")
    connection = Connection(server, say, token)
    try:
        return connection, connection.read(Profile, "my_profile/").username
    except Refused as error:
        if error.status not in (401, 403):
            raise
        raise InputError(
            f"{server} does not know the token in {TOKEN_VARIABLE}. Each server has its own. Unset the variable to be "
            "asked for your password."
        ) from None


def _ask_for_password(server: str, say: Say) -> str:
    if not sys.stdin or not sys.stdin.isatty():
        raise InputError(f"Set {TOKEN_VARIABLE} to your token for {server}, or run this in a terminal to log in.")
    say(f"Log in to {server}." + ("" if server.startswith("https:") else " The connection is not encrypted."))
    visitor = Connection(server, say)
    try:
        given = {"username": input("User name: ").strip(), "password": getpass("Password: ")}
        return visitor.parse(Token, visitor.post("api-token-auth/", given, repeatable=True)).token
    except EOFError:
        raise InputError("No name and password were given.") from None
    except Refused as error:
        if error.status != 400:
            raise
        raise InputError(f"{server} does not accept that user name and password.") from None


def open_competition(connection: Connection, address: Address) -> LiveCompetition:
    query = {"secret_key": address.secret_key} if address.secret_key else {}
    try:
        return connection.read(LiveCompetition, f"competitions/{address.competition}/", **query)
    except Refused as error:
        if error.status != 404:
            raise
        raise InputError(
            f"There is no competition at {address.url} that you may see. If it is not published, give the link that "
            "has its secret key."
        ) from None


def open_as_organizer(connection: Connection, user: str, address: Address) -> LiveCompetition:
    live = open_competition(connection, address)
    if user not in live.organizers:
        raise InputError(f"Only an organizer of {address.url} can do this, and you are logged in as {user}.")
    return live
