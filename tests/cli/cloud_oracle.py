"""Judges requests as the clouds' own libraries do. Runs in the environment `clouds`.

Each line of input is a function's name and arguments, and is answered by its result or its error.
"""

import functools
import importlib
import importlib.util
import json
import sys
from urllib.parse import urlsplit


@functools.cache
def aws_service(name):
    return importlib.import_module("botocore.session").get_session().get_service_model(name)


def check_limits(shape, value):
    """What botocore's own validation leaves to the service."""
    limits = shape.metadata
    if shape.type_name == "structure":
        for key, item in value.items():
            check_limits(shape.members[key], item)
    elif shape.type_name == "map":
        for key, item in value.items():
            check_limits(shape.key, key)
            check_limits(shape.value, item)
    elif shape.type_name == "list":
        for item in value:
            check_limits(shape.member, item)
    if "max" in limits:
        size = len(value) if hasattr(value, "__len__") else value
        assert size <= limits["max"], f"{shape.name} is too large"
    assert value in limits.get("enum", [value]), f"{value} is not a {shape.name}"


def aws_input(service, operation, parameters):
    shape = aws_service(service).operation_model(operation).input_shape
    importlib.import_module("botocore.validate").validate_parameters(parameters, shape)
    check_limits(shape, parameters)


def aws_signature(path, headers, body, secret):
    """The signature that botocore gives the headers which a request says that it has signed."""
    auth = importlib.import_module("botocore.auth")
    fields = dict(part.strip(",").split("=") for part in headers["authorization"].split()[1:])
    key, _, region, service, _ = fields["Credential"].split("/")
    request = importlib.import_module("botocore.awsrequest").AWSRequest(
        "POST",
        urlsplit(f"http://{headers['host']}{path}").geturl(),
        {name: headers[name] for name in fields["SignedHeaders"].split(";")},
        body.encode(),
    )
    request.context["timestamp"] = headers["x-amz-date"]
    credentials = importlib.import_module("botocore.credentials").Credentials(key, secret)
    signer = auth.SigV4Auth(credentials, service, region)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signer.signature(text, request)


def google_message(name, value):
    """Parses `value` as a message, such as aiplatform_v1.custom_job.CustomJob, and prints that."""
    service, module, kind = name.split(".")
    # These packages would import every client and message, which takes many seconds.
    for package in f"google.cloud.{service}", f"google.cloud.{service}.types":
        if package not in sys.modules:
            spec = importlib.util.find_spec(package)
            sys.modules[package] = importlib.util.module_from_spec(spec)
    proto = getattr(importlib.import_module(f"{package}.{module}"), kind).pb()
    json_format = importlib.import_module("google.protobuf.json_format")
    return json_format.MessageToDict(json_format.ParseDict(value, proto()))


for line in sys.stdin:
    function, *arguments = json.loads(line)
    try:
        answer = {"result": globals()[function](*arguments)}
    except Exception as error:
        answer = {"error": repr(error)}
    print(json.dumps(answer), flush=True)
