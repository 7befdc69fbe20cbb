import json
import urllib.request

from streambuild.providers import Provider


class Webhook(Provider):
    """Its address comes from SHOP_WEBHOOK_URL, and stb masks it wherever it would be shown."""

    model_config = {"env_prefix": "SHOP_WEBHOOK_"}
    url: str = ""

    def post(self, text: str) -> int:
        body = json.dumps({"text": text}).encode()
        request = urllib.request.Request(self.url, body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=10) as response:
            return response.status
