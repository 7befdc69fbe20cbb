"""moto's S3 on loopback.

    serve.py PORT KEY_ID SESSION_TOKEN

moto takes any key. This lets only that one read, with its token, except in buckets whose names
start with `public` and by presigned URLs. Signatures are not verified.
"""

import logging
import sys

from moto.server import create_backend_app
from werkzeug.serving import make_server

port, key_id, token = sys.argv[1:]
moto = create_backend_app("s3")


def may_pass(request):
    return (
        request["REQUEST_METHOD"] == "PUT"
        or request["PATH_INFO"].startswith("/public")
        or f"X-Amz-Credential={key_id}" in request["QUERY_STRING"]
        or (
            f"Credential={key_id}/" in request.get("HTTP_AUTHORIZATION", "")
            and request.get("HTTP_X_AMZ_SECURITY_TOKEN") == token
        )
    )


def guarded(request, respond):
    if may_pass(request):
        request.setdefault("HTTP_AUTHORIZATION", "anyone")
        return moto(request, respond)
    respond("403 Forbidden", [("Content-Type", "application/xml")])
    told = f"{request['QUERY_STRING']} {request.get('HTTP_AUTHORIZATION')}".replace("&", " ")
    return [f"<Error><Code>AccessDenied</Code><Message>No: {told}</Message></Error>".encode()]


logging.getLogger("werkzeug").setLevel(logging.ERROR)
make_server("127.0.0.1", int(port), guarded, threaded=True).serve_forever()
