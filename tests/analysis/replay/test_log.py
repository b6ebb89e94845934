import gzip
import io
import json
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from trustsim.agents.errors import InputError
from trustsim.analysis.replay.log import read_log
from trustsim.sim.readers import data_files

CLEAN = """rater,ratee,rating,time
bob,007,1.5,2024-01-15 10:00
ann,7,4.5,2024-02-03 21:30
bob,7,5,2024-01-02 00:00
"""
TIMES = ["2024-01-15T10:00", "2024-02-03T21:30", "2024-01-02T00:00"]
EXPECTED = (["bob", "ann", "bob"], ["007", "7", "7"], [0, 1, 1], TIMES)


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_log(tmp_path / name, **options)

    return read


def minutes(log):
    return np.datetime_as_string(log.plot_time(), "m").tolist()


def contents(log):
    ids = log.rater_labels[log.rater].tolist(), log.ratee_labels[log.ratee].tolist()
    return *ids, log.outcome.tolist(), minutes(log)


SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Ratings, 2024\nby shop,,,\n\n" + CLEAN,
    "excel's separator line": "sep=,\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("0\n", "0,\n"),
    "usual names": CLEAN.replace("rater,ratee,rating,time", "User ID,SELLER,Stars,created_at"),
    "numbered rows": "".join(f"{i or '#'},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "reviews": CLEAN.replace("time", "time,text").replace("0\n", '0,"so, ""so""\n\n# ok"\n'),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_log(read, text):
    assert contents(read(text, good_above=3)) == EXPECTED


def test_every_format_gives_the_same_log(read, tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"ratee": str}, parse_dates=["time"])
    frame.to_parquet(tmp_path / "log.parquet")
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"notes": ["See the next sheet"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    frames = [frame, frame.set_index("time"), frame.astype("category"), frame.astype(object)]
    for source in [tmp_path / "log.parquet", str(tmp_path / "log.xlsx"), *frames]:
        assert contents(read_log(source, good_above=3)) == EXPECTED
    assert contents(read(gzip.compress(CLEAN.encode()), "log.csv.gz", good_above=3)) == EXPECTED


def test_codes_do_not_depend_on_the_order_of_rows():
    frame = pd.DataFrame({"ratee": [10, 9, 100, 9], "rating": [True, False, True, True]})
    log, backwards = read_log(frame), read_log(frame[::-1])
    assert log.ratee_labels.tolist() == backwards.ratee_labels.tolist() == [9, 10, 100]
    assert log.ratee.tolist() == backwards.ratee[::-1].tolist() == [1, 0, 2, 0]
    assert log.rater is log.time is log.plot_time() is None


def test_a_log_without_a_header_is_read_by_position(read):
    text = "6,2,4,1289241911.72836\n6,5,-2,1289241911.72835\n"
    log = read(text, rater=1, ratee="2", rating=3, time=4, good_above=0)
    assert log.time.tolist() == [1289241911.72836, 1289241911.72835]
    assert minutes(log) == ["2010-11-08T18:45"] * 2
    assert log.columns["ratee"] == "column 2"
    assert read(text, ratee="none", rating=3, time="none", good=4).outcome.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "options", "outcomes"),
    [
        ("2021-06-10 08:38, failed\n2021-06-10 09:37, success\n", {}, [0, 1]),
        ("status\nUp\nDOWN\nup.\n", {}, [1, 0, 1]),
        ("success\nTRUE\nfalse\n", {}, [1, 0]),
        ("1\n0\n1.0\n", {}, [1, 0, 1]),
        ("server,ok\nserver,failed\n", {"ratee": 1, "rating": 2}, [1, 0]),
        ("id,build_Failed\n1,1\n2,0\n", {"good": "0"}, [0, 1]),
        ("status\n200\ntimeout\n204\n", {"good": [200, 201, 204]}, [1, 0, 1]),
        ("who,verdict\nann,Red\nbob,green\n", {"rating": "Verdict", "good": "GREEN"}, [0, 1]),
    ],
)
def test_successes_are_found_or_given(read, text, options, outcomes):
    assert read(text, **options).outcome.tolist() == outcomes


def test_graded_ratings_stay_graded(read):
    log = read("stars\n10\n2\n2.0\n-1.5\n", graded=True)
    assert (log.outcome.tolist(), log.grades, log.outcomes) == ([2, 1, 1, 0], (-1.5, 2, 10), 3)


