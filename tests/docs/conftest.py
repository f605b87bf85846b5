"""A reader who follows the manual's pages in a folder of their own."""

import doctest
import re
import shlex
import subprocess
import sys

import pytest

import twinsim
from twinsim.r.environment import RSpec, ensure
from twinsim.yaml_files import parse


class Reader:
    """Does what a page's blocks of code say.

    A block that starts with `# name.R` is that file, and one with `# Add to name.R` is its further
    end. Other R and Python is run. A `console` block has commands and what they print, in which
    `...` stands for any text.
    """

    def __init__(self, project, repo):
        self.project, self.repo = project, repo

    def blocks(self, page):
        text = (self.repo / page).read_text(encoding="utf-8")
        return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", text)

    def copy_files(self, *pages):
        for page in pages:
            for _, text in self.blocks(page):
                self._save(text)

    def follow(self, page, figures=None):
        """Return what each step printed. Drawing takes long, so only `figures` are drawn."""
        printed = []
        for language, text in self.blocks(page):
            if self._save(text):
                continue
            if language == "python":
                printed.append(self._output(sys.executable, "-c", text))
            elif language == "r":
                rscript = ensure(RSpec(())).with_name("Rscript")
                printed.append(self._output(rscript, "--vanilla", self.project.write(".R", text)))
            elif language == "console":
                steps = re.findall(r"(?m)^\$ twinsim (.*)\n((?:[^$].*\n)*)", text)
                printed += [self._command(words, shown, figures or []) for words, shown in steps]
        return printed

    def results(self):
        """Run the config's one study through the Python API, which is quicker than a build."""
        [(name, keys)] = parse(self.project / "config.yaml")["studies"].items()
        file = keys.pop("python", None) or keys.pop("r")
        return twinsim.run(file, name=name, cores=1, **keys)

    def _save(self, text):
        named = re.match(r"# (Add to )?(\w+\.\w+)\n", text)
        if named:
            with (self.project / named[2]).open("a" if named[1] else "w", encoding="utf-8") as file:
                file.write(text[named.end() :])
        return bool(named)

    def _output(self, *command):
        return subprocess.check_output(command, cwd=self.project.folder, text=True)

    def _command(self, words, shown, figures):
        words = shlex.split(words)
        if words[0] == "run":
            [name] = parse(self.project / "config.yaml")["studies"]
            self.project.write("quick.yaml", f"studies: {{{name}: {{figures: {figures}}}}}")
            words[1:1] = ["config.yaml", "quick.yaml"]
        output = self.project.twinsim(*words, status=int("differs" in shown.lower()))
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output
        return output


@pytest.fixture
def reader(project, repo, monkeypatch):
    monkeypatch.chdir(project.folder)
    return Reader(project, repo)
