import pytest

from support.views import answer_from_views


@pytest.fixture(autouse=True)
def _answers_come_from_views(emulator):
    answer_from_views(emulator)