@pytest.mark.parametrize(
    "times",
    [
        "15/01/2024 10:00|03/02/2024 21:30|02/01/2024",
        "1/15/2024 10:00 AM|2/3/2024 9:30 PM|1/2/2024 12:00 AM",
        "15.01.2024 10:00|03.02.2024 21:30|02.01.2024 00:00",
        "2024/01/15 10:00|2024/02/03 21:30|2024/01/02 00:00",
        "15 Jan 2024 10:00|3 Feb 2024 21:30|2 Jan 2024 00:00",
        "2024-01-15T11:00:00+01:00|2024-02-03T21:30:00Z|2024-01-01T19:00:00-05:00",
        "2024-01-15 11:00:00 +0100|2024-02-03 21:30:00 +0000|2024-01-01 19:00:00 -0500",
        "2024-01-15 10:00:00 UTC|2024-02-03 21:30:00 UTC|2024-01-02 00:00:00 UTC",
        "10:00 AM 01/15/2024|9:30 PM 02/03/2024|12:00 AM 01/02/2024",
        "1705312800000|1706995800000|1704153600000",
    ],
)
def test_every_spelling_of_a_time_gives_the_same_moment(read, times):
    assert minutes(read("rating,time\n1," + times.replace("|", "\n1,"))) == TIMES


def test_times_keep_every_digit_and_follow_a_given_form(read):
    assert np.diff(read(f"rating,time\n1,{2**60}\n1,{2**60 + 1}\n").time).tolist() == [1]
    log = read("rating,time\n1,01/02/24\n", time_format="%d/%m/%y")
    assert minutes(log) == ["2024-02-01T00:00"]
    assert minutes(read("rating,time\n1,10224\n", time_format="%d%m%y")) == ["2024-02-01T00:00"]
    assert read("rating,time\n1,310124\n1,10224\n", time_format="number").time[1] == 10224
    assert minutes(read("rating,time\n1,9999-12-31\n")) == ["9999-12-31T00:00"]


@pytest.mark.parametrize(
    ("header", "times", "options"),
    [
        ("date,time", "2024-01-15,10:00 2024-02-03,21:30 2024-01-02,0:00", {}),
        ("Time,Date", "10:00:00,15.01.2024 21:30:00,03.02.2024 00:00:00,02.01.2024", {}),
        ("date,time", "1/15/2024,10:00AM 2/3/2024,9:30PM 1/2/2024,12:00AM", {}),
        ("date,time", "2024-01-15,11:00+01:00 2024-02-03,21:30Z 2024-01-01,19:00-05:00", {}),
        ("on,at", "20240115,10:00 20240203,21:30 20240102,0", {"time": "on+at"}),
        (
            "on,at",
            "15/01/24,10:00 03/02/24,21:30 02/01/24,00:00",
            {"time": "1+2", "time_format": "%d/%m/%y %H:%M"},
        ),
    ],
)
def test_a_date_and_a_clock_in_two_columns_are_one_time(read, header, times, options):
    log = read(f"{header},ok\n" + "".join(f"{row},1\n" for row in times.split()), **options)
    assert minutes(log) == TIMES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,time,half,ok\n2024-01-02,11:00,AM,1\n2024-01-02,1:00,PM,0", "half may be part"),
        ("date,clock,half,ok\n2024-01-02,1:00,PM,0", "beside clock. Join them in one column"),
        ("date,time,timezone,ok\n2024-01-02,11:00,CET,1", "timezone may be part"),
        ("date,time,ok\n2024-01-02,09:00-17:00,1\n2024-01-02,10:00-11:00,0", "may be a span"),
    ],
)
def test_a_clock_that_may_mean_something_else_is_not_joined(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_joined_date_gets_back_its_leading_zero(read):
    log = read("date,time,ok\n1022024,10:00,1", time="date+time", time_format="%d%m%Y %H:%M")
    assert minutes(log) == ["2024-02-01T10:00"]


def test_a_name_with_a_plus_is_found_in_any_letter_case(read):
    log = read("Time (UTC+1),ok\n2024-01-02 10:00,1", time="time (utc+1)")
    assert minutes(log) == ["2024-01-02T10:00"]


def test_typed_dates_and_clocks_are_joined_too(tmp_path):
    times = pd.to_datetime(TIMES)
    for days in times.date, times.normalize():
        frame = pd.DataFrame({"date": days, "time": times.time, "ok": 1})
        frame.to_parquet(tmp_path / "log.parquet")
        frame.to_excel(tmp_path / "log.xlsx")
        for source in frame, *tmp_path.iterdir():
            log = read_log(source)
            assert (minutes(log), log.columns["time"]) == (TIMES, "date+time")


def test_a_clock_before_the_date_is_not_taken_for_its_month(read):
    log = read("time,outcome\n10:20 AM 10/26/2020,1\n12:00 AM 04/02/2024,1\n")
    assert minutes(log) == ["2020-10-26T10:20", "2024-04-02T00:00"]


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%Y %H:%M %p",
        "%d/%M/%Y",
        "%d/%M/%Y %H:%m",
        "%F %I:%M",
        "%Y-%d",
        "%Y-%W",
        "%H:%S",
        "mixed",
    ],
)
def test_a_form_that_cannot_mean_what_it_says_is_refused(read, form):
    with pytest.raises(InputError, match="cannot mean what it says"):
        read("rating,time\n1,31/01/2024\n", time_format=form)


