import pytest

from sim2real import Refusal
from sim2real.registry import Registry


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Installs packages, each with these entry points for numbers."""

    def offer(*packages):
        for number, lines in enumerate(packages):
            (folder := tmp_path / f"package{number}-1.dist-info").mkdir()
            (folder / "METADATA").write_text(f"Name: package{number}\nVersion: 1\n")
            (folder / "entry_points.txt").write_text("\n".join(["[numbers]", *lines]))
        monkeypatch.syspath_prepend(tmp_path)
        return Registry("numbers", float, "number", "numbers/*/own.py:VALUE")

    return offer


def test_a_broken_part_is_refused_by_name_and_costs_no_other(offer):
    registry = offer(["pi = math:pi", "gone = no_such_module:x"], ["sine = math:sin"])
    assert registry.names == ("gone", "pi", "sine")
    assert registry.usable() == {"pi": pytest.approx(3.14159)}
    for name, cause in (("gone", "No module"), ("sine", "it is no float"), ("pie", "mean 'pi'")):
        with pytest.raises(Refusal, match=cause):
            registry.find(name)


def test_no_package_takes_the_place_of_anothers_part(offer):
    with pytest.raises(Refusal, match="Both math:e and math:pi are the number 'pi'"):
        offer(["pi = math:pi"], ["pi = math:e"]).find("pi")
