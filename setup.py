"""Builds the kernels: one source, compiled once per instruction set and dtype."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

KERNELS = Path("src/annc/_kernels")
SOURCE_SUFFIXES = (".h", ".pxd", ".pyx")
DIRECTIVES = (
    "language_level=3,boundscheck=False,wraparound=False,cdivision=True,"
    "auto_pickle=False,autotestdict=False,binding=False,freethreading_compatible=True,"
    "embedsignature=True,embedsignature.format=clinic"  # for stubtest
)
# Only explicit multiply-adds are fused, so the bits do not depend on how a loop was unrolled.
FLAGS = ["-O3", "-g0", "-fno-wrapv", "-ffp-contract=off", "-fno-math-errno"]
FLAGS += ["-falign-functions=64"]  # or a change elsewhere moves the time of one row by 8%
INSTRUCTION_SETS = {"baseline": []}
# The processor need not come last: MSYS2 says mingw_x86_64_ucrt_gnu.
if re.search("x86_64|amd64|universal2", sysconfig.get_platform()):
    on_x86 = ["-Xarch_x86_64"] if sys.platform == "darwin" else []  # it may also compile for arm64
    INSTRUCTION_SETS["avx2"] = [*on_x86, "-march=x86-64-v3"]
    INSTRUCTION_SETS["avx512"] = [*on_x86, "-march=x86-64-v4"]
if only := os.environ.get("ANNC_BUILD_ONLY"):  # a quicker build, to be run with ANNC_SIMD
    INSTRUCTION_SETS = {only: INSTRUCTION_SETS[only]}
# That quicker build keeps its symbols, for profilers and sanitizers.
LINK_FLAGS = ["-s"] if sys.platform == "linux" and not only else []


def kernel(name, source, flags=()):
    return Extension(
        f"annc._kernels.{name}",
        [str(KERNELS / source)],
        depends=sorted(str(path) for path in KERNELS.rglob("*") if path.suffix in SOURCE_SUFFIXES),
        include_dirs=[str(KERNELS), numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=[*FLAGS, *flags],
        extra_link_args=LINK_FLAGS,
    )


class BuildKernels(build_ext):
    """Gives each extension its own C file, and builds them side by side."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or True

    def build_extensions(self):
        if self.compiler.compiler_type == "msvc":
            # MSVC has no vector types. Clang's stand-in for it uses the same headers and linker.
            if not shutil.which("clang-cl"):
                raise PlatformError(
                    "annc needs clang-cl on the PATH: install LLVM, or Visual Studio's "
                    "'C++ Clang tools for Windows'"
                )
            self.compiler.initialize()
            self.compiler.cc = "clang-cl"
            self.compiler.compile_options.remove("/GL")
            for ext in self.extensions:
                ext.extra_compile_args = [f"/clang:{flag}" for flag in ext.extra_compile_args]
        super().build_extensions()

    def build_extension(self, ext):
        generated = Path(self.build_temp, f"{ext.name}.c")
        generated.parent.mkdir(parents=True, exist_ok=True)
        cython = [sys.executable, "-m", "cython", "-X", DIRECTIVES, "--module-name", ext.name]
        self.spawn([*cython, "-I", "src", "-o", str(generated), *ext.sources])
        ext.sources = [str(generated)]
        super().build_extension(ext)


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=[
        *(
            kernel(f"{name}_float{bits}", source, [*flags, f"-DANNC_REAL_BITS={bits}"])
            for name, flags in INSTRUCTION_SETS.items()
            for bits, source in ((32, "engine.pyx"), (64, "engine64.pyx"))
        ),
        *(
            kernel(f"{name}_memory", "memory.pyx", [*flags, "-DANNC_REAL_BITS=64"])
            for name, flags in INSTRUCTION_SETS.items()
        ),
        kernel("cpu", "cpu.pyx"),
        kernel("lock", "lock.pyx"),
        kernel("predictor", "predictor.pyx"),
        kernel("table", "table.pyx"),
    ],
)