def test_typed_dates_and_date_indices_are_times_whatever_their_names(tmp_path):
    frame = pd.DataFrame({"built": pd.to_datetime(TIMES), "outcome": [0, 1, 1]})
    indexed = frame.set_index("built").rename_axis(None)
    sources = [frame, frame.astype(object), indexed, indexed.to_period("min")]
    for name, saved in {"column": frame, "index": indexed}.items():
        saved.to_parquet(tmp_path / f"{name}.parquet")
        saved.to_excel(tmp_path / f"{name}.xlsx")
    indexed.to_csv(tmp_path / "index.csv")
    for source in [*sources, *tmp_path.iterdir()]:
        assert minutes(read_log(source)) == TIMES
    for source in (frame.assign(day=[15, 3, 2]), indexed.assign(time=[40, 55, 38])):
        with pytest.raises(InputError, match="could each be the time"):
            read_log(source)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("rating,time\n1,01/02/2024\n", {}, "line 2: .* day or the month first.*--time-format"),
        ("rating,time\n1,31012024\n1,01022024\n", {}, "--time-format"),
        ("rating,time\n1,310124\n1,010224\n", {}, "ends in its year"),
        ("time,site,status\n" + "0,a,up\n1,b,down\n" * 2, {}, "site could be the ratee"),
        ("time,rack,status\n" + "0,1,up\n1,2,down\n" * 2, {}, "rack could be the ratee"),
        ("rating,built\n1,1705312800000\n", {}, "built could be the time"),
        ('{"rating": 1, "meta": {"time": 5}}', {}, r"meta\.time could be the time"),
        ("rating,time\n1,Dec 31\n0,Jan 01\n", {"time_format": "%b %d"}, "year"),
        ("rating,date\n1,31.01\n0,01.02\n", {}, "may be a date.*'%d.%m'"),
        ("rating,date\n1,12.2023\n0,01.2024\n", {}, "may be a date.*'%m.%Y'"),
        ("seller,month,day,ok\na,1,31,1\na,2,1,0\n", {}, "part of the time, beside month"),
        ("seller,date,hour,ok\na,2024-01-02,9,1\n", {}, "part of the time, beside hour"),
        ("date,sent,ok\n2024-01-02,9:30,1\n", {}, r"beside sent. Give --time 1\+2"),
        ("date,time,ok\n2024-01-02,9:30,1\n2024-01-02,noon,1\n2024-01-02,9:31,1\n", {}, "line 3"),
        ("date,time,ok\n2024-01-02,25:30,1\n", {}, "line 2"),
        ("a,b,ok\n2024-01-02 08:00,9:30,1\n", {"time": "a+b"}, "time of day of its own"),
        ("a,b,ok\n45000,9:30,1\n", {"time": "a+b"}, "line 2"),
        ("seller,rating,count\na,1,90\na,0,10\n", {}, "count may say how many"),
        ("rating,round\n1,1\n", {}, "round could be the time"),
        ("outcome\n" + "0\n" * 10 + "1\n" * 10, {}, "sorted by their ratings"),
        ("ratee,outcome\n" + "a,1\n" * 7 + "a,0\n" * 5 + "b,1\n" * 7 + "b,0\n" * 5, {}, "sorted"),
        ("ratee,rating\na,1\n#N/A,1\n", {}, "line 3: .* spreadsheet's error"),
        ("rating\nok\ncancelled\n", {"leave_out": "canceled"}, "spells it cancelled"),
        ("rating\nskipped\n", {"leave_out": "skipped"}, "every row is left out"),
        ('{"rating": 1}\n{"other": 1}\n', {}, "record 2: rating is empty"),
        ('{"a": [{"rating": 1}], "b": [{"rating": 0}]}', {}, "--sheet: a, b"),
        ("rating\n1\n", {"sheet": "a"}, "no sheets"),
        ("rating,time\n1,01/02/24\n", {}, "--time-format"),
        ("rating,time\n1,13/02/2024\n1,02/13/2024\n", {}, "line 3: '02/13/2024'"),
        ("rating,time\n1,2024-02-01\n1,2024-02-30\n", {}, "line 3: '2024-02-30'"),
        ("rating,time\n1,2024-02-01\n1,now\n", {}, "line 3: 'now'"),
        ("rating,time\n1,2024-02-01 10:00Z\n1,2024-02-01 10:00\n", {}, "line 3: .* time zone"),
        ("rating\nred\ngreen\n", {}, "green, red. Say which is a success with --good"),
        ("id,build_Failed\n1,1\n2,0\n", {}, "build_Failed holds 0, 1. Say which"),
        ("failed\nsuccess\nsuccess\n", {}, "line 1: 'failed' .* name or data"),
        ("status\n0\n1\n", {}, "--good"),
        ("rating\n1\n0\n-1\n", {}, "--graded"),
        ("rating\nred\ngreen\n", {"good": "gren"}, "only holds green, red"),
        ("rating\n1\nn/a\n", {"good": 1}, "line 3: 'n/a'"),
        ("rating\n1\nabout 1\n", {"good": 1}, "line 3: 'about 1'"),
        ("rating\n1\n0\n", {"good": 1, "graded": True}, "only one of"),
        ("6,2,1,1289241911\n", {"rating": 3}, "--ratee and --time"),
        ("6,2,1,1289241911\n", {"rating": 0}, "no column '0'"),
        ("user,film,rating\n1,2,1\n", {}, "--ratee"),
        ("rating,seen\n1,2024-01-01\n", {}, "--time"),
        ("rating,date,time\n1,2024-01-01,10\n", {}, "date and time could each be"),
        ("ratee,rating\nab,1\na\u200bb,1\n", {}, "differ only in letter case or form"),
        ("ratee,rating\na,1\n\n,1\n", {}, "line 4: ratee is empty"),
        ("ratee,rating,text\na,1,x\n,,y\n", {}, "line 3: .* is empty"),
        ("ratee,rating\na,1\nb,0,x\nc,1\n", {}, "line 3 has 3"),
        ("ratee,rating\na,1\n# b,0\n", {}, "line 3 may be data or a comment"),
        ("ratee,rating\na,1,5\nb,2,5\n", {}, "header on line 1 has 2 cells"),
        ("ratee,rating\na,1\nb,1\nTotal,2\n", {"good_above": 0}, "line 4: .* totals"),
        ('rating,text\n1,a\n1,"b\n0,c\n1,"d"\n', {}, "line 3 opens a quote"),
        ('rating,text\n1,"a\nb"\n,c\n', {}, "line 4: rating is empty"),
    ],
)
def test_a_doubtful_log_gets_a_message(read, text, options, message):
    with pytest.raises(InputError, match=rf"log\.csv: .*{message}"):
        read(text, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time,status,latency_ms,error\n" + "0,up,5,\n1,up,7,\n2,down,5,timeout\n" * 2, {}),
        ("time,site,status\n" + "0,a,up\n1,b,up\n2,b,down\n" * 2, {"ratee": "none"}),
        ("outcome\n1\n1\n1\n1\n0\n0\n", {}),
        ("date,ok\n30.01,1\n31.01,1\n01.02,0\n", {"time_format": "%d.%m"}),
        ("day,week,n,ok\n1,1,1,1\n2,1,1,1\n3,1,1,0\n", {"time": 1, "rating": 4}),
        ("outcome\n" + "1\n" * 20 + "0\n" * 10, {"time": "none"}),
    ],
)
def test_no_question_is_asked_that_is_settled_or_idle(read, text, options):
    log = read(text, **options)
    assert (log.ratee, log.outcome.mean()) == (None, pytest.approx(2 / 3))


