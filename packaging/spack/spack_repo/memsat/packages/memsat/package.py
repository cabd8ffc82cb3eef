"""memsat for Spack 1.0 and later. No archive is published, so build it in a clone with `spack dev-build`."""

from spack.package import Executable, depends_on, license, requires, run_after, version
from spack_repo.builtin.build_systems.cargo import CargoPackage


class Memsat(CargoPackage):
    """Finds out whether memory bandwidth limits a node or an application."""

    license("(MIT OR Apache-2.0) AND Bitstream-Vera")

    version("0.2.0")

    requires("platform=linux")
    depends_on("c", type="build")
    depends_on("rust@1.89:", type="build")

    @property
    def build_args(self) -> list[str]:
        return ["--locked"]

    @run_after("install")  # type: ignore[untyped-decorator]
    def install_man_pages(self) -> None:
        Executable(self.prefix.bin.memsat)("man", self.prefix.share.man.man1)
