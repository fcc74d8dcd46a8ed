"""The API. Its records are dicts, with the keys that the real server's replies have."""

import base64
import io
import json
import re
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import kombu
import yaml

import worker

from .serving import SERVER_ERROR, Refusal, Storage

TASK_ZIPS = ("ingestion_program", "input_data", "scoring_program", "reference_data")
PHASE_ZIPS = ("starting_kit", "public_data")
BROKER_PASSWORD = "secretbrokerpassword"
ORGANIZATIONS = {"alice": [{"id": 1, "name": "Team Red"}], "carol": [{"id": 1, "name": "Team Red"}]}
JOBS = "compute-worker"
NOT_FOUND = 404, {"detail": "Not found."}
_ROUTES = []


def route(method, pattern):
    def note(function):
        _ROUTES.append((method, re.compile(f"/api/{pattern}/"), function))
        return function

    return note


def token_of(user):
    return f"secrettoken{user.encode().hex()}"


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in files.items():
            writer.writestr(name, data)
    return archive.getvalue()


def _moment(written):
    return datetime.fromisoformat(written).replace(tzinfo=UTC) if written else None


class Site:
    def __init__(self, folder, later=False):
        self.folder, self.later, self.url = folder, later, ""
        self.storage, self.requests, self.faults = Storage(), [], []
        self.shows_broker_url, self.has_a_worker, self.worker_data = True, True, None
        self.competitions, self.datasets, self.tasks, self.queues, self.submissions = {}, {}, {}, {}, {}
        self.imports, self.unapproved = {}, set()
        self.broker_url, self.is_down, self._last_id = None, False, 0

    def answer(self, request):
        if self.is_down:
            return 503, b"Service Unavailable"
        if found := re.fullmatch(r"/datasets/download/([\w-]+)/", request.path):
            return 302, b"", {"Location": self.storage.signed(self._by_key(found[1])["path"])}
        self.request, self.user = request, None
        if given := request.headers["Authorization"]:
            if not given.startswith("Token secrettoken"):
                return 403, {"detail": "Invalid token."}
            self.user = bytes.fromhex(given.removeprefix("Token secrettoken")).decode()
        self.body = json.loads(request.body) if request.body else {}
        for method, pattern, function in _ROUTES:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                return 200, function(self, *(int(each) if each.isdigit() else each for each in found.groups()))
        return NOT_FOUND

    def _next_id(self):
        self._last_id += 1
        return self._last_id

    def _add(self, records, **values):
        id_ = self._next_id()
        records[id_] = {"id": id_, **values}
        return records[id_]

    def _page(self, items, always=False):
        if not (always or self.later):
            return items
        page, size = int(self.request.query.get("page", 1)), int(self.request.query.get("page_size", 2))
        link = f"http://behind-a-proxy.invalid{self.request.path}?page={page + 1}" if items[size * page :] else None
        return {"count": len(items), "next": link, "results": items[size * (page - 1) : size * page]}

    def _require_organizer(self, competition):
        if not self._organizes(competition):
            raise Refusal(403, {"detail": "You do not have permission to perform this action."})

    def _organizes(self, competition):
        return self.user in (competition["created_by"], *(each["username"] for each in competition["collaborators"]))

    # Users and queues.

    @route("POST", "api-token-auth")
    def _token(self):
        if self.body["password"] != f"{self.body['username']}-password":
            raise Refusal(400, {"non_field_errors": ["Unable to log in with provided credentials."]})
        return {"token": token_of(self.body["username"])}

    @route("GET", "my_profile")
    def _profile(self):
        return {"username": self.user}

    @route("GET", "users/participant_organizations")
    def _organizations(self):
        return ORGANIZATIONS.get(self.user, [])

    @route("GET", "queues")
    def _queues(self):
        return self._page([each for each in self.queues.values() if each["owner"] == self.user], always=True)

    @route("POST", "queues")
    def _make_queue(self):
        vhost = str(uuid4())
        broker_url = self.broker_url or f"pyamqp://name:{BROKER_PASSWORD}@rabbit.invalid:5672/{vhost}"
        return self._add(self.queues, name=self.body["name"], vhost=vhost, broker_url=broker_url, owner=self.user)

    @route("GET", "participants")
    def _participants(self):
        query = self.request.query
        names = [query["user__username"]] if "user__username" in query else sorted(self.unapproved)
        return [{"username": name, "status": "pending" if name in self.unapproved else "approved"} for name in names]

    # Datasets.

    def _dataset(self, kind, name, file_name, data=b""):
        path = self.storage.save(Path(file_name).stem[:35] + ".zip", data)
        return self._add(
            self.datasets, key=str(uuid4()), type=kind, name=name, path=path, created_when=datetime.now(UTC)
        )

    def _by_key(self, key):
        return next((each for each in self.datasets.values() if each["key"] == key), None)

    def contents(self, dataset):
        return self.storage.files[dataset["path"]]

    @route("POST", "datasets")
    def _make_dataset(self):
        if self.body["name"] in [each["name"] for each in self.datasets.values()]:
            raise Refusal(400, {"non_field_errors": ["You already have a dataset by this name"]})
        dataset = self._dataset(self.body["type"], self.body["name"], self.body["request_sassy_file_name"])
        dataset.update(description=self.body.get("description"), owner=self.user)
        return {"key": dataset["key"], "sassy_url": self.storage.signed(dataset["path"])}

    @route("GET", "datasets")
    def _datasets(self):
        query = self.request.query
        listed = [each for each in self.datasets.values() if query.get("key", each["key"]) == each["key"]]
        listed = [each for each in listed if query.get("search", "") in each["name"]]
        if "_type" in query:
            listed = [each for each in listed if "bundle" in each["type"] and each["owner"] == self.user]
        return self._page(listed[::-1], always=True)

    @route("PATCH", r"datasets/(\d+)")
    def _rename_dataset(self, id_):
        self.datasets[id_].update(self.body)

    @route("DELETE", r"datasets/(\d+)")
    def _delete_dataset(self, id_):
        del self.datasets[id_]

    @route("PUT", r"datasets/completed/([\w-]+)")
    def _complete(self, key):
        dataset = self._by_key(key)
        if dataset["type"] != "competition_bundle":
            return {"key": key}
        made = self._import(zipfile.ZipFile(io.BytesIO(self.contents(dataset))))
        return {"status_id": self._add(self.imports, status="Finished", resulting_competition=made["id"])["id"]}

    # Competitions.

    def _import(self, bundle):
        document = yaml.safe_load(bundle.read("competition.yaml"))

        def zips(section, kinds):
            return {
                kind: self._dataset(kind, f"{kind} @ now", section[kind], bundle.read(section[kind]))
                if kind in section
                else None
                for kind in kinds
            }

        tasks = [
            self._add(self.tasks, key=str(uuid4()), name=each["name"], **zips(each, TASK_ZIPS))
            for each in document["tasks"]
        ]
        phases = [
            {
                "id": self._next_id(),
                "end": None,
                **each,
                **zips(each, PHASE_ZIPS),
                "tasks": [{key: tasks[each["tasks"][0]][key] for key in ("id", "key")}],
                "has_max_submissions": True,
                "max_submissions_per_person": each.get("max_submissions", 100),
                "max_submissions_per_day": each.get("max_submissions_per_day", 5),
            }
            for each in document["phases"]
        ]
        board = {**document["leaderboards"][0], "id": self._next_id()}
        board["columns"] = [{**column, "id": self._next_id()} for column in board["columns"]]
        made = {
            "published": False,
            "secret_key": str(uuid4()),
            "created_by": self.user,
            "collaborators": [],
            "terms": bundle.read(document["terms"]).decode(),
            "logo": self.storage.signed(self.storage.save("logo.png", bundle.read(document["image"]))),
            "pages": [
                {**each, "id": self._next_id(), "content": bundle.read(each["file"]).decode().strip()}
                for each in document["pages"]
            ],
            "phases": phases,
            "leaderboards": [board],
            "queue": next((each for each in self.queues.values() if each["vhost"] == document.get("queue")), None),
            "auto_run_submissions": True,
            "whitelist_emails": [],
        }
        return self._add(self.competitions, **{**document, **made})

    @route("GET", r"competitions/(\d+)/creation_status")
    def _import_status(self, id_):
        return self.imports[id_]

    @route("GET", "competitions")
    def _own_competitions(self):
        own = [each for each in self.competitions.values() if self._organizes(each)]
        return self._page([{"id": each["id"], "title": each["title"]} for each in own])

    @route("GET", r"competitions/(\d+)")
    def _competition(self, id_):
        found = self.competitions.get(id_)
        is_own = found and self._organizes(found)
        if not found or not (
            is_own or found["published"] or self.request.query.get("secret_key") == found["secret_key"]
        ):
            raise Refusal(*NOT_FOUND)
        shown = {key: value for key, value in found.items() if is_own or key not in ("secret_key", "whitelist_emails")}
        if not is_own and not self.shows_broker_url:
            shown["queue"] = found["queue"] and {"id": found["queue"]["id"], "name": found["queue"]["name"]}
        if self.later:
            shown["queue"] = found["queue"] and {key: found["queue"][key] for key in ("id", "name", "owner")}
            for key in () if is_own else ("queue", "collaborators", "auto_run_submissions"):
                del shown[key]
        shown["phases"] = [
            {
                **phase,
                "status": self._status(phase),
                **dict.fromkeys(("used_submissions_per_day", "used_submissions_per_person"), self._used(phase)),
            }
            for phase in found["phases"]
        ]
        return {**shown, "participant_status": "pending" if self.user in self.unapproved else "approved"}

    def _status(self, phase):
        if _moment(phase["start"]) > datetime.now(UTC):
            return "Next"
        return "Previous" if phase["end"] and _moment(phase["end"]) < datetime.now(UTC) else "Current"

    @route("PATCH", r"competitions/(\d+)")
    def _update(self, id_):
        competition, changes = self.competitions[id_], dict(self.body)
        self._require_organizer(competition)
        if "whitelist_emails" not in changes:
            raise Refusal(*SERVER_ERROR)
        if "queue" in changes:
            changes["queue"] = self.queues[changes["queue"]]
        if "logo" in changes:
            data = base64.b64decode(json.loads(changes["logo"])["data"])
            changes["logo"] = self.storage.signed(self.storage.save("logo.png", data))
        if "pages" in changes:
            changes["pages"] = [
                {"id": self._next_id(), **page, "content": page["content"].strip()} for page in changes["pages"]
            ]
        earlier = {phase["id"]: phase for phase in competition["phases"]}
        for phase in changes.get("phases", ()):  # One that is left out is deleted.
            assert [each["task"] for each in phase.pop("tasks")] == [earlier[phase["id"]]["tasks"][0]["key"]]
            files = {kind: phase[kind] and self._by_key(phase[kind]["value"]) for kind in PHASE_ZIPS}
            phase.update({**earlier[phase["id"]], **phase, **files})
        competition.update(changes)

    @route("POST", r"competitions/(\d+)/toggle_publish")
    def _toggle(self, id_):
        self._require_organizer(self.competitions[id_])
        self.competitions[id_]["published"] ^= True

    @route("GET", r"tasks/(\d+)")
    def _task(self, id_):
        return self.tasks[id_]

    @route("PATCH", r"tasks/(\d+)")
    def _update_task(self, id_):
        self.tasks[id_].update(self.body, **{kind: self._by_key(self.body.get(kind)) for kind in TASK_ZIPS})

    # Submissions.

    def _phase(self, id_):
        return next(
            (each, phase) for each in self.competitions.values() for phase in each["phases"] if phase["id"] == id_
        )

    def _used(self, phase):
        own = [each for each in self.submissions.values() if (each["phase"], each["owner"]) == (phase["id"], self.user)]
        return sum(each["status"] != "Failed" for each in own)

    @route("GET", r"can_make_submission/(\d+)")
    def _can_submit(self, id_):
        phase = self._phase(id_)[1]
        if any(
            0 < phase[key] <= self._used(phase) for key in ("max_submissions_per_day", "max_submissions_per_person")
        ):
            return {"can": False, "reason": "Reached maximum allowed submissions for today for this phase"}
        return {"can": True, "reason": None}

    @route("POST", "submissions")
    def _submit(self):
        competition, phase = self._phase(self.body["phase"])
        if not (permission := self._can_submit(phase["id"]))["can"]:
            raise Refusal(*((400, [permission["reason"]]) if self.later else SERVER_ERROR))
        if self.later and self._status(phase) != "Current":
            raise Refusal(400, ["This phase is not currently accepting submissions."])
        team = next((each for each in self._organizations() if each["id"] == self.body.get("organization")), None)
        made = self.enter(self.user, phase, self._by_key(self.body["data"]), team, competition["auto_run_submissions"])
        return {"id": made["id"], "status": "Submitting"}

    def enter(self, user, phase, dataset, team=None, is_run=True):
        """As the API of 1.25 does, whatever the dates. `dataset` may also be a zip's bytes."""
        if isinstance(dataset, bytes):
            dataset = self._dataset("submission", str(uuid4()), "by_hand.zip", dataset)
        made = self._add(
            self.submissions,
            owner=user,
            phase=phase["id"],
            data=dataset,
            filename=Path(dataset["path"]).name,
            created_when=datetime.now(UTC),
            organization=team,
            on_leaderboard=False,
            scores=[],
            secret=uuid4(),
            status="Submitted" if is_run else "Submitting",
        )
        if is_run and self.broker_url:
            made["outputs"] = {name: self.storage.save(name) for name in ("prediction_result", "scoring_result")}
            made["outputs"]["detailed_result"] = self.storage.save("detailed_results.html")
            if self.has_a_worker:
                self.send(self.job_of(made))
        elif is_run and self.has_a_worker:
            self.run(made)
        return made

    def job_of(self, submission, is_scoring=False):
        signed = {name: self.storage.signed(path) for name, path in submission["outputs"].items()}
        job = {"id": submission["id"], "secret": submission["secret"], "is_scoring": is_scoring, "user_pk": 1}
        job |= {"submissions_api_url": f"{self.url}/api", "docker_image": "ours", "execution_time_limit": 600}
        job["submission_data" if self.later else "program_data"] = self.storage.signed(submission["data"]["path"])
        job["prediction_result"] = signed["prediction_result"]
        if is_scoring:
            job |= {"detailed_results_url": signed["detailed_result"], "scoring_result": signed["scoring_result"]}
        return job

    def send(self, job):
        queue = kombu.Queue(JOBS, kombu.Exchange(JOBS), JOBS, queue_arguments={"x-max-priority": 10})
        with kombu.Connection(self.broker_url, transport_options={"confirm_publish": True}) as broker:
            priority = 10 * (isinstance(job, dict) and bool(job.get("is_scoring")))
            broker.Producer().publish([[job], {}, {}], JOBS, declare=[queue], exchange=JOBS, priority=priority)

    def _with_the_secret(self, id_):
        if id_ not in self.submissions:
            raise Refusal(*NOT_FOUND)
        if self.body.get("secret") != str(self.submissions[id_]["secret"]):
            raise Refusal(403, {"detail": "Submission secrets do not match"})
        return self.submissions[id_]

    @route("PATCH", r"submissions/(\d+)")
    def _update_submission(self, id_):
        submission = self._with_the_secret(id_)
        if self.body.get("status") == "Scoring":
            self.send(self.job_of(submission, is_scoring=True))
        submission["status"] = self.body.get("status", submission["status"])
        return {"id": id_, "organization": (submission["organization"] or {}).get("id")}

    @route("POST", r"upload_submission_scores/(\d+)")
    def _take_scores(self, id_):
        submission = self._with_the_secret(id_)
        assert submission["status"] == "Finished"
        submission["scores"] += [
            {"id": self._next_id(), "column_key": key, "score": f"{value:.10f}"}
            for key, value in self.body["scores"].items()
        ]
        if self._phase(submission["phase"])[0]["leaderboards"][0]["submission_rule"] == "Force_Best":
            same = (submission["owner"], submission["phase"])
            own = [
                each for each in self.submissions.values() if (each["owner"], each["phase"]) == same and each["scores"]
            ]
            best = min(own, key=lambda each: float(each["scores"][0]["score"]))
            for each in own:
                each["on_leaderboard"] = each is best

    @route("POST", r"submissions/(\d+)/re_run_submission")
    def _run_again(self, id_):
        earlier = self.submissions[id_]
        assert earlier["status"] in ("Finished", "Failed", "Cancelled")
        return {"id": self.enter(earlier["owner"], self._phase(earlier["phase"])[1], earlier["data"])["id"]}

    def run(self, submission):
        competition, phase = self._phase(submission["phase"])
        task, folder = self.tasks[phase["tasks"][0]["id"]], self.folder / f"job{submission['id']}"
        zips = {f"{kind}.zip": self.contents(task[kind]) for kind in TASK_ZIPS if task[kind]}
        document = {"phases": [{"tasks": [0]}], "tasks": [{name.removesuffix(".zip"): name for name in zips}]}
        bundle, upload = (
            zipped({**zips, "competition.yaml": yaml.safe_dump(document)}),
            self.contents(submission["data"]),
        )
        layout = "later" if self.later else "1.25"
        outcome = worker.submit(io.BytesIO(bundle), io.BytesIO(upload), folder, 0, self.worker_data, layout=layout)
        outputs = {
            name: zipped({path.name: path.read_bytes() for path in source.iterdir() if path.is_file()})
            for name, source in (("prediction_result", outcome.res), ("scoring_result", outcome.output))
        }
        if outcome.status:
            outputs["scoring_result"] = b""
        if self.later and not task["ingestion_program"]:
            outputs["prediction_result"] = zipped({})
        outputs["detailed_result"] = outcome.page.encode()
        submission["outputs"] = {name: self.storage.save(name, data) for name, data in outputs.items()}
        submission["status"] = "Failed" if outcome.status else "Finished"
        if not outcome.status:
            scores = json.loads((outcome.output / "scores.json").read_bytes())
            submission["scores"] = [
                {"id": self._next_id(), "column_key": key, "score": f"{value:.10f}"} for key, value in scores.items()
            ]
            submission["on_leaderboard"] = competition["leaderboards"][0]["submission_rule"].startswith("Force")
        shutil.rmtree(folder)

    def migrate(self, competition):
        """The new runs have no team, and come in no useful order."""
        first, last = competition["phases"]
        entries = [
            each for each in self.submissions.values() if each["phase"] == first["id"] and each["on_leaderboard"]
        ]
        return [self.enter(each["owner"], last, each["data"]) for each in reversed(entries)]

    def _shown(self, submission):
        return {
            key: value for key, value in submission.items() if key not in ("data", "outputs", "organization", "secret")
        }

    @route("GET", "submissions")
    def _submissions(self):
        competition, phase = self._phase(int(self.request.query["phase"]))
        listed = [each for each in self.submissions.values() if each["phase"] == phase["id"]]
        return self._page(
            [
                self._shown(each)
                for each in reversed(listed)
                if self.user == each["owner"] or self._organizes(competition)
            ]
        )

    @route("GET", r"submissions/(\d+)")
    def _submission(self, id_):
        """The first reply that says Finished has only some of the scores."""
        if id_ not in self.submissions:
            raise Refusal(*NOT_FOUND)
        shown = self._shown(self.submissions[id_])
        if shown["status"] == "Finished" and not self.broker_url and "was_seen" not in shown:
            self.submissions[id_]["was_seen"], shown["scores"] = True, shown["scores"][:-1]
        return shown

    @route("GET", r"submissions/(\d+)/get_detail_result")
    def _result_page(self, id_):
        submission = self.submissions[id_]
        competition, phase = self._phase(submission["phase"])
        is_public = competition["published"] and (submission["on_leaderboard"] or not self.later)
        if not self._organizes(competition):
            if self.later and phase["hide_output"]:
                raise Refusal(403, {"error_msg": "Cannot access detailed result while phase marked to hide output."})
            if not is_public and (self.user != submission["owner"] if self.later else not self.user):
                raise Refusal(403, {"error_msg": "You do not have permission to see the detailed result."})
        return self.storage.signed(submission.get("outputs", {}).get("detailed_result"))

    @route("GET", r"submissions/(\d+)/get_details")
    def _details(self, id_):
        if id_ not in self.submissions:
            raise Refusal(*NOT_FOUND)
        submission = self.submissions[id_]
        competition, phase = self._phase(submission["phase"])
        paths = {**submission.get("outputs", {}), "data_file": submission["data"]["path"]}
        if not self._organizes(competition):
            is_on_show = not self.later and not self.user and submission["on_leaderboard"]
            if self.user != submission["owner"] and not is_on_show:
                raise Refusal(*NOT_FOUND)
            if phase["hide_output"]:
                raise Refusal(403, {"detail": "Cannot access submission details while phase marked to hide output."})
            for name, setting in (
                ("prediction_result", "hide_prediction_output"),
                ("scoring_result", "hide_score_output"),
            ):
                paths[name] = None if phase.get(setting) else paths.get(name)
        return {name: self.storage.signed(path) for name, path in paths.items()}

    @route("GET", r"submissions/(\d+)/cancel_submission")
    def _cancel(self, id_):
        self.submissions[id_]["status"] = "Cancelled"

    @route("POST", r"submissions/(\d+)/submission_leaderboard_connection")
    def _put_on_the_board(self, id_):
        if self._phase(self.submissions[id_]["phase"])[0]["leaderboards"][0]["submission_rule"].startswith("Force"):
            raise Refusal(403, {"detail": "Users are not allowed to edit the leaderboard on this Competition"})
        self.submissions[id_]["on_leaderboard"] = True

    @route("GET", r"phases/(\d+)/get_leaderboard")
    def _board(self, id_):
        rows = [each for each in self.submissions.values() if each["phase"] == id_ and each["on_leaderboard"]]
        return {"submissions": [{"id": each["id"], "organization": each["organization"]} for each in rows]}

    @route("PATCH", r"submission_scores/(\d+)")
    def _edit_score(self, id_):
        next(score for each in self.submissions.values() for score in each["scores"] if score["id"] == id_).update(
            self.body
        )
