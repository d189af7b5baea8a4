"""Run docs/teaching.md's JupyterHub set-up on loopback, and take two learners through a lesson.

python -m tools.check_jupyterhub [LESSON]

Needs uv and npm. Learners get scratch home folders and an API token in place of system accounts.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import websocket
from jupyter_client.session import Session

from cute_teach.course.lessons import lessons
from tools.servers import ask, free_port, serving

ROOT = Path(__file__).parents[1]
LEARNERS = ("learner1", "learner2")
ON_LOOPBACK = """
c.JupyterHub.bind_url = "http://127.0.0.1:{port}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub_port}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{proxy_port}"
c.JupyterHub.authenticator_class = "null"
c.Authenticator.allowed_users = {learners}
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = "{folder}/{{username}}"
c.Spawner.args = ["--allow-root"]
c.JupyterHub.services = [dict(name="check", api_token="{token}")]
scopes = ["servers", "access:servers"]
c.JupyterHub.load_roles = [dict(name="check", services=["check"], scopes=scopes)]
"""


def install(folder: Path) -> dict[str, str]:
    for command in (
        ["uv", "venv", "--quiet", "--python", sys.executable, "env"],
        ["uv", "pip", "install", "--quiet", "--python", "env", str(ROOT), "jupyterhub"],
        ["npm", "install", "--silent", "--prefix", ".", "configurable-http-proxy"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    path = f"{folder}/env/bin:{folder}/node_modules/.bin:{os.environ['PATH']}"
    return {**os.environ, "PATH": path}


def configure(folder: Path, port: int, token: str) -> None:
    manual = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    (documented,) = re.findall(r"```python\n(# jupyterhub_config.py.*?)```", manual, re.DOTALL)
    ports = {"port": port, "hub_port": free_port(), "proxy_port": free_port()}
    ours = ON_LOOPBACK.format(**ports, folder=folder, token=token, learners=set(LEARNERS))
    (folder / "jupyterhub_config.py").write_text(documented + ours, encoding="utf-8")


def execute(channel: websocket.WebSocket, code: str) -> None:
    request = Session().msg("execute_request", {"code": code, "silent": False})
    channel.send(json.dumps({**request, "channel": "shell"}, default=str))
    while True:
        frame = channel.recv()  # binary ones carry a widget's data
        if isinstance(frame, str) and (message := json.loads(frame))["msg_type"] == "execute_reply":
            assert message["content"]["status"] == "ok", message["content"]
            return


def attend(learner: str, lesson: Path, port: int, token: str) -> None:
    ask(port, f"/hub/api/users/{learner}/server", token, "POST")
    api = f"/user/{learner}/api"
    listed = ask(port, f"{api}/contents/cute-lessons", token)["content"]
    assert sorted(entry["name"] for entry in listed) == [path.name for path in lessons()]
    kernel = ask(port, f"{api}/kernels", token, "POST")["id"]
    address = f"ws://127.0.0.1:{port}{api}/kernels/{kernel}/channels"
    channel = websocket.create_connection(address, 600, header=[f"Authorization: token {token}"])
    notebook = nbformat.read(lesson, as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    for code in cells:
        execute(channel, code)
    channel.close()
    print(f"{learner}: {len(listed)} lessons listed, {len(cells)} cells of {lesson.stem} ran")


def main(name: str = "04") -> None:
    lesson = next(path for path in lessons() if name in path.stem)
    port, token = free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        variables = install(folder)
        configure(folder, port, token)
        with serving(["jupyterhub"], folder, variables):
            for learner in LEARNERS:
                attend(learner, lesson, port, token)
            own = folder / LEARNERS[0] / "cute-lessons" / lesson.name
            own.write_text("edited")
            ask(port, f"/hub/api/users/{LEARNERS[0]}/server", token, "DELETE")
            attend(LEARNERS[0], lesson, port, token)
            assert own.read_text() == "edited"
            print("An edited lesson was kept over a restart.")


if __name__ == "__main__":
    main(*sys.argv[1:])