def test_a_spreadsheet_s_row_of_errors_is_not_an_empty_row(tmp_path):
    pd.DataFrame({"seller": ["a", "#REF!", "a"], "outcome": [1, "#REF!", 0]}).to_excel(
        tmp_path / "log.xlsx", index=False
    )
    with pytest.raises(InputError, match="row 3: '#REF!'"):
        read_log(tmp_path / "log.xlsx")


RUNS = [
    {"status": "completed" if end else "queued", "conclusion": end, "createdAt": f"2026-03-0{day}"}
    | {"actor": {"login": f"u{day}"}, "pull_requests": [{"id": 1}]}
    for day, end in enumerate([None, "success", "cancelled", "failure", "skipped", "success"], 1)
]


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(RUNS).iloc[:, :3].to_csv(),
        json.dumps(RUNS),
        "\n".join(map(json.dumps, RUNS)),
        json.dumps({"status": "ok", "data": {"workflow_runs": RUNS}}, indent=1),
        "".join(json.dumps({"total_count": 6, "runs": page}) for page in (RUNS[:2], RUNS[2:])),
    ],
    ids=["csv", "array", "lines", "nested", "pages"],
)
def test_builds_without_a_verdict_are_left_out_by_name_and_counted(read, text):
    with pytest.raises(InputError, match=r"conclusion is empty.*--leave-out empty"):
        read(text)
    with pytest.raises(InputError, match="--leave-out cancelled --leave-out skipped"):
        read(text, leave_out="")
    log = read(text, leave_out=["empty", "Cancelled", "skipped", "stale"])
    assert log.left_out == {"empty": 1, "cancelled": 1, "skipped": 1, "stale": 0}
    assert log.outcome.tolist() == [1, 0, 1]
    assert minutes(log) == [f"2026-03-0{day}T00:00" for day in (2, 4, 6)]


