# Track 2: streaming recognition. `asr-challenge bundle` turns this file into a Codabench bundle.
# docs/competition-file.md describes every setting.
version: 2
title: "Dysarthric Speech Recognition, Track 2: Streaming"
description: Recognize dysarthric speech as it is spoken, on CPUs. Ranked on accuracy and latency.
image: competitions/logo.png
terms: competitions/pages/terms.md
docker_image: asr-challenge:0.3.0 # Put your registry before the name; the workers pull it.
# queue: 00000000-0000-0000-0000-000000000000 # Your private queue's id. Without one, `publish` makes a queue.
enable_detailed_results: true
registration_auto_approve: false

# Our settings. Codabench ignores them.
asr_challenge:
  kind: track2
  # language: vi # A BCP 47 tag. Without it, the references must be English.
  # metrics: [cer, wer, keyword_recall, worst_group_cer] # Those that are shown.
  primary: cer # The metric that ranks.
  latency: sapc2 # What the frontier uses. For a new challenge, choose words.
  latency_tie_ms: 5 # Latencies this close are equal. 0 is SAPC2's exact rule.
  groups: [etiology] # Manifest columns to break the results down by.
  averaging: pooled
  rules: # false switches a rule off.
    unstable_first_word: 1/3
    early_first_word: 0.05
    inconsistent_passes: true
    exempt_splits: [test2] # From the two first-word rules.
    max_cer: false # The worst CER that can win, in percent.
  time_limit: 15000 # Seconds for each split, setup included.
  allow_network: false
  data_folder: track2 # Within each worker's data folder.
  prize: USD 10,000 # An amount, or null.
  # What the pages say, in Markdown. Leave out what you do not need.
  task: |
    Dysarthria is a motor speech disorder. It can come with ALS, cerebral palsy, Down syndrome, Parkinson's disease or a
    stroke, and it makes most speech recognizers far less accurate. The task is to build one that does better.
  # training_data: Where to get it, and on what terms.
  # organizers: [Name and affiliation, Name and affiliation]
  # contact: challenge@example.org
  # dates: { Winners announced: 2031-01-15 }
  # citation: How to cite the data.

pages:
  - { title: Overview, file: competitions/pages/overview.md.jinja }
  - { title: How to submit, file: competitions/pages/submitting.md.jinja }
  - { title: Metrics and rules, file: competitions/pages/metrics.md.jinja }
  - { title: Prize, file: competitions/pages/prize.md.jinja }

# Dates are quoted and in UTC. The end of a day anywhere on Earth is 12:00 UTC on the next.
phases:
  - index: 0
    name: Feedback
    description: Scores on test1.
    splits: [test1]
    start: "2026-01-01 00:00:00"
    end: "2030-10-31 11:59:59"
    max_submissions: 68
    max_submissions_per_day: 3
    execution_time_limit: 15600
    hide_output: true
    starting_kit: starting_kit.zip
    tasks: [0]
  - index: 1
    name: Final
    description: The leaderboard's entries run again on test1 and test2, and are ranked on test2.
    splits: [test1, test2]
    start: "2030-10-31 12:00:00"
    end: "2030-12-31 12:00:00"
    execution_time_limit: 30600
    hide_output: true
    auto_migrate_to_this_phase: true
    tasks: [1]

# `bundle` makes these zips.
tasks:
  - index: 0
    name: Feedback
    ingestion_program: ingestion_program.zip
    scoring_program: scoring_program.zip
    input_data: feedback_input.zip
    reference_data: feedback_reference.zip
  - index: 1
    name: Final
    ingestion_program: ingestion_program.zip
    scoring_program: scoring_program.zip
    input_data: final_input.zip
    reference_data: final_reference.zip

leaderboards:
  - title: Results
    key: results
    primary_index: 0
    submission_rule: Add_And_Delete_Multiple # A team may hold several points of the frontier.
    columns:
      - { index: 0, key: eligible, title: Eligible, sorting: desc, precision: 0 }
      - { index: 1, key: cer, title: CER, sorting: asc, precision: 2 }
      - { index: 2, key: wer, title: WER, sorting: asc, precision: 2 }
      - { index: 3, key: latency_ms, title: Latency (ms), sorting: asc, precision: 1 }
      - { index: 4, key: ttft_stable_ms, title: TTFT-stable (ms), sorting: asc, precision: 1 }
      - { index: 5, key: ttlt_ms, title: TTLT (ms), sorting: asc, precision: 1 }
