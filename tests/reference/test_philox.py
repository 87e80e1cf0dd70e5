import pytest

from tests.reference.philox import Words, below, category, philox, weighted

LAST = 2**32 - 1


# The published known answers of Random123 for philox4x32 with 10 rounds.
@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((LAST,) * 4, (LAST,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_known_answers(counter, key, expected):
    assert philox(counter, key) == expected


def test_counter_and_key_layout():
    words = Words(seed=0x299F31D0_A4093822, run=0x7344_13198A2E, operation=0x0370_243F6A88)
    assert words.block(0x85A308D3) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)
    assert [words.extra(i) for i in range(8)] == [*words.block(1), *words.block(2)]


def test_draws_at_the_ends_of_their_ranges():
    assert [below(word, 7) for word in (0, LAST)] == [0, 6]
    words = (0, 2**30 - 1, 2**30, LAST)
    assert [category(word, [0.0, 1.0, 0.0, 3.0, 0.0]) for word in words] == [1, 1, 3, 3]
    assert [weighted(k, [0, 2, 0, 1]) for k in range(3)] == [1, 1, 3]
