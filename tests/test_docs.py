import re
import runpy

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_feature_page_is_up_to_date():
    page = runpy.run_path(str(ROOT / "tools" / "feature_docs.py"))["page"]
    assert (ROOT / "docs" / "features.md").read_text(encoding="utf-8") == page(), "run `make docs`"


def test_every_flag_code_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "scinti").rglob("*.py"))
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [code for code in set(re.findall(r'Flag\(\s*"(\w+)"', source)) if f"`{code}`" not in manual] == []


def test_links_lead_somewhere():
    links = [
        (page, to) for page in PAGES for to in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


def test_the_python_page_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert names["result"].status == "ok"
