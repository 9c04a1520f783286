"""Tests of the timestamps, columns and counts that a trace file can have."""

from datetime import UTC, datetime, timedelta

import pytest

from agentkit import AgentkitError
from agentkit.domains.scaling.traces import read_trace

START_TIME = datetime(2027, 3, 4, tzinfo=UTC)
HOUR, DAY = 3600, 86_400


@pytest.fixture
def read_rows(create_file):
    """Return a function that reads a trace of 30 rows built from `row_template`."""

    def write_and_read_trace(header, row_template, step_seconds=HOUR):
        times = [START_TIME + timedelta(seconds=step_seconds * index) for index in range(30)]
        rows = [
            row_template.format(
                time=time, unix=int(time.timestamp()), index=index, serial=46_450 + index
            ).replace("COUNT", str(100 + index % 3))
            for index, time in enumerate(times)
        ]
        return read_trace(create_file("in.csv", "\n".join([header, *rows])))

    return write_and_read_trace


@pytest.mark.parametrize(
    ("header", "row_template", "step_seconds"),
    [
        ("timestamp,requests", "{time:%Y%m%d%H%M%S},COUNT", HOUR),
        ("timestamp,requests", "{time:%Y%m%d%H%M},COUNT", 60),
        ("timestamp,requests", "{time:%Y%m%d%H},COUNT", HOUR),
        ("timestamp,requests", "{time:%Y%m%d},COUNT", DAY),
        ("timestamp,requests", "{time:%y/%m/%d},COUNT", DAY),
        ("timestamp,requests", "{time:%m/%d/%Y %T}.000,COUNT", HOUR),
        ("timestamp,requests", "{time},COUNT", 1.5),
        ("timestamp,requests", "{serial},COUNT", DAY),
        ("timestamp,requests", "{unix}000000,COUNT", 60),
        ("timestamp,requests", "{unix}000000000,COUNT", 60),
        ("timestamp,requests\n,-", "{time},COUNT", 60),
        ("date,time,requests", "{time:%F,%T},COUNT", HOUR),
        ("hits,when", "COUNT,{unix}", 60),
        ("time,failed_requests,total_requests", "{time},1,COUNT", 60),
    ],
)
def test_trace_has_the_right_start_step_and_counts(read_rows, header, row_template, step_seconds):
    trace = read_rows(header, row_template, step_seconds)
    assert (trace.start_time, trace.step_seconds) == (START_TIME, step_seconds)
    assert trace.requests.tolist() == [100, 101, 102] * 10


@pytest.mark.parametrize(
    ("header", "row_template", "expected_step"),
    [
        ("minute,requests", "{index},COUNT", 60),
        ("requests,hour", "COUNT,{index}", HOUR),
        ("Time (ms),requests", "{index}0000,COUNT", 10),
    ],
)
def test_elapsed_time_has_the_unit_of_its_column(read_rows, header, row_template, expected_step):
    assert read_rows(header, row_template).step_seconds == expected_step


@pytest.mark.parametrize(
    ("header", "row_template", "expected_note"),
    [
        ("timestamp,requests", "{index},COUNT", "as elapsed seconds"),
        ("time,cpu", "{time},COUNT", "cpu as the count"),
        ("timestamp,requests", "{time:%d/%m/%Y %H:%M},COUNT", "as 04 March 2027"),
        ("timestamp,requests", "{time},1.COUNT", "“1.100” as 1.1"),
        ("timestamp,requests", "{time},{index}", "like a cumulative counter"),
    ],
)
def test_each_assumption_is_noted(read_rows, header, row_template, expected_note):
    assert expected_note in " ".join(read_rows(header, row_template).notes)


@pytest.mark.parametrize(
    ("header", "row_template", "expected_message"),
    [
        ("time,failed_requests,all", "{time},1,COUNT", "Rename two of them"),
        ("time,http_requests_total", "{time},{unix}", "Export its increase per step"),
        ("time,requests\n2027-03-03T18:00-05:00,1", "{time:%FT%R},1", "Line 3.*no UTC offset"),
        ("time,requests\n0,1\ninf,1", "1{index},1", "Line 3.*not a timestamp"),
    ],
)
def test_trace_that_would_be_misread_is_rejected(read_rows, header, row_template, expected_message):
    with pytest.raises(AgentkitError, match=expected_message):
        read_rows(header, row_template)
