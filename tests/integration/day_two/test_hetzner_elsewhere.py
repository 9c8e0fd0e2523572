"""A destroy from another checkout and virtualenv, with its stored clean-up really run."""

import shutil
import site
import subprocess
import threading
import venv
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer

import pytest

from tests.components.hetzner.api import Api, entries
from tests.components.hetzner.k3s import API_TOKEN
from tests.integration.engine import Workspace
from tests.integration.naive import rewire
from tests.integration.standins import hetzner
from tests.integration.standins.others import LOCAL_COMMAND, script


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def moved(workspace, folder):
    """The same state and cloud, with the first checkout gone and a virtualenv of another name."""
    workspace.save()
    other = Workspace.copy_of(workspace.folder, folder)
    shutil.rmtree(workspace.folder)
    (other.project / ".venv").unlink()
    venv.create(other.project / "env")
    packages = next(other.project.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    project_file = other.project / "Pulumi.yaml"
    project_file.write_text(project_file.read_text().replace(".venv", "env"))
    return other


def destroy_elsewhere(workspace, folder, api):
    """Each stored clean-up, run as pulumi-command runs it but against `api`."""
    workspace.pulumi("config", "set", "--secret", "hcloud:token", API_TOKEN)
    workspace.up()
    network = int(workspace.cloud.one(hetzner.NETWORK).id)
    other = moved(workspace, folder)
    clean_ups = other.destroy().did("delete", LOCAL_COMMAND)
    groups = filter(None, (each.inputs["environment"]["NODE_GROUP"] for each in clean_ups))
    autoscaled = [(group, {"hcloud/node-group": group}, network) for group in groups]
    api.project = {
        "servers": entries(100, *autoscaled, ("foreign", {"hcloud/node-group": "other"}, 1)),
        "load_balancers": entries(200, ("ingress", {"hcloud-ccm/service-uid": "x"}, network)),
        "volumes": [],
    }
    ambient = {"PATH": "/usr/bin:/bin", "HCLOUD_ENDPOINT": f"http://127.0.0.1:{api.server_port}"}

    def run(clean_up):
        return subprocess.run(
            [*clean_up.inputs["interpreter"], script(clean_up)],
            cwd=other.project,
            env=clean_up.inputs["environment"] | ambient,
            input=clean_up.inputs["stdin"],
            capture_output=True,
            text=True,
        )

    with ThreadPoolExecutor(len(clean_ups)) as together:
        return list(together.map(run, clean_ups))


def test_the_clean_up_runs_there_and_removes_what_the_controllers_made(deployed, new_folder, api):
    finished = destroy_elsewhere(deployed("hetzner"), new_folder(), api)

    assert [process.stderr for process in finished if process.returncode] == []
    assert [server["name"] for server in api.project["servers"]] == ["foreign"]
    assert api.project["load_balancers"] == []


def test_naive_clean_up_looks_for_the_first_checkouts_python(deployed, new_folder, api):
    stored_path = "import sys; props['delete'] = f'{sys.executable} -I -'"
    workspace = rewire(deployed("hetzner"), LOCAL_COMMAND, stored_path)

    finished = destroy_elsewhere(workspace, new_folder(), api)

    assert {process.returncode for process in finished} == {127}
