import itertools
import os

import pytest

from tests.integration import stacks
from tests.integration.real.kube_api import started

# The stand-ins serve gRPC from this process, which also starts the engine.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
os.environ["GRPC_VERBOSITY"] = "ERROR"


@pytest.fixture(scope="session")
def kube_api(tmp_path_factory):
    with started(tmp_path_factory.mktemp("kube")) as api:
        yield api


@pytest.fixture
def new_folder(tmp_path):
    numbers = itertools.count()
    return lambda: tmp_path / f"workspace-{next(numbers)}"


@pytest.fixture
def undeployed(new_folder):
    return lambda stack, **changes: stacks.undeployed(stack, new_folder(), **changes)


@pytest.fixture
def deployed(new_folder, tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    return lambda stack, edit=None: stacks.deployed(stack, new_folder(), shared=shared, edit=edit)