def test_each_of_several_files_is_about_one_ratee(tmp_path):
    files = {"a.com.csv": "time,status\n1,up\n2,down\n", "b.jsonl": '{"status": "up", "time": 1}'}
    (folder := tmp_path / "sites").mkdir()
    with zipfile.ZipFile(tmp_path / "sites.zip", "w") as archive:
        for name, text in (files | {"README.md": "Checks", ".hidden": ""}).items():
            (folder / name).write_text(text)
            archive.writestr(f"sites/{name}", text)
    for source in (folder, tmp_path / "sites.zip", [folder / name for name in files]):
        log = read_log(source)
        assert log.ratee_labels[log.ratee].tolist() == ["a.com", "a.com", "b"]
        assert (log.outcome.tolist(), log.time.tolist()) == ([1, 0, 1], [1, 2, 1])
    assert read_log(folder, ratee="none").ratee is None
    with pytest.raises(InputError, match=r"b\.jsonl is given twice"):
        read_log([folder, folder / "b.jsonl"])

    for text, message in {
        "time,status\n1,up\nsoon,up\n": "c, line 3: 'soon'",
        "status\nup\n": r"c\.csv: it has .* but a\.com has",
        "time,status,region\n" + "1,up,x\n2,up,y\n" * 2: "region could be the ratee.*--ratee file",
    }.items():
        (folder / "c.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            read_log(folder)
    assert len(read_log(folder, ratee="file").ratee_labels) == 3


def test_further_columns_are_kept_as_numbers_or_text(read):
    text = "rating;price;site\n" + "1;2,5;a\nskipped;9;c\n0;;b\n" * 2
    log = read(text, context=["Price", 3], leave_out="skipped")
    np.testing.assert_array_equal(log.context["Price"], [2.5, np.nan] * 2)
    assert (log.context["3"].tolist(), log.columns) == (["a", "b"] * 2, {"rating": "rating"})
    with pytest.raises(InputError, match="rating is the rating, so it cannot be context"):
        read(text, context="rating")


def test_files_that_name_their_ratees_are_joined(tmp_path):
    for month in "12":
        (tmp_path / f"{month}.csv").write_text(f"seller,rating,time\nx,1,{month}\n")
    assert read_log(tmp_path).ratee_labels.tolist() == ["x"]


PANDAS = [
    ("csv", "csv", {}),
    ("csv.zip", "csv", {"index": False, "sep": ";", "decimal": ","}),
    ("tsv.xz", "csv", {"sep": "\t", "quoting": 1}),
    ("txt", "csv", {"sep": " ", "date_format": "%d %b %Y %I:%M %p"}),
    ("csv", "csv", {"date_format": "%H:%M %m/%d/%Y"}),
    ("csv", "csv", {"header": False}),
    ("jsonl", "json", {"orient": "records", "lines": True, "date_format": "iso"}),
    *(
        ("json", "json", {"orient": form})
        for form in ("records", "columns", "index", "split", "table")
    ),
    ("json", "json", {"orient": "values"}),
    ("xml", "xml", {"parser": "etree"}),
    *((kind, kind, {}) for kind in ("parquet", "feather", "pickle", "html", "string")),
    ("dta", "stata", {}),
    ("xlsx", "excel", {}),
]
NEVER_READ = ("xml", "feather", "pickle", "html", "string", "dta")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("suffix", "method", "options"), PANDAS)
def test_a_log_that_pandas_writes_comes_back_or_is_refused(tmp_path, suffix, method, options):
    rng, path, logs = np.random.default_rng(len(str(options))), tmp_path / f"log.{suffix}", 0
    for turn in range(6):
        rows = rng.integers(6, 30)
        names = [["007", "7", "x"], [1, 2, 30], ["Lee, A", 'B "b"', "Zoë;"]][rng.integers(3)]
        times = np.datetime64("2024-01-01T00:00") + rng.integers(10**6, size=rows)
        columns = {
            "buyer": rng.choice(names, rows),
            ["seller", "seller", "stall"][turn % 3]: rng.choice(names, rows),
            "stars": rng.integers(2, 11, rows) / 2,
            ["time", "sold"][turn % 2]: times.astype("datetime64[ns]"),
        }
        frame = pd.DataFrame(columns)
        indexed = rng.random() < 0.3 and options.get("index", True) and "orient" not in options
        saved = frame.set_index(frame.columns[3]) if indexed else frame
        getattr(saved, f"to_{method}")(path, **options)
        try:
            log = read_log(path, good_above=3)
        except InputError:
            continue
        logs += 1
        expected = [frame.iloc[:, i].tolist() for i in (0, 1)] + [(frame.stars > 3).tolist()]
        assert contents(log) == (*expected, times.astype(str).tolist())
    assert logs or suffix in NEVER_READ or options in ({"header": False}, {"orient": "values"})


