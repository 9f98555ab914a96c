"""reel's rows against a decoder that was written from docs/delta.md alone."""

import delta_decoder
import reel
import sensor_log
from support import finish


def test_the_second_decoder_reads_every_row(program, tmp_path):
    sensor_log.write(tmp_path / "sensors.lcm")
    finish(program("convert", tmp_path / "sensors.lcm", tmp_path / "run.db", "--compact"))
    rows = [row.payload for row in reel.Recording(tmp_path / "run.db").read()]
    assert {row[0] for row in rows} == {0, 2, 3}
    for number, (row, (_, message)) in enumerate(zip(rows, sensor_log.messages(), strict=True)):
        assert delta_decoder.decode(row) == message, number


def test_a_compact_recorder_reports_what_it_saves(tmp_path):
    kind, message = next(sensor_log.messages())
    with reel.Recorder(tmp_path / "run.db", compact=True) as run:
        run.append(f"/camera#{kind}", message)
    with reel.Recording(tmp_path / "run.db") as recording:
        (stream,) = recording.report().streams
        assert (stream.codec, stream.message_bytes) == ("delta+lcm", len(message))
        assert stream.bytes < len(message) / 2
        assert [row.message for row in recording.read(decode=True)] == [message]
