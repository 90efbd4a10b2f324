"""The module builds against a Debian kernel that was only unpacked."""

import pytest

import guestkit
from spectoll_lab.plan import kernels
from spectoll_lab.plan.model import Kernel
from spectoll_lab.sweep import module


@pytest.mark.parametrize("name", ["6.12", pytest.param("5.10", marks=pytest.mark.deep)])
def test_headers_beside_an_unpacked_kernel_build_and_stay_as_they_were(tmp_path, name):
    stock = guestkit.stock(name)
    tree = stock.headers.parents[2]
    headers = tmp_path / stock.headers.relative_to(tree)
    headers.mkdir(parents=True)
    for folder in (stock.headers, stock.headers.parent):
        for path in folder.iterdir():
            if path not in (stock.headers, stock.headers / "Makefile"):
                (tmp_path / path.relative_to(tree)).symlink_to(path.resolve())
    as_packaged = (stock.headers / "Makefile").read_text().replace(str(tree), "")
    assert "include /usr/src/" in as_packaged
    (headers / "Makefile").write_text(as_packaged)
    image = tmp_path / "boot" / stock.image.name
    image.parent.mkdir()
    image.symlink_to(stock.image)

    kernel = kernels.at_path(Kernel(name=name), image)
    assert kernel.headers == headers
    module.build(kernel, tmp_path / "spectoll.ko", tmp_path / "build.log")
    assert f"vermagic={stock.release} ".encode() in (tmp_path / "spectoll.ko").read_bytes()
    assert (headers / "Makefile").read_text() == as_packaged
