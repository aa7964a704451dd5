"""Programs outside the checkout, built against a CPack package or against the sources. ctest sets the environment."""

import os
import re
import shlex
import shutil
import string
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE, BUILD = Path(__file__).resolve().parents[2], Path(os.environ["MINIGPT_BUILD"])
CMAKE, CC, LIBDIR = os.environ["CMAKE"], os.environ["CC"], os.environ["MINIGPT_LIBDIR"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
RELEASE = "51a23e3"  # 0.1.0

# It may lead to another installed copy of the library.
os.environ.pop("LD_LIBRARY_PATH", None)


def c_blocks(root):
    return [
        (page.name, block)
        for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]
        for block in re.findall(r"^ *```c\n(.*?)^ *```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    ]


class Case(unittest.TestCase):
    def setUp(self):
        self.work = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.work)
        self.consumer = shutil.copytree(SOURCE / "tests/package/consumer", self.work / "consumer source")

    def call(self, *command, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        result = subprocess.run(command, cwd=self.work, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def assert_trains(self, program, shared, **variables):
        self.assertEqual(self.call(program, **variables), "two six one\n")
        self.assertEqual("libminigpt.so.0." in self.call("readelf", "--dynamic", program), shared)

    def build_with_cmake(self, *options):
        self.call(CMAKE, "-S", self.consumer, "-B", "build", *options)
        self.call(CMAKE, "--build", "build", "--parallel", "2")
        return self.work / "build/consumer"


class Packaged(Case):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, folder)
        cpack = [os.environ["CPACK"], "--config", BUILD / "CPackConfig.cmake", "-B", folder]
        subprocess.run(cpack, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "unpacked")
        cls.prefix = next((folder / "unpacked").iterdir()).rename(folder / "moved")
        cls.libraries = cls.prefix / LIBDIR

    def flags(self, *options):
        """Only our own .pc files are in sight, as on a machine without the dependencies' development packages."""
        search = {"PKG_CONFIG_LIBDIR": self.libraries / "pkgconfig", "PKG_CONFIG_PATH": ""}
        return shlex.split(self.call("pkg-config", *options, "minigpt", **search))

    def compile_block(self, page, block):
        """Says whether the block was a whole program, which is now a.out."""
        optional = [name for name in ("opencl", "mpi") if f"<minigpt/{name}.h>" in block]
        if not all((self.libraries / f"libminigpt-{name}.so").exists() for name in optional):
            print(f"skipped a block of {page}: it needs {optional}, which this build lacks")
            return False
        (self.work / "block.c").write_text(block, "utf-8")
        compiler = "mpicc" if "mpi" in optional else CC
        flags = self.flags("--cflags", "--libs", *(f"minigpt-{name}" for name in optional))
        is_program = "int main(" in block
        link = ["-lm"] if is_program else ["-c", "-Wno-unused-command-line-argument"]
        self.call(compiler, "-std=c11", *STRICT, "-Wno-unused-function", "block.c", *flags, *link)
        return is_program


class Installed(Packaged):
    def test_programs_in_the_build_folder_ignore_an_installed_library(self):
        for program in ("examples/minigpt", "examples/train_mlp", "tests/core/test_context"):
            loaded = self.call("ldd", BUILD / program, LD_LIBRARY_PATH=self.libraries)
            self.assertIn(f"{BUILD}/lib/libminigpt.so", loaded)
            self.assertNotIn(str(self.libraries), loaded)

    def test_pkg_config_shared_and_then_ctypes(self):
        self.call(CC, "-std=c11", *STRICT, self.consumer / "main.c", *self.flags("--cflags", "--libs"))
        self.assert_trains("./a.out", shared=True, LD_LIBRARY_PATH=self.libraries)
        script, library = SOURCE / "examples/generate.py", self.libraries / "libminigpt.so"
        self.assertRegex(
            self.call(sys.executable, script, library, "model.safetensors", "one t"), r"\Aone t[a-z \n]{100}\n\Z"
        )

    def test_pkg_config_static(self):
        flags = [
            "-l:libminigpt.a" if flag == "-lminigpt" else flag for flag in self.flags("--cflags", "--libs", "--static")
        ]
        self.call(CC, self.consumer / "main.c", *flags)
        self.assert_trains("./a.out", shared=False)

    def test_find_package_shared(self):
        self.assert_trains(self.build_with_cmake(f"-DCMAKE_PREFIX_PATH={self.prefix}"), shared=True)

    def test_find_package_static(self):
        program = self.build_with_cmake(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DLIBRARY=minigpt::minigpt-static")
        self.assert_trains(program, shared=False)

    def test_cxx(self):
        self.call(
            "c++", "-std=c++11", *STRICT, "-x", "c++", self.consumer / "main.c", *self.flags("--cflags", "--libs")
        )
        self.assert_trains("./a.out", shared=True, LD_LIBRARY_PATH=self.libraries)

    def test_each_header_stands_alone_in_c_and_cxx(self):
        headers = [
            header
            for header in (self.prefix / "include/minigpt").iterdir()
            if "<mpi.h>" not in header.read_text("utf-8")
        ]
        self.assertGreater(len(headers), 20)
        self.call(CC, "-std=c11", *STRICT, "-fsyntax-only", *self.flags("--cflags"), "-x", "c", *headers)
        self.call("c++", "-std=c++11", *STRICT, "-fsyntax-only", *self.flags("--cflags"), "-x", "c++", *headers)

    def test_the_command_runs_where_it_was_unpacked(self):
        self.assertIn(self.flags("--modversion")[0], self.call(self.prefix / "bin/minigpt", "--version"))

    def symbols(self, *options):
        return {line.split()[-1].split("@")[0] for line in self.call("nm", *options).splitlines() if " " in line}

    def test_the_shared_libraries_export_what_the_headers_declare_and_no_more(self):
        headers = "".join(path.read_text("utf-8") for path in (self.prefix / "include/minigpt").iterdir())
        exported = self.symbols("--dynamic", "--defined-only", *self.libraries.glob("*.so"))
        declared = set(re.findall(r"^MGPT_API [^(\[;]*?(\w+)[(\[]", headers, re.MULTILINE))
        self.assertEqual(exported - declared, set())
        self.assertEqual({name for name in declared - exported if not re.search("opencl|mpi", name)}, set())

    def test_the_static_library_takes_only_its_two_prefixes(self):
        defined = self.symbols("--extern-only", "--defined-only", self.libraries / "libminigpt.a")
        self.assertIn("mgpt_train", defined)
        self.assertEqual({name for name in defined if not name.startswith(("mgpt_", "mgi_"))}, set())

    def test_the_library_never_prints_exits_or_aborts(self):
        used = self.symbols("--dynamic", "--undefined-only", self.libraries / "libminigpt.so")
        self.assertIn("pthread_create", used)
        banned = {
            "abort",
            "exit",
            "_exit",
            "__assert_fail",
            "printf",
            "puts",
            "perror",
            "stdout",
            "stderr",
            "setlocale",
        }
        self.assertEqual(used & banned, set())

    def test_patterns_name_only_properties_that_pcre2_had_before_10_40(self):
        # General categories, such as L and Nd, are old. Binary properties, such as White_Space, are not.
        library = (self.libraries / "libminigpt.so").read_bytes()
        self.assertEqual(re.findall(rb"\\[pP]\{(\w{3,})\}", library), [])

    def test_examples_build_against_the_package(self):
        for example in sorted(SOURCE.glob("examples/*.c")):
            with self.subTest(example.name):
                # The models of these two are source files that the build exports.
                link = ["-c"] if example.stem in ("classifier", "name_generator") else [*self.flags("--libs"), "-lm"]
                self.call(CC, "-std=c11", *STRICT, example, *self.flags("--cflags"), *link)

    def test_every_c_block_in_the_docs_compiles(self):
        blocks = c_blocks(SOURCE)
        self.assertTrue(blocks)
        for page, block in blocks:
            with self.subTest(page):
                self.compile_block(page, block)


class Released(Packaged):
    """The programs of the last release, unchanged, against today's library."""

    def setUp(self):
        super().setUp()
        archive = [
            "git",
            "-C",
            SOURCE,
            "archive",
            "-o",
            self.work / "old.tar",
            RELEASE,
            "README.md",
            "docs",
            "examples",
        ]
        if subprocess.run(archive, capture_output=True, check=False).returncode:
            self.skipTest(f"this copy of the sources has no history that reaches {RELEASE}")
        self.old = self.work / "old"
        shutil.unpack_archive(self.work / "old.tar", self.old)
        for name in ("book.txt", "input.txt"):
            (self.work / name).write_text((self.old / "README.md").read_text("utf-8")[:1500] + string.printable[:95])
        self.minigpt = self.prefix / "bin/minigpt"
        self.call(self.minigpt, "train", "--data", "book.txt", "--steps", "2", "--out", "base.safetensors")

    def run_program(self, *arguments):
        return self.call("./a.out", *arguments, LD_LIBRARY_PATH=self.libraries)

    def test_examples_compile_and_run(self):
        self.call(
            self.minigpt, "export", self.old / "examples/villages.safetensors", "--format=c", "--out=names_model.c"
        )
        arguments = {
            "finetune": ["base.safetensors", "book.txt", "tuned.safetensors", "2"],
            "generate": ["base.safetensors"],
            "train_gpt": ["book.txt", "--steps", "2"],
            "train_mlp": ["book.txt", "--steps", "2"],
        }
        examples = sorted(self.old.glob("examples/*.c"))
        self.assertEqual(len(examples), 8)
        for example in examples:
            with self.subTest(example.name):
                flags = [*self.flags("--cflags", "--libs"), "-lm", "-pthread"]
                self.call(CC, "-std=c11", *STRICT, example, "names_model.c", *flags)
                self.assertTrue(self.run_program(*arguments.get(example.stem, [])))
        script, library = self.old / "examples/generate.py", self.libraries / "libminigpt.so"
        self.assertRegex(self.call(sys.executable, script, library, "base.safetensors", "one t"), r"\Aone t.")

    def test_c_blocks_compile_and_the_programs_among_them_run(self):
        blocks = c_blocks(self.old)
        self.assertEqual(len(blocks), 15)
        for page, block in blocks:
            with self.subTest(page):
                (self.work / "model.safetensors").unlink(missing_ok=True)
                if "mgpt_language_model_open" in block:
                    shutil.copy(self.work / "base.safetensors", self.work / "model.safetensors")
                if self.compile_block(page, block):
                    self.run_program()


class FromSource(Case):
    """Debug builds, since they compile fastest."""

    def test_add_subdirectory_builds_only_the_library(self):
        options = [f"-DSOURCE_DIR={SOURCE}", "-DCMAKE_BUILD_TYPE=Debug", "-DMINIGPT_BPE=OFF"]
        self.assert_trains(self.build_with_cmake(*options), shared=False)
        self.assertFalse(
            {path.name for path in (self.work / "build/minigpt").iterdir()} & {"examples", "tests", "bench"}
        )

    def test_fetch_content_from_git(self):
        for name in ("cmake", "include", "lib"):
            shutil.copytree(SOURCE / name, self.work / "origin" / name)
        shutil.copy(SOURCE / "CMakeLists.txt", self.work / "origin")
        git = [
            "git",
            "-C",
            "origin",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
            "-c",
            "commit.gpgsign=0",
        ]
        self.call(*git, "init", "--initial-branch=main")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--message=The library")
        options = [f"-DGIT_URL=file://{self.work}/origin", "-DCMAKE_BUILD_TYPE=Debug", "-DBUILD_SHARED_LIBS=ON"]
        self.assert_trains(self.build_with_cmake(*options), shared=True)


if __name__ == "__main__":
    unittest.main()
