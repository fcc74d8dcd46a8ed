"""All that the `asr-challenge` command may use of this program. Otherwise it only starts it, as a worker does."""

from . import INGESTION_PACKAGE
from .clips import CLIP_COLUMNS, Clip
from .failures import CAN_RESUME, NEEDS_A_BROKER, UNCOUNTED_S, WITHOUT_BROKER, RunFailure
from .job import Job, Place, UsersComputer
from .journal import JOURNAL
from .logs import LOG
from .machine.capacity import MEMORY_SHARE, Machine, ResourceUse, survey
from .record import RECORD
from .removal import remove
from .submission import Chosen, all_of, digest_of, digest_of_file, file_digests, unpack
from .untrusted.host import SAMPLE_RATE
