"""Data files as people save them give the clean file's values, or a message with the place."""

import io
import json
import re

import numpy as np
import pytest
from scipy import sparse

from derive_numeric.data import DataError, Wanted, read_data, read_rows

WANTED = Wanted(("x", "y", "C", "lambda"), "x", "y", (-1.0, 1.0))
REAL = Wanted(("x", "y"), "x", "y")
X, Y = [[1.5, 1234.5], [-0.25, 80.25], [2.75, 0.0]], [1, -1, 1]
CLEAN = "a,b,y\n1.5,1234.5,1\n-0.25,80.25,-1\n2.75,0,1\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def archive(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def by_numpy(**options):
    buffer = io.StringIO()
    np.savetxt(buffer, np.c_[X, Y], **options)
    return buffer.getvalue()


BY_R = '"a" "b" "y"\n"1" 1.5 1234.5 1\n"2" -0.25 80.25 -1\n"3" 2.75 0 1\n'
SAME = {
    "clean.csv": CLEAN,
    "no header.csv": CLEAN.partition("\n")[2],
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "spaces.txt": CLEAN.replace(",", "   "),
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "decimal comma.csv": GERMAN,
    "thousands.csv": CLEAN.replace("1234.5", '"1,234.5"'),
    "german thousands.csv": GERMAN.replace("1234,5", "1.234,5"),
    "title.csv": "Trial of March,,\n\n" + CLEAN,
    "separator hint.csv": "sep=;\n" + GERMAN,
    "empty rows.csv": CLEAN.replace("-1\n", "-1\n\n,,\n") + ",,\n",
    "trailing commas.csv": CLEAN.replace("\n", ",\n"),
    "padded.csv": CLEAN.replace(",", " , "),
    "minus sign.csv": CLEAN.replace("-", "−"),
    "row names.csv": ",a,b,y\n0,1.5,1234.5,1\n1,-0.25,80.25,-1\n2,2.75,0,1\n",
    "utf-16.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "savetxt.txt": by_numpy(header="a b y"),
    "savetxt with a title.txt": by_numpy(header="Trial of March 3\na b y", footer="3 rows in all"),
    "savetxt with a title only.txt": by_numpy(header="Trial of March, run 2"),
    "savetxt.csv": by_numpy(header="a,b,y", delimiter=","),
    "savetxt with commas in the header.txt": by_numpy(header="a, b, y"),
    "write.table.txt": BY_R,
    "write.table.csv": BY_R.replace(" ", ","),
    "write.table of a subset.tsv": BY_R.replace(" ", "\t").replace('"2"', '"17"'),
    "write.table with names.txt": re.sub(r'"(\d)"', r'"car \1"', BY_R),
    "zero one.csv": CLEAN.replace("-1\n", "0\n"),
    "words.csv": CLEAN.replace(",-1\n", ",No\n")
    .replace(",1\n", ",yes\n", 1)
    .replace(",1\n", ",YES\n"),
    "sparse": "+1 1:1.5 2:1234.5\n-1 2:80.25 1:-0.25 # a note\n\n1 1:2.75\n",
    "from zero.csv": "1 qid:3 0:1.5 1:1234.5\r\n0 0:-0.25 1:80.25\r\n1 0:2.75\r\n",
    "named.json": json.dumps({"x": X, "y": Y, "comment": "ignored"}),
    "named.dat": json.dumps({"x": X, "y": ["b", "a", "b"]}),
    "named.npz": archive(x=X, y=Y, unused=np.array([{}])),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_values(saved, name):
    values = read_data(saved(SAME[name], name), WANTED).values
    x = values["x"].toarray() if sparse.issparse(values["x"]) else values["x"]
    assert (x.tolist(), values["y"].tolist()) == (X, Y)


FAULTS = [
    (CLEAN.replace("80.25", ""), "Row 3, column 2 ('b'): the value is missing"),
    (CLEAN.replace("80.25", "NaN"), "Row 3, column 2 ('b'): the value is missing ('NaN')"),
    (CLEAN.replace("80.25", "8_0"), "Row 3, column 2 ('b'): '8_0' is not a number"),
    (CLEAN.replace("80.25,-1", "80.25"), "Row 3, column 3 ('y'): the value is missing: the row"),
    (CLEAN.replace("80.25", "80,25"), "Row 3 is ragged"),
    ("1,2\n" * 3000 + "1," * 3000, "Row 3001 is ragged"),
    ("n,a,y\nAda,1,1\nBob,2,-1\n", "Row 2, column 1 ('n'): the column holds text"),
    ("a;y\n1.234;1\n2.500;-1\n", "'1.234' may be 1.234 or 1234"),
    (CLEAN + "3,3,2\n", "y must be -1 or +1, but it has 3 different values"),
    (CLEAN.replace("80.25", '"80.25'), "quotation marks"),
    ("a,b,y\n", "no rows of data"),
    ("\n \n", "empty"),
    (CLEAN.encode("utf-16-le"), "UTF-16 with a byte-order mark"),
    (bytes(range(256)), "not text"),
    ("a,y\n7,5,1\n9,25,-1\n", "Row 2 is ragged"),
    ("1 1:0.5\n-1 1:x\n", "Row 2, item 2: '1:x' is not of the form index:value"),
    ("1 1:0.5 1:2\n", "Row 1 gives the same index twice"),
    ("1 1:0.5 99999999999:2\n", "needs an index from 0 to"),
    ('{"x": [[1, 2], [3, NaN]]}', "(row 2, column 2) is NaN"),
    ('{"x": [[1, 2], [3]]}', "x is ragged: row 2 has length 1"),
    ('{"C": 1, "C": 2}', "'C' is given twice"),
    ('{"C": 1,\n}', "not valid JSON"),
    ("[" * 100_000, "nested too deeply"),
    (archive(x=np.array([{}])), "pickled objects are never loaded"),
    (archive(x=X)[:-30], "damaged"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_with_its_place(saved, content, message):
    with pytest.raises(DataError) as caught:
        read_data(saved(content, "data"), WANTED)
    assert message in str(caught.value)


def test_a_mapping_of_labels_is_said(saved):
    notes = read_data(saved(SAME["words.csv"]), WANTED).notes
    assert notes == ("Labels of y: 'No' is read as -1, and 'yes' as +1.",)
    assert read_data(saved(CLEAN), WANTED).notes == ()


def test_labels_are_mapped_only_where_the_problem_declares_them(saved):
    assert read_data(saved(SAME["zero one.csv"]), REAL).values["y"].tolist() == [1, 0, 1]
    with pytest.raises(DataError, match="holds words"):
        read_data(saved(SAME["words.csv"]), REAL)


@pytest.mark.parametrize("target", ["a", "A", "1"])
def test_the_target_is_chosen_by_name_or_number(saved, target):
    values = read_data(saved(CLEAN), REAL, target).values
    assert values["y"].tolist() == [1.5, -0.25, 2.75]
    assert values["x"][0].tolist() == [1234.5, 1]


def test_a_keyword_may_have_its_underscore(saved):
    assert read_data(saved('{"lambda_": 2}', "a.json"), WANTED).values == {"lambda": 2}


@pytest.mark.parametrize(
    "rows", ["b,a\n7,5\n", "y,b,a\n1,7,5\n", "5,7\n", "5,7,1\n", "0 1:5 2:7\n", '{"x": [[5, 7]]}']
)
def test_new_rows_follow_the_training_columns(saved, rows):
    found = read_rows(saved(rows, "new"), WANTED, read_data(saved(CLEAN), WANTED))
    assert sparse.csr_array(found).toarray().tolist() == [[5, 7]]


def test_a_label_among_the_features_is_said_where_the_problem_has_no_vector(saved):
    path, wanted = saved("a,b,label\n1,2,1\n3,4,-1\n"), Wanted(("x",), "x")
    assert "('label') is read as part of x" in read_data(path, wanted).notes[0]
    data = read_data(path, wanted, "label")
    assert (data.values["x"].tolist(), data.notes) == ([[1, 2], [3, 4]], ())


def test_only_what_a_file_must_give_is_asked_for(saved):
    with pytest.raises(DataError, match="Give u, v in JSON"):
        read_data(saved(CLEAN), Wanted(("u", "v", "m"), optional=("m",)))


def test_a_target_among_new_rows_is_not_guessed(saved):
    training = read_data(saved("1 1:5 2:7\n-1 1:2 2:3\n", "train"), WANTED)
    with pytest.raises(DataError, match="If one of them is the target, remove it"):
        read_rows(saved(CLEAN), WANTED, training)


@pytest.mark.parametrize("name", [n for n in SAME if re.match("savetxt(?!.*only)|write.table", n)])
def test_the_headers_of_numpy_and_r_name_the_right_columns(saved, name):
    assert read_data(saved(SAME[name], name), REAL, "a").values["y"].tolist() == [1.5, -0.25, 2.75]


@pytest.mark.parametrize("copies", [1, 2000])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("größe,länge,y", "cp1252"),
        ("prix €,année,y", "cp1252"),
        ("面积,房间数,价格", "gbk"),
        ("长,宽,y", "gbk"),
        ("身高,体重,类别", "utf-16"),
        ("b−,a,y", "utf-8"),
    ],
)
def test_names_survive_the_encoding(saved, header, encoding, copies):
    content = (header + "\n" + CLEAN.partition("\n")[2] * copies).encode(encoding)
    data = read_data(saved(content), REAL, header.split(",")[0])
    assert data.values["y"].tolist() == [1.5, -0.25, 2.75] * copies


def predicted(saved, training, rows):
    notes = []
    found = read_rows(saved(rows, "new"), REAL, read_data(saved(training), REAL), notes.append)
    return found.tolist(), " ".join(notes)


@pytest.mark.parametrize(
    ("training", "rows"),
    [(CLEAN, "1,5,7\n2,5,1\n3,5,-1\n"), (SAME["no header.csv"], "id,a,b\n40,5,7\n")],
)
def test_a_leading_column_of_row_numbers_is_refused(saved, training, rows):
    with pytest.raises(DataError, match="seems to number the rows"):
        predicted(saved, training, rows)


@pytest.mark.parametrize(
    ("training", "rows", "doubt"),
    [
        (CLEAN, "5,7,1.0\n", False),
        ("1,2,0.3\n4,5,0.6\n7,8,0.9\n", "a,b,y\n5,7,0.1\n", False),
        (CLEAN, "5,7,2\n", True),
        ("1,2,0.3\n4,5,0.6\n7,8,0.9\n", "5,7,0.3\n", True),
        ("3,1,0\n4,0,1\n", "5,7,1\n", True),  # the last feature looks like the target
    ],
)
def test_an_extra_column_is_left_out_in_silence_only_if_it_is_the_target(
    saved, training, rows, doubt
):
    found, said = predicted(saved, training, rows)
    assert (found, "column 3 is left out" in said) == ([[5, 7]], doubt)
