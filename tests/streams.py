"""Pass 2 records written by hand, and the files that score them."""

import json

from conftest import write_csv


def record(events, start=0.0, end=2.9):
    *partials, (final_time, final) = events
    listed = [{"event": "partial_callback", "time": time, "text": text} for time, text in partials]
    return {
        "events": [*listed, {"event": "final_visible", "time": final_time, "text": final}],
        "timing": {"audio_send_start_time": start, "audio_end_oracle_time": end, "final_visible_time": final_time},
    }


def files(folder, records, split="test1", pass1=None):
    """Every reference is "turn on" with its onset at 1.0. A record of None is absent."""
    ids = [f"u{number}" for number in range(len(records))]
    pass1 = pass1 or [each["events"][-1]["text"] if each else "turn on" for each in records]
    (folder / "partials.json").write_text(
        json.dumps({id_: each for id_, each in zip(ids, records, strict=True) if each})
    )
    return (
        write_csv(folder / f"{split}.csv", [("id", "text"), *((id_, "Turn on.") for id_ in ids)]),
        write_csv(folder / "predict.csv", [("id", "raw_hypos"), *zip(ids, pass1, strict=False)]),
        folder / "partials.json",
        write_csv(folder / "streaming.csv", [("id", "mfa_speech_start"), *((id_, 1.0) for id_ in ids)]),
    )


GOOD = record([(1.4, "turn"), (3.0, "turn on")])
EARLY = record([(0.9, "turn"), (3.0, "turn on")])
WRONG = record([(3.0, "burn on")])
