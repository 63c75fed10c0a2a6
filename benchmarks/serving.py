"""A bounded load test on loopback: our model beside a do-nothing MLflow model. `python -m benchmarks.serving`."""

import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cmsm
from benchmarks.servers import CLIENTS, Server, running, served_by_mlflow
from benchmarks.timing import print_table, race
from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
from cmsm.tracking.logged_model import write_model_folder

# The two usual ways to write it. A type hint is quicker for one text and slower for many; the quicker one counts.
DO_NOTHING = """
import mlflow

class Nothing(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input{hint}, params=None):
        return [0.0] * len(model_input)

mlflow.models.set_model(Nothing())
"""
HINTS = {"do-nothing, type hint": ": list[str]", "do-nothing, no signature": ""}


def _commands(folder: Path, model: cmsm.Model) -> dict[str, tuple[str, ...]]:
    import mlflow.pyfunc

    commands = {}
    for number, (name, hint) in enumerate(HINTS.items()):
        script = folder / f"nothing_{number}.py"
        script.write_text(DO_NOTHING.format(hint=hint))
        mlflow.pyfunc.save_model(script.with_suffix(""), python_model=str(script), pip_requirements=[])
        commands[name] = served_by_mlflow(script.with_suffix(""))
    write_model_folder(model, folder / "ours")
    ours = {
        "mlflow models serve": served_by_mlflow(folder / "ours"),
        "cmsm serve": ("cmsm", "serve", str(folder / "ours")),
    }
    return commands | ours


def main() -> None:
    data = load_dataset(DataSettings("starter"))
    model = cmsm.CMSMRegressor(random_state=0, continue_from="none").fit(data.texts, data.scores).model_
    single, batch = ["not very good"], list(islice(cycle(text for text in data.texts if " " in text), 1000))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        servers = {name: stack.enter_context(running(*c)) for name, c in _commands(Path(folder), model).items()}
        ours = [name for name in servers if name not in HINTS]
        first = race({name: partial(server.send, single, 1) for name, server in servers.items()}, 1, warm_up=False)
        failures = dict.fromkeys(servers, 0)

        def rates(send: object, texts: list[str], times: int) -> list[str]:
            def work(name: str) -> None:
                failures[name] += send(servers[name], texts, times)  # type: ignore[operator]

            seconds = race({name: partial(work, name) for name in servers}, rounds=5)
            peer = min(seconds[name] for name in HINTS)
            return [f"{times / peer:,.0f}", *(f"{times / seconds[n]:,.0f} ({peer / seconds[n]:.1f}x)" for n in ours)]

        loads = [
            ("One text, one client", Server.send, single, 100),
            (f"One text, {CLIENTS} clients", Server.crowd, single, 256),
            ("1,000 texts, one client", Server.send, batch, 32),
            (f"1,000 texts, {CLIENTS} clients", Server.crowd, batch, 64),
        ]
        header = [f"Requests a second (m={model.m})", "Do-nothing model", *(f"`{name}`" for name in ours)]
        print_table(header, ([title, *rates(*load)] for title, *load in loads))  # type: ignore[arg-type]

        def endure(name: str) -> list[str]:
            before = servers[name].megabytes()
            failures[name] += servers[name].crowd(single, 6400) + servers[name].crowd(batch, 640)
            memory = f"{before:.0f} -> {servers[name].megabytes():.0f}"
            wait = servers[name].longest_wait_beside(batch * 200)
            return [name, f"{first[name] * 1000:.0f}", memory, f"{wait * 1000:.0f}", str(failures[name])]

        header = [
            "Server",
            "First request, ms",
            "MB before and after 7,040 more requests",
            "Longest wait of one text beside 200,000, ms",
            "Errors in all",
        ]
        print_table(header, [endure("cmsm serve")])


if __name__ == "__main__":
    main()
