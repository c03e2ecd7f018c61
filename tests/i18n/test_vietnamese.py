"""The Vietnamese keeps to its glossary, and to the register of a formal report."""

import re

import pytest

from reporter.config import read_toml
from reporter.i18n.language import TEMPLATES, Translator

# A word to avoid, and what to write.
INSTEAD = {
    "ca": "{{ nouns }}, or trường hợp",
    "phát hành": "triển khai",
    "hạt giống": "có thể tái lập",
    "mô hình đối chứng": "mô hình tham chiếu, since đối chứng is the benchmark",
    "lần chạy": "lượt chạy",
    "báo động": "cảnh báo, or đánh dấu for a flag",
    "đoán mò": "đoán ngẫu nhiên",
    "vượt quá ngẫu nhiên": "có ý nghĩa thống kê",
    "hãy": "cần, nên or đề nghị",
    "nó": "the noun itself",
}


def texts(code):
    def flat(prefix, table):
        for key, value in table.items():
            yield from flat(f"{prefix}.{key}", value) if isinstance(value, dict) else [(f"{prefix}.{key}", value)]

    paths = TEMPLATES.glob(f"text/{code}/*.toml")
    return {key: " ".join(text.lower().split()) for path in paths for key, text in flat(path.stem, read_toml(path))}


EN, VI = texts("en"), texts("vi")


@pytest.mark.parametrize("word", INSTEAD)
def test_no_text_has_a_banned_word(word):
    assert [key for key, text in VI.items() if re.search(rf"\b{word}\b", text)] == [], f"Write {INSTEAD[word]}."


@pytest.mark.parametrize(
    ("english", "vietnamese"),
    [
        ("champion", "tham chiếu"),
        ("benchmark", "đối chứng"),
        ("baseline", "mốc"),
        ("naive", "dự báo thô"),
        ("likely", "nhiều khả năng"),
        (r"(re)?calibrat\w+", "hiệu chuẩn"),
        ("sign-off", "phê duyệt"),
    ],
)
def test_a_term_has_one_translation(english, vietnamese):
    keys = [key for key in EN.keys() & VI.keys() if re.search(rf"\b{english}\b", re.sub(r"{.*?}", "", EN[key]))]
    assert keys
    assert [key for key in keys if vietnamese not in VI[key]] == []


def test_dates_are_written_in_full():
    assert Translator("vi").date("2027-01-04T10:00:00Z") == "ngày 4 tháng 1 năm 2027"
