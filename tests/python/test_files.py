import gzip

import pytest
from edgewise.bench.files import FileError, load

TRIPLES = "ann\tlikes\tbob\nbob\tknows\tcat\nann\tknows\tcat\n"
EDGES = "0 1\n1 10\n0 10\n"


def read(tmp_path, text, name="graph.txt", columns=None):
    data = text.encode() if isinstance(text, str) else text
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    graph = load(tmp_path / name, columns)
    types = None if graph.types is None else graph.types.tolist()
    return graph.src.tolist(), graph.dst.tolist(), types


@pytest.mark.parametrize(
    "text",
    [
        TRIPLES,
        TRIPLES.replace("\n", "\r\n"),
        TRIPLES.replace("\n", "\r"),
        TRIPLES.replace("\t", ","),
        TRIPLES.replace("\t", "; "),
        TRIPLES.replace("\t", "   "),
        TRIPLES.replace("\n", "\t\n\n\t\t\n"),
        TRIPLES.rstrip(),
        "\ufeff" + TRIPLES,
        "# people\nHead\tRelation\tTail\n" + TRIPLES + "# the end\n",
        '"ann, jr",likes,"bob, sr"\n"bob, sr",knows,"cat, sr"\n"ann, jr",knows,"cat, sr"\n',
        "source,target,type\nann,bob,likes\nbob,cat,knows\nann,cat,knows\n",
        "3\n0 1 1\n1 2 0\n0 2 0",
    ],
)
def test_triples_get_inverse_edges(tmp_path, text):
    assert read(tmp_path, text) == ([0, 1, 0, 1, 2, 2], [1, 2, 2, 0, 1, 0], [1, 0, 0, 3, 2, 2])


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "# FromNodeId\tToNodeId\n" + EDGES.replace(" ", "\t"),
        "id_1,id_2\n" + EDGES.replace(" ", ","),
        "left|right\n" + EDGES.replace(" ", "|"),
        "% comment\n 0  1 0.5\n#4 4 1\n1 10 2\n0 10 1e3\n",
        "%%MatrixMarket matrix coordinate pattern general\n% note\n3 3 3\n2 1\n3 2\n3 1\n",
    ],
)
@pytest.mark.parametrize("name", ["graph.txt", "graph.txt.gz"])
def test_edge_lists(tmp_path, text, name):
    assert read(tmp_path, text, name) == ([0, 1, 0], [1, 2, 2], None)


def test_columns_settle_an_ambiguous_file(tmp_path):
    assert read(tmp_path, "5 7 6\n", columns="head,relation,tail") == ([0, 1], [1, 0], [0, 1])
    assert read(tmp_path, "9 5 x 6\n", columns="id,tail,-,head") == ([1], [0], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no edges"),
        ("head,tail\n", "there are no edges"),
        ("0 1 2\n1 2 0\n", "cannot tell what the 3 columns"),
        (TRIPLES + "dan\tlikes\n", "line 4 has 2 fields, not 3"),
        ("My graph\n" + TRIPLES, "line 1 has 1 fields"),
        (TRIPLES + "#tag\tlikes\tann\n", "line 4 could be a comment or an edge"),
        (TRIPLES + "\tlikes\tann\n", "the head of .* is empty"),
        ('a,r,"b\nc,r,d\n', "quotation mark"),
        (b"caf\xe9 r b\n", "utf-8"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n5 1 1\n", "out of bounds"),
    ],
)
def test_unreadable_files_get_a_reason(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, text)


def test_a_number_is_one_node_however_it_is_spelled(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("sep=,\n1,30\n3.0e1,1.0\n")
    data = load(path)
    assert (data.src.tolist(), data.dst.tolist()) == ([0, 1], [1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n#N/A,3\n3,4\n", "line 2 could be a comment or an edge"),
        ("1,2\nNaN,3\n3,4\n", "one is 'NaN'"),
        ("source,target\n1,\n3,\n4,\n", "line 2 has 1 fields"),
    ],
)
def test_a_damaged_cell_is_named(tmp_path, text, message):
    path = tmp_path / "edges.csv"
    path.write_text(text)
    with pytest.raises(FileError, match=message):
        load(path)
