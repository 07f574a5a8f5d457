"""A hosted MCP server on loopback, with the official Python SDK's own authorization server. It prints its address.

/test/forget drops every registered client and token.
"""

import secrets
import socket
import sys
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from pydantic import AnyHttpUrl
from starlette.responses import PlainTextResponse, RedirectResponse

listener = socket.create_server(("127.0.0.1", 0))
base = f"http://127.0.0.1:{listener.getsockname()[1]}"
clients, attempts, codes, tokens = {}, {}, {}, {}


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        attempts[attempt := secrets.token_hex()] = (client, params)
        return f"{base}/interaction/{attempt}"

    async def load_authorization_code(self, _client, authorization_code):
        return codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        code = codes.pop(authorization_code.code)
        token = secrets.token_hex()
        tokens[token] = AccessToken(
            token=token, client_id=client.client_id, scopes=code.scopes, resource=code.resource, subject=code.subject
        )
        return OAuthToken(access_token=token)

    async def load_access_token(self, token):
        return tokens.get(token)


settings = AuthSettings(
    issuer_url=AnyHttpUrl(base),  # which gives it a slash at its end
    resource_server_url=f"{base}/mcp",
    validate_token_resource=True,
    required_scopes=["notes"],
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["notes"]),
)
server = MCPServer("hosted", auth=settings, auth_server_provider=Provider())


@server.tool()
def whoami() -> str:
    return get_access_token().subject


@server.custom_route("/interaction/{attempt}", methods=["GET"])
async def sign_in(request):
    if "account" not in request.query_params:
        return PlainTextResponse("Give ?account=")
    client, params = attempts.pop(request.path_params["attempt"])
    code = secrets.token_hex()
    codes[code] = AuthorizationCode(
        code=code,
        client_id=client.client_id,
        subject=request.query_params["account"],
        expires_at=time.time() + 600,
        **params.model_dump(exclude={"state"}),
    )
    return RedirectResponse(construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state))


@server.custom_route("/test/forget", methods=["GET"])
async def forget(_request):
    clients.clear()
    tokens.clear()
    return PlainTextResponse("")


print(f"issuer={base};", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run([listener])
