"""Compiles the hot code. Without a C compiler the install succeeds, and plain Python runs."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("dgm_cli")
# Cython's support code goes into one module. A copy in each would double the build's time.
RUNTIME = "dgm_cli.kernels._runtime"

KERNEL_DIRECTIVES = {
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}
# These modules keep Python's checks. Their annotations are for mypy, and the .pxd gives C types.
PYTHON_DIRECTIVES = {
    "annotation_typing": False,
    "infer_types": True,
    "initializedcheck": False,
    "binding": False,
}


def extension(source: Path, optimisation: str) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], extra_compile_args=[optimisation, "-g0"])


def translated(extensions: list[Extension], directives: dict[str, bool]) -> list[Extension]:
    extensions = cythonize(
        extensions,
        build_dir="build/cython",
        shared_utility_qualified_name=RUNTIME,
        compiler_directives={"language_level": 3, **directives},
    )
    for each in extensions:
        each.optional = True  # cythonize drops this flag
    return extensions


class AllOrNothing(build_ext):
    """Compiled modules call one another in C, so one cannot run beside another's plain form."""

    def build_extensions(self) -> None:
        super().build_extensions()
        outputs = [Path(self.get_ext_fullpath(each.name)) for each in self.extensions]
        if not all(output.exists() for output in outputs):
            for output in outputs:
                output.unlink(missing_ok=True)


kernels = [extension(path, "-O3") for path in sorted(PACKAGE.glob("kernels/*.pyx"))]
runtime = Extension(RUNTIME, [], extra_compile_args=["-g0"])
typed = [path for path in sorted(PACKAGE.glob("*/*.pxd")) if path.parent.name != "kernels"]
modules = [extension(path.with_suffix(".py"), "-O2") for path in typed]

setup(
    ext_modules=translated([*kernels, runtime], KERNEL_DIRECTIVES)
    + translated(modules, PYTHON_DIRECTIVES),
    cmdclass={"build_ext": AllOrNothing},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
