"""What each phase asks of the two programs: in the bundle for Codabench's worker, and in the plan for ours."""

from dataclasses import asdict, replace
from pathlib import Path

from asr_ingestion.interface import Job
from asr_scoring.interface.scoring import ScoringJob
from asr_scoring.interface.settings import __version__

from ..competition import Competition
from ..programs import ProgramData
from ..store.ledger import WORKER_DATA_LEDGER, digest
from .record.notes import Plan, PlannedPhase
from .schema import Document, uploaded_in


def jobs_of(
    competition: Competition, document: Document, phase: int, data: ProgramData, data_folder: str | None
) -> tuple[Job | None, ScoringJob]:
    options, splits = competition.options, competition.phase_splits[phase]
    uploaded = splits if options.traits.runs_code else uploaded_in(competition, document, phase)
    # Codabench's own check of the dates is only in its web page. The first phase is left open for trying out.
    not_before = document.phases[phase].start if phase else None
    scoring = data.scoring_job(
        splits,
        uploaded=[] if uploaded == splits else uploaded,
        settings=options.scoring.model_copy(update={"ranked_on": tuple(competition.ranked_in(phase))}).for_splits(
            splits
        ),
        data_folder=data_folder,
        not_before=not_before,
    )
    if not options.traits.runs_code:
        return None, scoring
    job = data.ingestion_job(splits, "codabench")
    return replace(job, data_folder=data_folder, not_before=not_before.isoformat() if not_before else None), scoring


def plan_of(competition: Competition, document: Document, data: ProgramData, worker_data: Path) -> Plan:
    phases = []
    for number, phase in enumerate(document.phases):
        ingestion, scoring = jobs_of(competition, document, number, data, worker_data.name)
        planned = PlannedPhase(
            **phase.model_dump(include={"name", "start", "end", "max_submissions", "max_submissions_per_day"}),
            takes_entries=not phase.auto_migrate_to_this_phase,
            ingestion=asdict(ingestion) if ingestion else None,
            scoring=scoring,
        )
        phases.append(planned)
    return Plan(
        version=__version__,
        image=document.docker_image,
        data_folder=worker_data.name,
        data_digest=digest(worker_data / WORKER_DATA_LEDGER),
        submission_rule=document.leaderboards[0].submission_rule,
        max_failed_runs=competition.options.max_failed_runs,
        phases=phases,
    )
