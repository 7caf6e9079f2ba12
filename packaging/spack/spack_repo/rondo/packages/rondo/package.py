"""This recipe has not been run. Its names and variants are those of Spack's packages of July 2026."""

from pathlib import Path

from spack.package import depends_on, filter_compiler_wrappers, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Rondo(CMakePackage):  # type: ignore[misc]
    """Particle and FFT simulations with their own communication and launch runtime."""

    # The source is the clone that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("framework", default=True, description="Build the framework and the simulations, and not only the runtime")
    variant("plot", default=True, description="Install what `rondo plot` needs")
    variant("fabric", default=True, description="Support Slingshot, EFA and Omni-Path")
    variant("pmix", default=True, description="Support launchers that speak PMIx")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    # Users' projects need these too.
    depends_on("cmake@3.22:", type=("build", "run"))
    depends_on("pkgconfig", type=("build", "run"))

    depends_on("boost@1.74: +program_options")
    depends_on("fmt@9:")
    depends_on("hwloc@2.4:")
    depends_on("libsodium")
    depends_on("muparser@2.3.4: build_system=cmake ~wide_char")
    depends_on("nlohmann-json", type="build")
    # Without the prefix, its programs would hide those of binutils. `rondo status --stacks` runs eu-stack.
    depends_on("elfutils +exeprefix", type="run")

    depends_on("kokkos@4 +serial cxxstd=20", when="+framework")
    depends_on("highway@1.0.3:", when="+framework")
    depends_on("hdf5@1.10.7:1.10,1.12.1: +shared ~mpi", when="+framework")
    depends_on("zlib-api", when="+framework")

    depends_on("rdma-core@35:")
    depends_on("libfabric", when="+fabric")
    depends_on("pmix", when="+pmix")

    depends_on("python", type="run", when="+plot")
    depends_on("py-h5py ~mpi", type="run", when="+plot")
    depends_on("py-matplotlib", type="run", when="+plot")

    filter_compiler_wrappers("rondo-mpicc", "rondo-mpicxx", relative_root="bin")

    def cmake_args(self) -> list[str]:
        # Spack chooses the instructions itself, for its target.
        return [self.define_from_variant("RONDO_FRAMEWORK", "framework"), self.define("RONDO_ARCH", "")]