def test_a_frame_s_ids_may_be_any_objects():
    log = read_log(pd.DataFrame({"ratee": [(0, 1), "a", 7, (0, 1)], "rating": 1}))
    assert log.ratee_labels[log.ratee].tolist() == ["(0, 1)", "a", "7", "(0, 1)"]


def test_a_doubtful_frame_gets_a_message():
    with pytest.raises(InputError, match="no rows"):
        read_log(pd.DataFrame())
    with pytest.raises(InputError, match="row 2: rating is empty"):
        read_log(pd.DataFrame({"rating": [1, np.nan]}))
    with pytest.raises(InputError, match="could mean column 1 or 2"):
        read_log(pd.DataFrame([[1, 0]]), rating=1)


def test_rows_and_line_numbers_carry_across_blocks(read, monkeypatch):
    monkeypatch.setattr(data_files, "_BLOCK", 50)
    text = "ratee,rating,text\n" + "".join(f'{i},{i % 2},"a\nb"\n\n' for i in range(40))
    assert read(text).ratee.tolist() == list(range(40))
    with pytest.raises(InputError, match="line 122: rating is empty"):
        read(text + "40,,c\n")


def test_a_damaged_file_gives_a_log_or_a_message(read, damage):
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame.to_excel(book := io.BytesIO(), index=False)
    samples = [(text.encode(), "a.csv") for text in SPELLINGS.values()]
    samples += [(CLEAN.replace("2024-01-", "1/2/20").encode(), "a.csv")]
    samples += [(frame.to_parquet(), "a.parquet"), (book.getvalue(), "a.xlsx")]
    samples += [
        (frame.to_json(orient=form).encode(), "a.json") for form in ("split", "table", "index")
    ]
    rng, logs = random.Random(1), 0
    for content, name in samples * 25:
        try:
            log = read(damage(content, rng), name, **rng.choice([{"good": 5}, {"graded": True}]))
        except InputError:
            continue
        logs += 1
        assert log.outcome.max() < log.outcomes
        assert all(len(part) == len(log) for part in (log.ratee, log.time) if part is not None)
    assert logs > 30


def test_a_slip_inside_a_row_never_loses_a_row(read):
    rng, logs = random.Random(2), 0
    for _ in range(400):
        rows = [f"shop{i},{i % 2},note" for i in range(6)]
        for i in rng.sample(range(6), 2):
            at = rng.randrange(len(rows[i]) + 1)
            rows[i] = rows[i][:at] + rng.choice(",;\t#%'\\x") + rows[i][at:]
        try:
            log = read("\n".join(["ratee,rating,text", *rows]), good=1)
        except InputError:
            continue
        logs += 1
        assert len(log) == 6
    assert logs > 50
