"""What an observation can come to."""

from enum import IntEnum


class Truth(IntEnum):
    """False, true, or open for a reason. Some open ones still have a value in the part of the world that is seen."""

    FALSE = 0
    TRUE = 1
    CUT_SEEN_FALSE = 2
    CUT_SEEN_TRUE = 3
    NOT_MATCHED = 4
    UNSEEN_RELATION = 5
    UNSEEN_SHADOW = 6
    OPEN_CLASS = 7
    NOT_MEASURED = 8
    UNOBSERVABLE = 9

    @property
    def is_open(self) -> bool:
        return self > Truth.TRUE

    @property
    def as_seen(self) -> bool | None:
        return None if self >= Truth.OPEN_CLASS else self in (Truth.TRUE, Truth.CUT_SEEN_TRUE)

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Truth.CUT_SEEN_FALSE: "cut by the map's edge or nodata",
    Truth.CUT_SEEN_TRUE: "cut by the map's edge or nodata",
    Truth.NOT_MATCHED: "a SWRL rule that does not fire refutes nothing",
    Truth.UNSEEN_RELATION: "the relation is not one that the map or a layer shows",
    Truth.UNSEEN_SHADOW: "a shadow that was not seen refutes nothing",
    Truth.OPEN_CLASS: "a neighbour's class leaves it open",
    Truth.NOT_MEASURED: "the value was not measured",
    Truth.UNOBSERVABLE: "no map shows what it asks about",
}
