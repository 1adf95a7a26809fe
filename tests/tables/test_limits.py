"""Small files that would take gigabytes are refused first."""

import io
import subprocess
import sys
import zipfile

import openpyxl
import pytest

UNDER_A_CAP = """
import resource, sys
import openpyxl
from hdgp_core.errors import InputError
from hdgp_core.tables.table import read_table

with open("/proc/self/statm") as sizes:
    mapped = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 350 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""


def workbook_with(rows):
    plain, stream = io.BytesIO(), io.BytesIO()
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name).replace(b"</sheetData>", rows + b"</sheetData>")
            new.writestr(name, content, compresslevel=1)
    return stream.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_files_that_span_too_many_cells(tmp_path, root):
    names = ",".join(f"n{k}" for k in range(5000))
    files = {
        "short_rows.csv": (names + "\n1,2" * 20_000).encode(),
        "line_ends.csv": b"1\n" * 20_000_000,
        "one_long_row.xlsx": workbook_with(b"<row>" + b"<c/>" * 12_000_000 + b"</row>"),
        "long_rows.xlsx": workbook_with((b"<row>" + b"<c/>" * 4000 + b"</row>") * 3000),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", UNDER_A_CAP, *(tmp_path / name for name in files)]
    run = subprocess.run(command, capture_output=True, text=True, cwd=root, check=True)
    short, lines, *long = run.stdout.splitlines()
    assert "nearly all empty" in short and "200,000 rows" in lines
    assert len(long) == 2 and all("too many cells" in message for message in long)
