"""Builds the compiled kernels. Without a C compiler the install succeeds on their plain twins."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython's support code goes into one module. A copy in each kernel would double the build's time.
RUNTIME = "dgm_cli.kernels._runtime"

extensions = cythonize(
    [
        Extension(f"dgm_cli.kernels.{path.stem}", [str(path)], extra_compile_args=["-O3", "-g0"])
        for path in sorted(Path("dgm_cli/kernels").glob("*.pyx"))
    ]
    + [Extension(RUNTIME, [], extra_compile_args=["-g0"])],
    build_dir="build/cython",
    shared_utility_qualified_name=RUNTIME,
    compiler_directives={
        "language_level": 3,
        "boundscheck": False,
        "wraparound": False,
        "initializedcheck": False,
        "cdivision": True,
    },
)
for extension in extensions:
    extension.optional = True  # cythonize drops this flag

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
