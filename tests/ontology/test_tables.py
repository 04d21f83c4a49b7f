import csv
import io

from hypothesis import example, given
from hypothesis import strategies as st

from kgseg.ontology.tables import write_csv

CELLS = st.none() | st.booleans() | st.integers() | st.floats() | st.text('a ,"\r\n=é').map("x{}".format)


def written(rows):
    write_csv(stream := io.StringIO(newline=""), ["name"], rows)
    return stream.getvalue()


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=4))
@example([["x\r=1+1"], [None]])
def test_a_reader_gets_back_every_cell_in_its_row(rows):
    _, *read = csv.reader(io.StringIO(written(rows), newline=""))
    assert read == [["" if cell is None else str(cell) for cell in row] for row in rows]


def test_a_formula_is_marked_as_text_and_a_number_is_not():
    assert written([["=SUM(1,2)", "-3", -4, "\r@x"]]) == 'name\n"\'=SUM(1,2)",-3,-4,"\'\r@x"\n'
