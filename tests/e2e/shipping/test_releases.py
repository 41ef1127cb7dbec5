"""The last commit, built anew in each way that it ships. `./dev test-shipping` runs these."""

import os
import re
import unittest

from harness import BUILD, SOURCE
from shipping.installation import (VERSION, Installation, InstalledCase, MainJob, lasting_folder,
                                   need_request, run)

# In a new folder, ccache only adds to the time.
QUICKLY = {"DEB_BUILD_OPTIONS": "noopt nocheck noautodbgsym", "DEB_CFLAGS_APPEND": "-g0",
           "DPKG_DEB_COMPRESSOR_LEVEL": "1", "CCACHE_DISABLE": "1"}


def need_commit(way):
    need_request(way)
    if not (SOURCE / ".git").exists():
        raise unittest.SkipTest("needs a git checkout")


def unpack_tarball():
    """Returns its folder, which is alone in its parent."""
    dirty = ["--allow-dirty"] if "--allow-dirty" in run("meson", "dist", "--help") else []
    run("meson", "dist", "-C", BUILD, "--no-tests", "--formats", "gztar", *dirty)
    parent = lasting_folder()
    run("tar", "-xf", BUILD / f"meson-dist/mmprof-{VERSION}.tar.gz", "-C", parent)
    return parent / f"mmprof-{VERSION}"


def install_under_prefix(source):
    """Removes the source and its build, so that nothing can lean on them."""
    prefix = lasting_folder()
    run("meson", "setup", "build", f"--prefix={prefix}", "--buildtype=plain", "-Dtests=disabled",
        cwd=source)
    run("meson", "install", "-C", "build", cwd=source, env={**os.environ, **QUICKLY})
    run("rm", "-rf", source)
    return Installation(prefix, staged=False)


class Tarball(MainJob, InstalledCase):
    @staticmethod
    def install():
        need_commit("tarball")
        return install_under_prefix(unpack_tarball())


class Clone(MainJob, InstalledCase):
    @staticmethod
    def install():
        need_commit("clone")
        clone = lasting_folder() / "mmprof"
        run("git", "clone", SOURCE.as_uri(), clone)
        return install_under_prefix(clone)


class Packages(MainJob, InstalledCase):
    """Built from the tarball in the quickest way, checked by lintian, and unpacked."""

    @classmethod
    def install(cls):
        need_commit("package")
        cls.source = unpack_tarball()
        cls.files_before = set(cls.source.parent.rglob("*"))
        run("./dev", "package", cwd=cls.source, env={**os.environ, **QUICKLY})
        cls.packages = {path.name.split("_")[0]: path for path in cls.source.glob("build-*/*.deb")}
        root = lasting_folder()
        for package in cls.packages.values():
            run("dpkg-deb", "--extract", package, root)
        return Installation(root, staged=True)

    def field(self, package, name):
        return run("dpkg-deb", "--field", self.packages[package], name)

    def test_the_build_leaves_nothing_outside_its_folder(self):
        new = set(self.source.parent.rglob("*")) - self.files_before
        folder = self.source / "build-package"
        self.assertEqual(new - set(folder.iterdir()), {folder})

    def test_libmmrec_brings_little_with_it(self):
        self.assertEqual(re.findall(r"lib\w+", self.field("libmmrec0", "Depends")),
                         ["libc6", "liburing2"])

    def test_what_is_linked_statically_is_named(self):
        self.assertRegex(self.field("libmmprof0", "Built-Using"), r"libiberty \(= ")
        self.assertRegex(self.field("mmprof", "Built-Using"), r"libiberty \(= ")
