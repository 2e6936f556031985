"""One target under atheris, which must instrument the readers before anything imports them."""

import pkgutil
from importlib import import_module
from pathlib import Path

from dgm_cli.compiled import import_from_source

FINDINGS = Path("build/fuzz")
PACKAGES = ["dgm_cli.sources", "dgm_cli.mime"]


def fuzz(name, seconds, corpus):
    import atheris

    # atheris cannot see into a compiled module.
    import_from_source(import_module(package).__path__[0] for package in PACKAGES)
    with atheris.instrument_imports(include=["dgm_cli"]):
        for package in PACKAGES:  # readers are imported on use, which would be too late
            for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
                import_module(module.name)
    from tests.fuzz.targets import TARGETS

    target, seeds = TARGETS[name]
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-max_len=8192", "-rss_limit_mb=1500"]
    report = [f"-artifact_prefix={FINDINGS}/{name}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, corpus, *limits, *report], lambda data: target(data))
    atheris.Fuzz()
