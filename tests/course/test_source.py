"""A syntax error spoils the function that holds it, and no other."""

import pytest

from backprop.course.hosting.source import Source

TEMPLATE = """\
class Net:
    def before(self):
        return 1

    def broken(self):
{}

    def after(self):
        return 2
"""


def load(tmp_path, text):
    (tmp_path / "s.py").write_text(text)
    source, names = Source(tmp_path / "s.py"), {}
    for _, code in source.statements():
        exec(code, names)
    return source, names


@pytest.mark.parametrize(
    "body",
    [
        "        self.w = # TODO",
        "        x = f(1,\n        y = 2",
        "        print 'two'",
        "        if x:\n        y = 1",
        "        x = 1\n\ty = 2",
        '        """never closed',
        "        break",
        "        x = \0",
    ],
)
def test_only_the_broken_method_is_lost(tmp_path, body):
    source, names = load(tmp_path, TEMPLATE.format(body))
    net = names["Net"]()
    assert (net.before(), net.after()) == (1, 2)
    assert [line.function for line in source.bad_lines] == ["broken"]
    with pytest.raises(SyntaxError, match=r"s.py, line \d+"):
        net.broken()


def test_a_file_that_is_not_python_loads_as_nothing(tmp_path):
    source, names = load(tmp_path, "<p>Not found</p>\n" * 500)
    assert source.bad_lines and set(names) <= {"__builtins__"}
