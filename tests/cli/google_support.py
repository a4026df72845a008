"""A stand-in for Vertex AI's CustomJobs and for Cloud Logging. Its pages hold one item."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

from cloud_support import StandIn

TOKEN = "not-a-google-token"
PARENT = "projects/ads/locations/europe-west4"
JOB = "aiplatform_v1.custom_job.CustomJob"


def time_text(seconds_from_now=0):
    return (datetime.now(UTC) + timedelta(seconds=seconds_from_now)).isoformat()[:-6] + "Z"


def page_of(items, key, request):
    """The first page is empty, as Google's may be."""
    number = int(request.get("pageToken", "+0")[1:])
    page = {key: items[number - 1 : number]} if number else {}
    return page | ({"nextPageToken": f"+{number + 1}"} if number < len(items) else {})


class Google(StandIn):
    throttled = 429, {"error": {"status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded"}}

    def __init__(self, oracle):
        super().__init__(oracle)
        self.jobs, self.entries = {}, []
        self.first_state = "JOB_STATE_SUCCEEDED"

    def add(self, job):
        name = f"{PARENT}/customJobs/{100 + len(self.jobs)}"
        times = dict.fromkeys(["createTime", "updateTime"], time_text())
        job = {**job, **times, "name": name, "state": self.first_state}
        self.jobs[name] = self.oracle("google_message", JOB, job)
        return self.jobs[name]

    def log(self, task, text, seconds_from_now=0, job="100"):
        resource = {"type": "ml_job", "labels": {"job_id": job, "task_name": task}}
        entry = {"resource": resource, "timestamp": time_text(seconds_from_now)}
        entry["insertId"] = str(len(self.entries))
        entry |= {"textPayload": text} if task == "service" else {"jsonPayload": {"message": text}}
        with self.lock:
            self.entries.append(
                self.oracle("google_message", "logging_v2.log_entry.LogEntry", entry)
            )

    def check(self, method, call):
        url = urlsplit(call.path)
        request = json.loads(call.body or "{}") | dict(parse_qsl(url.query))
        module, path = "aiplatform_v1.job_service", url.path.removeprefix("/v1/")
        if (method, path) == ("POST", "/v2/entries:list"):
            module, call.operation = "logging_v2.logging", "ListLogEntries"
        elif (method, path) == ("POST", f"{PARENT}/customJobs"):
            call.operation, request = "CreateCustomJob", {"parent": PARENT, "customJob": request}
        elif (method, path) == ("GET", f"{PARENT}/customJobs"):
            call.operation, request["parent"] = "ListCustomJobs", PARENT
        else:
            assert re.fullmatch(rf"{PARENT}/customJobs/\d+{':cancel' * (method == 'POST')}", path)
            call.operation = "CancelCustomJob" if method == "POST" else "GetCustomJob"
            request["name"] = path.removesuffix(":cancel")
        call.input = self.oracle("google_message", f"{module}.{call.operation}Request", request)

    def answer(self, call):
        if call.headers["authorization"] != f"Bearer {TOKEN}":
            return 401, {"error": {"status": "UNAUTHENTICATED", "message": "Invalid credentials"}}
        request = call.input
        match call.operation:
            case "CreateCustomJob":
                return 200, self.add(request["customJob"])
            case "ListCustomJobs":
                label, value = re.fullmatch(
                    r'(?:display_name|labels\.(.+))="(.+)"', request["filter"]
                ).groups()
                jobs = [
                    job
                    for job in self.jobs.values()
                    if value == (job.get("labels", {}).get(label) if label else job["displayName"])
                ]
                return 200, page_of(jobs, "customJobs", request)
            case "ListLogEntries":
                return 200, page_of(self.entries_for(request), "entries", request)
            case _ if request["name"] not in self.jobs:
                return 404, {"error": {"status": "NOT_FOUND", "message": "No such job"}}
            case "CancelCustomJob":
                self.jobs[request["name"]]["state"] = "JOB_STATE_CANCELLED"
                return 200, {}
        return 200, self.jobs[request["name"]]

    def entries_for(self, request):
        assert (request["resourceNames"], request["orderBy"]) == (["projects/ads"], "timestamp asc")
        job, start = re.fullmatch(
            r'resource.type="ml_job" AND resource.labels.job_id="(\d+)" AND timestamp>="(.+)"',
            request["filter"],
        ).groups()

        def time_of(entry):
            return datetime.fromisoformat(entry["timestamp"])

        return [
            entry
            for entry in sorted(self.entries, key=time_of)
            if entry["resource"]["labels"]["job_id"] == job
            and time_of(entry) >= datetime.fromisoformat(start)
        ]
