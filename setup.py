"""Compile the Cython kernels.

SKLEARN_AREASCALE_BUILD picks the kind of build: "release" (the default), "checked" (bounds checks and
assertions) or "sanitize" (AddressSanitizer and UBSan).
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
KIND = os.environ.get("SKLEARN_AREASCALE_BUILD", "release")
# A hot loop that is inlined into its Python wrapper loses its registers. GCC needs all three flags.
ONLY_MARKED_INLINE = [
    "-fno-inline-functions",
    "-fno-inline-functions-called-once",
    "-fno-inline-small-functions",
]
# No contraction into fused multiply-adds, so that every processor rounds alike. Square roots that need
# not set errno can be vectorised, with the same results.
FLAGS = {
    "release": ["-O3", "-g0", "-funroll-loops", "-fno-math-errno", "-ffp-contract=off", *ONLY_MARKED_INLINE],
    "checked": ["-O1", "-g0", "-ffp-contract=off"],
    # Python's own flags make signed overflow wrap, which would hide it from UBSan.
    "sanitize": ["-O1", "-g", "-ffp-contract=off", "-fno-wrapv", "-fno-omit-frame-pointer", *SANITIZE],
}
KERNELS = Path("sklearn_areascale/_kernels")
# Cython writes its memoryview support here once, instead of into every kernel.
SHARED = KERNELS / "_cython_support.c"
if KIND not in FLAGS:
    sys.exit(f"SKLEARN_AREASCALE_BUILD must be one of {sorted(FLAGS)}, not {KIND!r}.")

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        depends=["setup.py"],
        extra_compile_args=[] if sys.platform == "win32" else FLAGS[KIND],
        extra_link_args=SANITIZE if KIND == "sanitize" else [],
    )
    for source in [*sorted(KERNELS.rglob("*.pyx")), SHARED]
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=f"build/{KIND}/cython",
        shared_utility_qualified_name=".".join(SHARED.with_suffix("").parts),
        compiler_directives={
            "language_level": 3,
            "boundscheck": KIND == "checked",
            "initializedcheck": KIND == "checked",
            "wraparound": False,
            "cdivision": True,
            "autotestdict": False,
        },
    ),
    options={"build": {"build_base": f"build/{KIND}"}, "build_ext": {"parallel": os.cpu_count()}},
)
