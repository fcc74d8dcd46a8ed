{rule: unstable_first_word}
