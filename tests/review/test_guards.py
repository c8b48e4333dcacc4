import pytest

from tests.department import HOME, Screen


@pytest.fixture
def ask(samples, tmp_path):
    client = Screen(samples / "dmsa", tmp_path).client
    return lambda path, **options: client.open(path, base_url=HOME, **options)


def test_the_link_works_and_allows_nothing_from_elsewhere(ask):
    answer = ask("/secret/")
    assert (answer.status_code, "default-src 'self'" in answer.headers["Content-Security-Policy"]) == (200, True)


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("/", {}),
        ("/guess/api/studies", {}),
        ("/secret/api/studies", {"headers": {"Host": "example.test:8000"}}),
        ("/secret/api/studies", {"headers": {"Origin": "http://example.test"}}),
        ("/secret/api/sign?study=dmsa", {"method": "POST", "json": {}}),
    ],
)
def test_a_stranger_is_refused(ask, path, options):
    assert ask(path, **options).status_code == 403


@pytest.mark.parametrize(
    "path", ["server.py", "..%2Farchive.py", "api/study?study=../vq-normal", "report?study=labels.csv"]
)
def test_only_its_own_studies_are_served(ask, path):
    assert ask(f"/secret/{path}").status_code == 404


@pytest.mark.parametrize(
    "change", [{"region": "../kidneys", "labels": None}, {"region": "kidneys", "labels": "AAAA"}, {}]
)
def test_a_change_that_does_not_fit_writes_nothing(ask, tmp_path, change):
    body = change | {"revision": ask("/secret/api/study?study=dmsa").json["revision"]}
    assert ask("/secret/api/region?study=dmsa", method="POST", json=body, headers={"Origin": HOME}).status_code == 400
    assert not (tmp_path / "rois").exists()


def test_a_browser_may_leave_port_80_out(samples, tmp_path):
    assert Screen(samples / "dmsa", tmp_path).client.get("/secret/", base_url="http://127.0.0.1").status_code == 200
