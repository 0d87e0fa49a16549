import re

import hybridsel
from scripts.reference import PAGE, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `make reference`."


def test_every_option_key_and_parameter_has_a_meaning():
    assert re.findall(r"^\|.*\|  \|$", page(), re.M) == []


def test_every_exported_name_has_a_section():
    assert set(hybridsel.__all__) <= set(re.findall(r"^### (\w+)$", page(), re.M))
