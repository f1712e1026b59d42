"""An installation and a CPack archive each give a working consumer."""

from consumers import BUILD, CMAKE, HAS_CUDA, MPICXX, ConsumerTest
from programs import BIN, SOURCE, main


class Installed(ConsumerTest):
    def install(self):
        """The files are moved afterwards, since an installation must not depend on where it was made."""
        # With a component, the manifest of the developer's own installation is not overwritten.
        self.call(CMAKE, "--install", BUILD, "--component", "Unspecified", "--prefix", self.dir / "staging")
        return (self.dir / "staging").rename(self.dir / "moved prefix")

    def test_a_project_without_cuda_uses_the_libraries_and_verify(self):
        prefix = self.install()
        for file in prefix.rglob("*.cmake"):
            self.assertNotIn(f"{SOURCE}/", file.read_text())
        has_tools = (BIN / "tunecache").exists()
        self.configure(CMAKE_PREFIX_PATH=prefix, WITH_MPI=bool(MPICXX), WITH_VERIFY=has_tools)
        self.build()
        self.assertEqual(self.output_of("app"), "42\n")
        if MPICXX:
            self.assertEqual(self.output_of("on_ranks", ranks=2), "launched\n" * 2)
        if has_tools:
            self.call(CMAKE.with_name("ctest"), "--test-dir", "build", "--no-tests=error", "--output-on-failure")

    def test_an_archive_serves_a_project_with_cuda_and_no_mpi(self):
        self.call(CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", self.dir)
        (archive,) = self.dir.glob("reprotune-*.tar.gz")
        self.call(CMAKE, "-E", "tar", "xf", archive)
        prefix = self.dir / archive.name.removesuffix(".tar.gz")
        self.configure(CMAKE_PREFIX_PATH=prefix, WITH_CUDA=HAS_CUDA, CMAKE_DISABLE_FIND_PACKAGE_MPI=True)
        self.build()
        self.assertEqual(self.output_of("app"), "42\n")
        if HAS_CUDA:
            self.assertEqual(self.output_of("on_gpu"), "285\n")

    def test_another_version_or_a_missing_component_is_refused(self):
        options = [f"-DCMAKE_PREFIX_PATH={self.install()}", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"]
        for request, reason in (("99", 'requested version "99"'), ("COMPONENTS mpi", "cannot give all of 'mpi'")):
            (self.dir / "CMakeLists.txt").write_text(
                f"cmake_minimum_required(VERSION 3.25)\nproject(picky CXX)\nfind_package(reprotune {request} REQUIRED)"
            )
            output = self.call(CMAKE, "-S", ".", "-B", "build", *options, succeeds=False)
            self.assertIn(reason, " ".join(output.split()))


if __name__ == "__main__":
    main()
