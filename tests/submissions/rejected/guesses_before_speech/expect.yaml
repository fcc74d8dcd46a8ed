{rule: early_first_word}
