"""moto, behind a proxy that adds what moto lacks of SageMaker."""

import json
import urllib.error
import urllib.request
from urllib.parse import parse_qsl

from cloud_support import PROGRAMS, StandIn
from store_support import SECRET, running

LOG_GROUP = "/aws/sagemaker/TrainingJobs"
TARGETS = {"sagemaker": "SageMaker", "logs": "Logs_20140328"}


def moto_server(folder):
    program = [PROGRAMS / "moto_server", "--host=127.0.0.1"]
    return running(lambda port: [*program, f"--port={port}"], "/moto-api/", cwd=folder)


class Aws(StandIn):
    """In moto a job completes at once, may take a name that is in use and cannot be stopped, and
    an endpoint cannot be updated."""

    throttled = 400, {"__type": "ThrottlingException", "message": "Rate exceeded"}

    def __init__(self, oracle, moto):
        super().__init__(oracle)
        self.moto = moto
        # Changes to a job's or an endpoint's next descriptions. The last one stays.
        self.changes = {"DescribeTrainingJob": [{}], "DescribeEndpoint": [{}]}
        self.update_failure = None

    def post(self, path, headers, body):
        request = urllib.request.Request(self.moto + path, body.encode(), headers)
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read()

    @staticmethod
    def scope(service):
        credential = f"Credential=test/20260101/eu-west-1/{service}/aws4_request"
        return {"Authorization": f"AWS4-HMAC-SHA256 {credential}"}

    def ask(self, operation, service="sagemaker", **parameters):
        """Asks moto itself. None if it refuses."""
        headers = {"X-Amz-Target": f"{TARGETS[service]}.{operation}", **self.scope(service)}
        headers["Content-Type"] = "application/x-amz-json-1.1"
        status, body = self.post("/", headers, json.dumps(parameters))
        return json.loads(body or "{}") if status == 200 else None

    def add_role(self, name):
        form = f"Action=CreateRole&RoleName={name}&Path=/team/&AssumeRolePolicyDocument=%7B%7D"
        assert self.post("/", self.scope("iam"), form)[0] == 200

    def log(self, stream, *events):
        where = {"logGroupName": LOG_GROUP, "logStreamName": stream}
        self.ask("CreateLogGroup", "logs", logGroupName=LOG_GROUP)
        self.ask("CreateLogStream", "logs", **where)
        events = [{"timestamp": time, "message": text} for time, text in events]
        assert self.ask("PutLogEvents", "logs", **where, logEvents=events)

    def hosted(self):
        """How many endpoints, configs and models there are."""
        kinds = "Endpoints", "EndpointConfigs", "Models"
        return [len(self.ask(f"List{kind}")[kind]) for kind in kinds]

    def check(self, method, call):
        assert method == "POST"
        signature = self.oracle("aws_signature", call.path, call.headers, call.body, SECRET)
        assert call.headers["authorization"].endswith(f"Signature={signature}")
        service = call.headers["authorization"].split("/")[3]
        if call.path.endswith("/invocations"):
            service, call.operation = f"{service}-runtime", "InvokeEndpoint"
            call.input = {"EndpointName": call.path.split("/")[2], "Body": call.body}
            call.input["ContentType"] = call.headers["content-type"]
            call.input["Accept"] = call.headers["accept"]
        elif service == "iam":
            call.input = dict(parse_qsl(call.body))
            call.operation = call.input.pop("Action")
            assert call.input.pop("Version") == "2010-05-08"
        else:
            target, call.operation = call.headers["x-amz-target"].split(".")
            assert target == TARGETS[service]
            call.input = json.loads(call.body)
        self.oracle("aws_input", service, call.operation, call.input)

    def answer(self, call):
        name = {key: value for key, value in call.input.items() if key.endswith("Name")}
        match call.operation:
            case "CreateTrainingJob" if self.ask("DescribeTrainingJob", **name):
                return 400, {"__type": "ResourceInUse", "message": "It already exists"}
            case "StopTrainingJob":
                self.changes["DescribeTrainingJob"] = [{"TrainingJobStatus": "Stopped"}]
                return 200, {}
            case "UpdateEndpoint":
                after = {"FailureReason": self.update_failure} if self.update_failure else {}
                self.changes["DescribeEndpoint"] = [{"EndpointStatus": "Updating"}, after]
                if not self.update_failure:
                    self.ask("DeleteEndpoint", **name)
                    assert self.ask("CreateEndpoint", **name)
                return 200, {}
            case "DescribeLogStreams" | "GetLogEvents":
                call.body = json.dumps({**call.input, "limit": 1})
        headers = {key: call.headers[key] for key in call.headers.keys() - {"content-length"}}
        status, body = self.post(call.path, headers, call.body)
        if status == 200 and (changes := self.changes.get(call.operation)):
            return status, json.loads(body) | (changes.pop(0) if changes[1:] else changes[0])
        return status, body
