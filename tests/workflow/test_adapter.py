"""What twinsim asks of Snakemake's insides means what twinsim takes it to mean.

The adapter's questions about pending and forced jobs are covered by whole builds in test_reruns.py.
"""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from twinsim.errors import TwinsimError
from twinsim.workflow.snakemake.adapter import WorkflowAdapter

# It answers from an input function, as the plan does, and then stops before any job is run.
SNAKEFILE = """
import json, os
from twinsim.workflow.snakemake.adapter import WorkflowAdapter

adapter = WorkflowAdapter(workflow)
resources = sorted(adapter.default_resources() - {"tmpdir"})

def answer(wildcards):
    questions = "is_on_cluster will_run_jobs is_dry_run uses_containers free_cores forced_outputs"
    answers = {name: getattr(adapter, name)() for name in questions.split()}
    with open("answers.json", "w") as file:
        json.dump(answers | {"resources": resources, "config": adapter.config_overrides}, file)
    raise ValueError("That is all.")

rule only:
    input: answer
    output: "out.txt"
"""
CLUSTER = "--executor pretend --jobs 5"
CASES = {
    "-c3": {
        "is_on_cluster": False,
        "will_run_jobs": True,
        "is_dry_run": False,
        "uses_containers": False,
        "free_cores": 3,
        "forced_outputs": [],
        "resources": [],
    },
    "-c2 --force-use-threads": {"is_on_cluster": False},
    "-n -j2 --force-use-threads": {"is_on_cluster": False, "is_dry_run": True},
    "--touch --force-use-threads": {"is_on_cluster": False, "will_run_jobs": False},
    CLUSTER: {"is_on_cluster": True, "will_run_jobs": True},
    f"-n {CLUSTER}": {"is_on_cluster": True, "will_run_jobs": False},
    f"--touch {CLUSTER}": {"is_on_cluster": True},
    "-c2 --set-threads only=1 --sdm env-modules": {"free_cores": 0, "uses_containers": True},
    "-n --default-resources runtime=5 -C seed=2": {"resources": ["runtime"], "config": {"seed": 2}},
    "-n --forceall": {"forced_outputs": [".*"]},
    "-n --force ./out.txt": {"forced_outputs": [r"out\.txt"]},
    "-n --forcerun only": {"forced_outputs": [r"out\.txt$"]},
}
# Snakemake changes the process that it runs in, so all cases share one of their own.
ASK_ALL = """
import contextlib, json, os, sys
from snakemake.cli import main
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry
from snakemake_interface_executor_plugins.registry.plugin import Plugin
from snakemake_interface_executor_plugins.settings import CommonSettings

remote = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)
ExecutorPluginRegistry().plugins["pretend"] = Plugin(object, remote, None, "pretend")
answers = {}
for options in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main(options.split())
    answers[options] = json.load(open("answers.json"))
    os.remove("answers.json")
json.dump(answers, open("all.json", "w"))
"""


@pytest.fixture(scope="module")
def answers(new_project):
    project = new_project()
    project.write("Snakefile", SNAKEFILE)
    subprocess.run([sys.executable, "-c", ASK_ALL, *CASES], cwd=project.folder, check=True)
    return json.loads((project / "all.json").read_text())


@pytest.mark.xdist_group("adapter")
@pytest.mark.parametrize("options", CASES)
def test_the_adapter_tells_what_snakemake_was_asked(answers, options):
    expected = CASES[options]
    assert {name: answers[options][name] for name in expected} == expected


@pytest.mark.parametrize(
    "method",
    [name for name in vars(WorkflowAdapter) if not name.startswith("_")],
)
def test_a_snakemake_that_lacks_something_gives_a_clear_error(method):
    modifier = SimpleNamespace(
        is_main_snakefile=lambda: True, path_modifier=SimpleNamespace(prefix=None)
    )
    config = SimpleNamespace(configfiles=[], config={})
    ask = getattr(
        WorkflowAdapter(SimpleNamespace(modifier=modifier, config_settings=config)), method
    )
    arguments = [Path("out.txt") for _ in inspect.signature(ask).parameters]
    with pytest.raises(TwinsimError, match=r"has no attribute .* pip install"):
        ask(*arguments)


def test_only_the_adapter_and_the_command_import_snakemake(repo):
    sources = (repo / "pysrc").rglob("*.py")
    imports = re.compile(r"(?m)^\s*(from|import) snakemake")
    importers = {file.name for file in sources if imports.search(file.read_text())}
    assert importers == {"adapter.py", "run.py"}
