"""This counts how often a table that Excel saved in a Windows code page is misread."""

import random
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

from octreview.errors import UserError
from octreview.support.tables import read_table

# ruff: noqa: RUF001
# Each language has its code page, and the names and remarks that a clinic might type.
LANGUAGES = (
    (
        "cp1252",
        "contrôle à 6 mois, œil droit|DMLA exsudative|Œdème maculaire"
        "|Hélène|François|trou maculaire opéré|épirétinienne|à revoir|Léa|décollement séreux",
    ),
    (
        "cp1252",
        "Müller|Makulaödem|unauffällig|Größe 250 µm|Jörg|Kontrolle nach Übernahme|Weiß|Flüssigkeit|Schäfer|Drusen",
    ),
    ("cp1252", "Muñoz|José|degeneración macular|revisión en 1 año|García|tracción|Peña|líquido subretiniano|edema"),
    ("cp1252", "João|Conceição|degeneração macular|não avaliável|Gonçalves|edema diabético|revisão|Antônio"),
    ("cp1252", "Søren|Åse|makulaødem|våt AMD|Bjørn|høyre øye|Sjöberg|torr förändring|Kjær"),
    ("cp1252", "250 µm|patient’s left|20° scan|“poor quality”|5–10 letters|± fluid|naïve|José|6×6 mm"),
    ("cp1251", "Иванов|норма|макулярный отёк|друзы|ВМД|контроль через 6 месяцев|Петрова|ДМО|правый глаз|ХНВ"),
    ("cp1250", "Wiśniewski|obrzęk plamki|Łukasz|prawidłowy|Wójcik|błona nasiatkówkowa|kontrola za miesiąc|Dąbrowska"),
    ("cp1250", "Dvořák|makulární edém|Černý|vlhká VPMD|Jiří|kontrola za měsíc|drúzy|Růžička"),
    ("cp1254", "Yılmaz|maküla ödemi|Şahin|sağ göz|Çelik|yaş tip|Doğan|sıvı var"),
    ("cp1253", "Παπαδόπουλος|φυσιολογικό|οίδημα ωχράς|Μαρία|δεξιός οφθαλμός|ΗΕΩ"),
    ("cp1255", "כהן|תקין|בצקת מקולרית|עין ימין|לוי"),
    ("cp1256", "محمد|طبيعي|وذمة البقعة|العين اليمنى|فاطمة"),
    ("cp932", "山田|正常|黄斑浮腫|加齢黄斑変性|右眼|ドルーゼン|佐藤"),
    ("gbk", "王伟|正常|黄斑水肿|玻璃膜疣|右眼|脉络膜新生血管|李娜"),
    ("cp950", "陳怡君|正常|黃斑部水腫|隱結|右眼|脈絡膜新生血管"),
    ("cp949", "김민수|정상|황반부종|드루젠|우안|맥락막 신생혈관"),
)
SIZES = ((1, 1), (5, 1), (5, 3), (30, 2), (30, 10), (100, 100))  # rows, and how many of them have a remark
REPEATS = 8


def outcome(path: Path, encoding: str, remarks: list[str]) -> str:
    lines = [f"scan{number}.png;NORMAL;P{number};OD;{remark}" for number, remark in enumerate(remarks)]
    path.write_text("\n".join(["file;label;patient;eye;remark", *lines]), encoding, newline="\r\n")
    try:
        rows = read_table(path, ("file",)).rows
    except UserError:
        return "refused"
    return "right" if [row.cells["remark"] for row in rows] == remarks else "misread"


def main() -> None:
    chance = random.Random(0)
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        for (encoding, text), (rows, filled), _ in product(LANGUAGES, SIZES, range(REPEATS)):
            phrases = [phrase for phrase in text.split("|") if not phrase.isascii()]
            remarks = chance.choices(phrases, k=filled) + [""] * (rows - filled)
            chance.shuffle(remarks)
            group = "Windows-1252" if encoding == "cp1252" else f"others, {filled:3} remarks"
            counts[group, outcome(Path(folder) / "table.csv", encoding, remarks)] += 1
    for (group, result), count in sorted(counts.items()):
        print(f"{group}: {count} {result}")


if __name__ == "__main__":
    main()
