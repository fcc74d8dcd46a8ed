truncate -s 200M weights
