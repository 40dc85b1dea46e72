"""The command that trains a policy."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from featuregym._base.errors import InputError, warnings_as_notes
from featuregym.cli import options as shared
from featuregym.cli.running import INTERRUPTED, errors_as_messages, notice, working

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


def train(
    env: Annotated[
        str, Argument(help="Shortlist, ElementInsertion, ClusterChoice, FeatureSelection, or your module:id.")
    ],
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Default: as many as the shipped policy had.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="Rewritten at each checkpoint, with a .png beside it.")] = Path(
        "policy.fgp"
    ),
    agent: Annotated[str, Option(metavar="[ppo|dqn|linear|learned]")] = "ppo",
    dataset: Annotated[
        list[str] | None, Option(metavar="TABLE", help="train, test, generated, hard, a name or a file. Repeatable.")
    ] = None,
    setting: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Of the agent: learning_rate=3e-4. Repeatable.")
    ] = None,
    env_setting: Annotated[
        list[str] | None, Option("--env", metavar="NAME=VALUE", help="Of the environment: costs=random. Repeatable.")
    ] = None,
    tensorboard: Annotated[Path | None, Option(metavar="DIR", help="Where ppo or dqn writes its logs.")] = None,
    seed: shared.Seed = 0,
    max_time: Annotated[float | None, Option(min=0, metavar="S", help="Seconds after which training ends.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Train a policy from scratch."""
    from featuregym.agents.training import train_policy
    from featuregym.cli.printing import show, table
    from featuregym.report.results import checkpoint_writer

    given = [*(setting or ()), *(env_setting or ())]
    with errors_as_messages(), _blaming(given), warnings_as_notes(), working(f"Training {agent}", max_time) as monitor:
        policy = train_policy(
            env,
            agent,
            steps,
            dataset=dataset[0] if dataset and len(dataset) == 1 else dataset or None,
            env_kwargs=_named_values(env_setting),
            seed=seed,
            on_checkpoint=checkpoint_writer(out, overwrite),
            monitor=monitor,
            **_named_values(
                [*(setting or ()), *[f"tensorboard_log={json.dumps(str(tensorboard))}"] * bool(tensorboard)]
            ),
        )
    measure = policy.measure.capitalize()
    show(table(f"{measure} on validation tables", ["Steps", measure], policy.curve))
    if monitor.stop.is_set() or monitor.ran_out.is_set():
        notice(f"Training was cut short. {out} holds the policy as far as it got.")
    if monitor.stop.is_set():
        raise typer.Exit(INTERRUPTED)
    notice(f"Use it with: --agent {out}")


@contextmanager
def _blaming(settings: list[str]) -> Iterator[None]:
    """Settings go to libraries that find out in their own ways, and often late, that a value will not do."""
    try:
        yield
    except (TypeError, ValueError, AssertionError) as error:
        if not settings or isinstance(error, InputError):
            raise
        raise InputError(f"Training failed with {', '.join(settings)}: {str(error)[:300]}") from None


def _named_values(pairs: list[str] | None) -> dict[str, Any]:
    """A value is JSON, or else text."""
    values: dict[str, Any] = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"A setting is written NAME=VALUE; got {pair!r}.")
        if name in ("n_steps", "seed", "dataset", "agent"):
            raise InputError(f"{name} has an option of its own. PPO's steps in a rollout are rollout_steps.")
        values[name] = text
        with suppress(ValueError):
            values[name] = _FLAGS[text.lower()] if text.lower() in _FLAGS else json.loads(text)
    return values
