"""The Chinese is complete and current. After a change to any text: `python -m tests.translation.catalogue`."""

import ast
import re
from string import Formatter

import pytest

from tests.translation import catalogue


@pytest.fixture(scope="module")
def chinese():
    return catalogue.read()


def fields(template):
    named = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
    return named | set(re.findall(r"%\(\w+\)\w|%s", template))


def last(text):
    return text if isinstance(text, str) else text[-1]


def test_the_catalogue_has_each_text_of_the_source_and_no_other(chinese):
    assert {message.id for message in chinese if message.id} == catalogue.texts().keys()


def test_each_text_is_translated_with_the_same_fields(chinese):
    wrong = [
        message.id
        for message in chinese
        if message.id
        and (message.fuzzy or not last(message.string) or fields(last(message.string)) != fields(last(message.id)))
    ]
    assert wrong == []


def test_the_compiled_catalogue_is_current(chinese):
    assert catalogue.entries_of(catalogue.MO.read_bytes()) == catalogue.entries_of(catalogue.compiled(chinese))


def test_each_call_gives_the_fields_that_its_text_names():
    wrong = []
    for file, call, templates in catalogue.calls():
        given = {keyword.arg for keyword in call.keywords} | ({"count"} if len(templates) > 1 else set())
        named = {field[0] for each in templates for field in fields(ast.literal_eval(each)) if isinstance(field, tuple)}
        if None not in given and not named <= given:
            wrong.append((file, call.lineno))
    assert wrong == []
