rule: early_first_word
settings: {rules: {unstable_first_word: false}}
streamed: {test1: 12, test2: 6} # By chance all of test2 comes last once in 18,564 runs.
