import pytest

from attgan.errors import InputError


@pytest.fixture(scope="session")
def ants():
    return pytest.importorskip("ants")


@pytest.fixture
def refusal(capfd):
    """Call a reader that must refuse the file in one line that names it, printing nothing. Returns the cause."""

    def refuse(read, path):
        capfd.readouterr()
        with pytest.raises(InputError) as caught:
            read(path)
        message = str(caught.value)
        assert message.startswith(f"{path}: ")
        assert "\n" not in message
        assert capfd.readouterr() == ("", "")
        return message.removeprefix(f"{path}: ")

    return refuse
