"""Reading users' files."""

from ..measures.groups import label_key
from ..reading import columns
from ..reading.columns import NORMALIZED, ONSET, is_ignored
from ..reading.formats import Format
from ..reading.ids import ids_of
from ..reading.lines import as_cell, json_object, keyed_lines
from ..reading.manifests import Manifest, Utterance, read_manifest, read_onsets
from ..reading.partials import read_partials
from ..reading.predictions import read_hypotheses
from ..reading.source import Source
from ..reading.tables import (
    Header,
    Row,
    column_name,
    find_header,
    first_cell,
    missing_column,
    missing_header,
    read_table,
    table_rows,
)
from ..reading.text_files import read_text, split_lines, written_in
from ..reading.unpacking import unpacked, without_gz
from ..reading.values import parse_json, parse_number
from ..reading.word_times import (
    SpokenWord,
    WordTimes,
    read_word_times,
    require_within_the_clip,
    word_times_beside,
    write_word_times,
)
from ..report.spreadsheets import read_own_table
from ..text.normalizer import to_nfc
