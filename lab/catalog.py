"""Finds the producers, and installs each in an environment of its own."""

import ast
import dataclasses
import pathlib
import re
import shutil
import subprocess
import sys
import tomllib
from typing import Literal

LAB = pathlib.Path(__file__).resolve().parent
BIN = LAB.parent / ".ci" / "bin"
UV = BIN / "uv" / "bin" / "uv"
EXPORTER = ["opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-http"]

STORIES = {
    "tools": "A tool loop, in which the first two tools are asked for at once.",
    "subagent": "A tool runs a sub-agent, which has a tool of its own.",
    "stream": "The replies are streamed.",
    "cancelled": "The client hangs up on a stream, which is billed in full.",
    "retry": "The provider refuses the first request with status 503, and the client tries again.",
    "claude_cache": "Claude, through Anthropic's API, with a cache that is smaller than the rest of the prompt.",
    "claude_stream": "Claude streams its replies, with a small cache.",
    "bedrock_cache": "Claude, through Bedrock, with a cache that is smaller than the rest of the prompt.",
    "gemini_thoughts": "Gemini thinks, and reports its thoughts apart from its output.",
    "fixed": "A tool loop with the setting that mends this producer, or the SDK beneath it.",
    "doubled": "A tool loop under two instrumentations at once.",
}

# What the proxy can learn of a scenario's calls. It leaves alone those that are signed for their host.
Receipts = Literal["verified", "unknown", "signed"]
RECEIPTS: dict[str, Receipts] = {"cancelled": "unknown", "bedrock_cache": "signed"}


@dataclasses.dataclass
class Scenario:
    name: str
    story: str
    truth: dict[str, bool | int | str]
    receipts: Receipts = "verified"

    def variables(self) -> dict[str, str]:
        """Returns the part of its setting that is for the environment."""
        return dict(re.findall(r"\b([A-Z_]+)=(\S+)", self.truth.get("setting", "")))


def scenarios_in(module: ast.Module) -> list[Scenario]:
    """Returns those that it defines, and those that it takes with import * from a file of the lab."""
    found = []
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            found += scenarios_in(ast.parse((LAB / f"{node.module}.py").read_text()))
        for decorator in getattr(node, "decorator_list", []):
            if ast.unparse(decorator).startswith("scenario("):
                truth = {argument.arg: ast.literal_eval(argument.value) for argument in decorator.keywords}
                receipts = truth.pop("receipts", RECEIPTS.get(node.name, "verified"))
                found.append(Scenario(node.name, ast.get_docstring(node) or STORIES[node.name], truth, receipts))
    return found


class Producer:
    """A file of producers/. It is read and not run, since its imports are not installed here."""

    def __init__(self, path: pathlib.Path):
        self.path, self.name, self.prefix = path, path.stem, "py"
        source = path.read_text()
        module = ast.parse(source)
        self.title = ast.get_docstring(module)
        header = re.search(r"^# /// script\n(.*?)^# ///$", source, re.MULTILINE | re.DOTALL)[1]
        self.dependencies = tomllib.loads(re.sub(r"^# ?", "", header, flags=re.MULTILINE))["dependencies"]
        self.scenarios = scenarios_in(module)
        self.env = BIN / "lab" / self.name
        self.pins = LAB / "pins" / f"{self.name}.txt"

    def install(self, newest: bool) -> None:
        if newest or not self.pins.exists():
            compile_ = [
                UV,
                "pip",
                "compile",
                "-",
                "--quiet",
                "--no-header",
                "--no-annotate",
                "--python",
                sys.executable,
            ]
            self.pins.write_text(
                subprocess.check_output(compile_, input="\n".join(self.dependencies + EXPORTER), text=True)
            )
        subprocess.run([UV, "venv", "--quiet", "--allow-existing", "--python", sys.executable, self.env], check=True)
        subprocess.run([UV, "pip", "sync", "--quiet", "--python", self.env, self.pins], check=True)

    def versions(self) -> str:
        """Returns the packages that it names, as "name@version + name@version"."""
        pinned = dict(line.split("==") for line in self.pins.read_text().split())
        return " + ".join(f"{name}@{pinned[name]}" for name in (re.match(r"[\w-]+", d)[0] for d in self.dependencies))

    def command(self, scenario: Scenario) -> list:
        return [self.env / "bin" / "python", LAB / "kit.py", self.path, scenario.name]


class SpringProducer:
    """A version of Spring AI. Its pom pins it, and spring/Main.java has the scenarios."""

    def __init__(self, pom: pathlib.Path):
        self.pom, self.name, self.prefix = pom, pom.stem, "java"
        self.version = re.search(r"spring-ai-bom</artifactId><version>(.*?)<", pom.read_text())[1]
        self.title = f"Spring AI {self.version[0]}"
        truths = {"tools": {}, "stream": {}, "claude_cache": {"recoverable": self.version >= "2"}}
        self.scenarios = [Scenario(name, STORIES[name], truth) for name, truth in truths.items()]
        self.env = BIN / "lab" / self.name

    def install(self, _newest: bool) -> None:
        shutil.rmtree(self.env, ignore_errors=True)
        copy = ["mvn", "--quiet", "--file", self.pom, "dependency:copy-dependencies", f"-DoutputDirectory={self.env}"]
        subprocess.run(copy, check=True)
        source = self.pom.with_name("Main.java")
        subprocess.run(["javac", "-parameters", "-cp", f"{self.env}/*", "-d", self.env, source], check=True)

    def versions(self) -> str:
        return f"spring-ai@{self.version}"

    def command(self, scenario: Scenario) -> list:
        return ["java", "-cp", f"{self.env}:{self.env}/*", "Main", scenario.name]


AnyProducer = Producer | SpringProducer


def find_all() -> dict[str, AnyProducer]:
    producers = [*map(Producer, LAB.glob("producers/*.py")), *map(SpringProducer, LAB.glob("spring/*.xml"))]
    return {producer.name: producer for producer in sorted(producers, key=lambda p: p.name)}
