"""Requests to one server's API. The token goes nowhere else, and only what is safe to repeat is repeated."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import requests
from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import __version__

TIMEOUT_S = (15, 120)  # To connect, and then for each part of the reply.
_ATTEMPTS = 6
_MAX_PAUSE_S = 900
_MAX_PAGES = 10_000
_TOO_MANY_REQUESTS = 429
_GATEWAY_FAULTS = (502, 503, 504)

M = TypeVar("M", bound=BaseModel)
Say = Callable[[str], None]


class Refused(InputError):
    """The server has answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NoAnswer(InputError):
    """The server may or may not have done what it was asked."""


class TooMany(Refused):
    """The request has had no effect, so it can always be sent again."""

    def __init__(self, host: str, asked: str) -> None:
        super().__init__(f"{host} takes no more requests for now. Try again later.", _TOO_MANY_REQUESTS)
        self.pause_s = int(asked) if asked.isdecimal() else None


def with_retries(send: Callable[[], requests.Response], host: str, repeatable: bool, say: Say) -> requests.Response:
    def may_repeat(error: BaseException) -> bool:
        if isinstance(error, TooMany):
            return (error.pause_s or 0) <= _MAX_PAUSE_S
        return repeatable and isinstance(error, NoAnswer)

    def pause_s(state: RetryCallState) -> float:
        asked: int | None = getattr(state.outcome and state.outcome.exception(), "pause_s", None)
        return 2 ** (state.attempt_number - 1) if asked is None else asked

    return Retrying(
        retry=retry_if_exception(may_repeat),
        wait=pause_s,
        stop=stop_after_attempt(_ATTEMPTS),
        before_sleep=lambda state: say(
            f"{host} is busy or cannot be reached. Trying again in {state.upcoming_sleep:g} s."
        ),
        reraise=True,
    )(_send_once, send, host)


def _send_once(send: Callable[[], requests.Response], host: str) -> requests.Response:
    try:
        reply = send()
    except requests.exceptions.SSLError:
        raise InputError(f"{host} has no certificate that this computer trusts, or does not speak HTTPS.") from None
    except requests.RequestException as error:  # Its text may hold a URL with a signature in it.
        cause = "did not answer in time" if isinstance(error, requests.Timeout) else "cannot be reached"
    else:
        if reply.status_code == _TOO_MANY_REQUESTS:
            raise TooMany(host, reply.headers.get("Retry-After", ""))
        if reply.status_code not in _GATEWAY_FAULTS:
            return reply
        cause = f"is not working (HTTP {reply.status_code})"
    raise NoAnswer(f"{host} {cause}. Check the address and your network, and give the same command again.")


def new_session(token: str = "") -> requests.Session:
    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if token:
            request.headers["Authorization"] = f"Token {token}"
        return request

    session = requests.Session()
    session.auth = authorize  # Set even without a token, or requests would send a password from ~/.netrc.
    session.headers["User-Agent"] = f"asr-challenge/{__version__}"
    return session


class Connection:
    """Without a token, it is a logged-out visitor."""

    def __init__(self, server: str, say: Say, token: str = "") -> None:
        self.server, self.say = server, say
        self._session, self.token = new_session(token), token

    def get(self, path: str, **query: object) -> Any:
        return self.send("GET", path, repeatable=True, query=query)

    def read(self, model: type[M], path: str, **query: object) -> M:
        return self.parse(model, self.get(path, **query))

    def each(self, model: type[M], path: str, **query: object) -> Iterator[M]:
        """A list comes bare or in pages. Only the query of a page's link is used, since it might name another host."""
        for _ in range(_MAX_PAGES):
            page = self.get(path, **query)
            items = page.get("results") if isinstance(page, dict) else page
            yield from (self.parse(model, item) for item in (items if isinstance(items, list) else [None]))
            link = page.get("next") if isinstance(page, dict) else None
            if not link:
                return
            query = (
                {**query, **dict(parse_qsl(urlsplit(link).query))} if isinstance(link, str) else {**query, "page": link}
            )
        raise InputError(f"{self.server} lists {path} without end.")

    def patch(self, path: str, body: object) -> Any:
        return self.send("PATCH", path, repeatable=True, body=body)

    def post(self, path: str, body: object = None, repeatable: bool = False) -> Any:
        return self.send("POST", path, repeatable=repeatable, body=body)

    def send(self, method: str, path: str, repeatable: bool, body: Any = None, query: Any = None) -> Any:
        def send() -> requests.Response:
            return self._session.request(
                method,
                f"{self.server}/api/{path}",
                params=query,
                json=body,
                # A connection that the server has closed meanwhile would look like a request that it dropped.
                headers={"Accept": "application/json", "Connection": "close"},
                timeout=TIMEOUT_S,
                allow_redirects=False,
            )

        reply = with_retries(send, self.server, repeatable, self.say)
        if reply.is_redirect:
            target = urlsplit(reply.headers["Location"])
            where = f"{target.scheme}://{target.netloc}" if target.netloc else "another page"
            raise Refused(f"{self.server} redirects to {where}. If that is the server, give it.", reply.status_code)
        try:
            content = reply.json() if reply.content else None
        except ValueError:
            if reply.ok:
                raise InputError(f"{self.server} does not answer as Codabench does. Is that its address?") from None
            content = None
        if not reply.ok:
            said = " ".join(_sentences(content))[:600] or "It gave no reason."
            said = said.replace(self.token, "…") if self.token else said
            raise Refused(
                f"Codabench refused {method} /api/{path} (HTTP {reply.status_code}). {said}", reply.status_code
            )
        return content

    def parse(self, model: type[M], content: object) -> M:
        try:
            return model.model_validate(content)
        except ValidationError as invalid:
            field = ".".join(map(str, invalid.errors()[0]["loc"])) or "reply"
            raise InputError(
                f"{self.server} sent a {model.__name__} whose {field} this version cannot read. Upgrade asr-challenge."
            ) from None


def _sentences(error: object, field: str = "") -> Iterator[str]:
    """Codabench's errors are texts, in any nesting of lists and objects."""
    if isinstance(error, dict):
        for key, value in error.items():
            yield from _sentences(value, "" if key in ("detail", "error", "error_msg", "non_field_errors") else key)
    elif isinstance(error, list):
        for value in error:
            yield from _sentences(value, field)
    elif error is not None:
        yield f"{field}: {error}" if field else str(error)
