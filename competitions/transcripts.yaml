# Participants upload transcripts.txt. `asr-challenge bundle` turns this file into a Codabench bundle.
# docs/competition-file.md describes every setting.
version: 2
title: Speech Recognition Challenge
description: Transcribe the test audio and upload the text. Ranked on accuracy.
image: logo.png
terms: pages/terms.md
docker_image: asr-challenge:0.3.0 # Put your registry before the name; the workers pull it.
# queue: 00000000-0000-0000-0000-000000000000 # Your private queue's id. Without one, `publish` makes a queue.
enable_detailed_results: true
registration_auto_approve: false

# Our settings. Codabench ignores them.
asr_challenge:
  kind: transcripts
  # language: vi # A BCP 47 tag.
  normalizer: plain
  # metrics: [cer, wer, keyword_recall, worst_group_cer] # Those that are shown.
  primary: wer # The metric that ranks.
  averaging: mean
  data_folder: transcripts # Within each worker's data folder.
  public_audio: false # true lets anyone download the test audio from Codabench, with no login or terms.
  prize: null # Or such as EUR 5,000.
  # What the pages say, in Markdown. Leave out what you do not need.
  # task: What the speech is, and why it matters.
  # training_data: Where to get it, and on what terms.
  # organizers: [Name and affiliation, Name and affiliation]
  # contact: challenge@example.org
  # dates: { Winners announced: 2031-01-15 }
  # citation: How to cite the data.

pages:
  - { title: Overview, file: pages/overview.md.jinja }
  - { title: How to submit, file: pages/submitting.md.jinja }
  - { title: Metrics and rules, file: pages/metrics.md.jinja }
  - { title: Prize, file: pages/prize.md.jinja }

# Dates are quoted and in UTC. The end of a day anywhere on Earth is 12:00 UTC on the next.
phases:
  - index: 0
    name: Evaluation
    description: Scores on test1.
    splits: [test1]
    start: "2026-01-01 00:00:00"
    end: "2030-10-31 11:59:59"
    max_submissions: 68
    max_submissions_per_day: 3
    execution_time_limit: 600
    hide_output: true
    starting_kit: starting_kit.zip
    public_data: public_data.zip
    tasks: [0]

# `bundle` makes these zips.
tasks:
  - index: 0
    name: Evaluation
    scoring_program: scoring_program.zip
    reference_data: reference.zip

leaderboards:
  - title: Results
    key: results
    primary_index: 0
    submission_rule: Force_Best
    columns:
      - { index: 0, key: wer, title: WER, sorting: asc, precision: 2 }
