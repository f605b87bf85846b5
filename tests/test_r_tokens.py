import pytest

from twinsim.r_tokens import code_lines


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("x<-f(1,2)", "# it's new\n\nx <- f( 1, 2 )  # \"so", True),
        ("x <- 1", "x < -1", False),
        ("x <- '#a'", "x <- '#b'", False),
        ("x <- 'a\\' #a'", "x <- 'a\\' #b'", False),
        ("x <- 'a\n\n b'", "x <- 'a\n b'", False),
        ("`#a` <- 1", "`#b` <- 1", False),
        ("x %#% a", "x %#% b", False),
        ('r"-(a)" #a)-"', 'r"-(a)" #b)-"', False),
        ('r"(\\)" #a', 'r"(\\)" #b', True),
        ("x\n-1", "x -1", False),
    ],
)
def test_only_comments_and_spacing_are_dropped(one, other, same):
    assert (list(code_lines(one).values()) == list(code_lines(other).values())) == same
