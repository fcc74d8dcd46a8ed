"""From bytes to rows to utterances, in one direction: text_files, then tables and formats, then the rest."""
